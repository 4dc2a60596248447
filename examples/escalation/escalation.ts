import type { Client } from "duebell/client";

export type Alert = { id: string; title: string; raisedAt: Date };

/** Tells the nurses now, and the doctor in ten minutes unless somebody has acknowledged it. */
export async function raise(client: Client, { id, title, raisedAt }: Alert) {
  await client.schedule({
    id: `alert:${id}`,
    title,
    next_fire_at: raisedAt,
    channels: [{ type: "slack", channel: "C0NURSES" }],
    follow_ups: [{ after: "10m", channels: [{ type: "email", to: "doctor@example.com" }] }],
  });
}

export async function acknowledge(client: Client, { id }: Alert) {
  await client.acknowledge(`alert:${id}`);
}

/** Puts the doctor's message off. Once the nurses are told, that message is a row with this id. */
export async function snooze(client: Client, { id, raisedAt }: Alert, minutes: number) {
  await client.reschedule(`alert:${id}+1@${raisedAt.toISOString()}`, Date.now() + minutes * 60_000);
}
