import { duebell } from "./worker.ts";

/** Tells the front desk of an event, in one Slack message with whatever else happens in the next 15 minutes. */
export async function tellFrontDesk(
  db: D1Database,
  event: { id: string; text: string; patientId: string; at: number },
) {
  await db
    .prepare(
      `INSERT INTO ${duebell.tables.notifications} (id, title, user_id, channels, digest, next_fire_at)
       VALUES (?, ?, ?, '[{"type":"slack","channel":"C0DESK"}]', 'front-desk', ?)
       ON CONFLICT (id) DO NOTHING`,
    )
    .bind(event.id, event.text, event.patientId, event.at + 15 * 60_000)
    .run();
}
