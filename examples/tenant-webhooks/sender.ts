import { batched, type Env, type WorkerOptions } from "duebell";
import { createStatements } from "duebell/client";

export const ENDPOINTS_TABLE = `CREATE TABLE endpoints (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, url TEXT NOT NULL,
  secret TEXT NOT NULL, event_types TEXT NOT NULL, owner_email TEXT NOT NULL, enabled INTEGER NOT NULL DEFAULT 1)`;

type ProductEvent = { id: string; type: string; [field: string]: unknown };

/** Put this statement in the batch that makes the change. */
export function publish(db: D1Database, tenant: string, event: ProductEvent): D1PreparedStatement {
  return db
    .prepare(`INSERT INTO notifications (id, title, data, channels, tenant, tag, backoff)
      SELECT ?1 || ':' || id, ?2, ?3,
        json_array(json_object('type', 'webhook', 'url', url, 'secret', id, 'payload', 'data')),
        tenant, id, '1m,5m,30m,2h,5h,10h,24h,24h,24h'
      FROM endpoints WHERE tenant = ?4 AND enabled AND ?2 IN (SELECT value FROM json_each(event_types))
      ON CONFLICT (id) DO NOTHING`)
    .bind(event.id, event.type, JSON.stringify(event), tenant);
}

/** For `createWorker(options)`. */
export const options: WorkerOptions<Env> = {
  resolveSecret: batched(async (wanted, { NOTIFICATIONS_DB: db }) => {
    const { results } = await db
      .prepare("SELECT id, secret FROM endpoints WHERE id IN (SELECT value ->> 'name' FROM json_each(?))")
      .bind(JSON.stringify(wanted.filter(({ kind }) => kind === "WEBHOOK_SECRET")))
      .all<{ id: string; secret: string }>();
    return wanted.map(({ name }) => results.find(({ id }) => id === name)?.secret);
  }),

  onOutcome: batched(async (events, { env }) => {
    for (const { type, tag, held_since = "", reason, error_code } of events) {
      const isDown = type === "destination.held" && Date.now() - Date.parse(held_since) >= 3 * 24 * 60 * 60 * 1000;
      const isGone = error_code === "http_410" || (reason === "exhausted" && /^http_40[134]$/.test(error_code ?? ""));
      if (tag && (isDown || isGone)) await disable(env.NOTIFICATIONS_DB, tag);
    }
  }),
};

async function disable(db: D1Database, id: string): Promise<void> {
  const to = await db
    .prepare("SELECT owner_email FROM endpoints WHERE id = ? AND enabled")
    .bind(id)
    .first("owner_email");
  if (typeof to !== "string") return;
  const statements = createStatements(db);
  await db.batch([
    db.prepare("UPDATE endpoints SET enabled = 0 WHERE id = ?").bind(id),
    ...statements.cancel({ tag: id }),
    ...statements.schedule({ title: `We have disabled your endpoint ${id}`, channels: [{ type: "email", to }] }),
  ]);
}
