import { batched, createWorker, type Env, type OutcomeEvent, type WorkerOptions } from "duebell";

export const ENDPOINTS_TABLE = `CREATE TABLE endpoints (id TEXT PRIMARY KEY, tenant TEXT NOT NULL, url TEXT NOT NULL,
  secret TEXT NOT NULL, event_types TEXT NOT NULL, owner_email TEXT NOT NULL, enabled INTEGER NOT NULL DEFAULT 1)`;

type ProductEvent = { id: string; type: string; [field: string]: unknown };

/** Put this statement in the batch that makes the change. */
export function publish(db: D1Database, tenant: string, event: ProductEvent): D1PreparedStatement {
  return db
    .prepare(`INSERT INTO ${duebell.tables.notifications} (id, title, data, channels, tenant, tag, backoff)
      SELECT ?1 || ':' || id, ?2, ?3,
        json_array(json_object('type', 'webhook', 'url', url, 'secret', id, 'payload', 'data')),
        tenant, id, '1m,5m,30m,2h,5h,10h,24h,24h,24h'
      FROM endpoints WHERE tenant = ?4 AND enabled AND ?2 IN (SELECT value FROM json_each(event_types))
      ON CONFLICT (id) DO NOTHING`)
    .bind(event.id, event.type, JSON.stringify(event), tenant);
}

const options: WorkerOptions<Env> = {
  resolveSecret: batched(async (wanted, { NOTIFICATIONS_DB: db }) => {
    const { results } = await db
      .prepare("SELECT id, secret FROM endpoints WHERE id IN (SELECT value ->> 'name' FROM json_each(?))")
      .bind(JSON.stringify(wanted.filter(({ kind }) => kind === "WEBHOOK_SECRET")))
      .all<{ id: string; secret: string }>();
    return wanted.map(({ name }) => results.find(({ id }) => id === name)?.secret);
  }),

  onOutcome: batched(async (events, { env }) => {
    for (const event of events) if (meansDead(event)) await disable(env, event);
  }),
};

export const duebell = createWorker(options);

const THREE_DAYS = 3 * 24 * 60 * 60 * 1000;

/** The receiver has said that it is gone, has failed an event's last retry, or has been down for three days. */
function meansDead({ type, reason, error_code, held_since = "" }: OutcomeEvent): boolean {
  if (!/^(http_\d+|timeout|network|rate_limited)$/.test(error_code ?? "")) return false;
  if (type === "destination.held") return Date.now() - Date.parse(held_since) >= THREE_DAYS;
  return type === "notification.dead_lettered" && (reason === "exhausted" || error_code === "http_410");
}

async function disable(env: Env, { tenant, tag: id, error_code, destinations }: OutcomeEvent): Promise<void> {
  const db = env.NOTIFICATIONS_DB;
  // An endpoint that has taken another event lately works, unless it has said that it is gone.
  const worksIfAfter = error_code === "http_410" ? Date.now() : Date.now() - THREE_DAYS;
  const endpoint = await db
    .prepare(`SELECT id, tenant, url, owner_email FROM endpoints WHERE id = ?1 AND tenant = ?2 AND enabled
      AND NOT EXISTS (SELECT 1 FROM ${duebell.tables.delivery_log}
        WHERE tenant = ?2 AND tag = ?1 AND outcome = 'delivered' AND attempted_at > ?3)`)
    .bind(id, tenant, worksIfAfter)
    .first<{ id: string; tenant: string; url: string; owner_email: string }>();
  if (!endpoint || !URL.canParse(endpoint.url)) return;
  // The event may be about a URL that the customer has since replaced.
  const { origin, pathname, search } = new URL(endpoint.url);
  if (destinations[0]?.address !== origin + pathname + search) return;

  const statements = duebell.statements(env);
  await db.batch([
    db.prepare("UPDATE endpoints SET enabled = 0 WHERE id = ?").bind(id),
    ...statements.pause({ tenant: endpoint.tenant, tag: endpoint.id }),
    ...statements.schedule({
      title: `We have disabled your endpoint ${id}`,
      channels: [{ type: "email", to: endpoint.owner_email }],
    }),
  ]);
}

/** For when a customer enables an endpoint again, or changes its URL. Its waiting events then go to `url`. */
export async function enable(env: Env, tenant: string, id: string, url: string): Promise<void> {
  const db = env.NOTIFICATIONS_DB;
  await db.batch([
    db.prepare("UPDATE endpoints SET enabled = 1, url = ? WHERE id = ? AND tenant = ?").bind(url, id, tenant),
    db
      .prepare(`UPDATE ${duebell.tables.notifications} SET channels = json_set(channels, '$[0].url', ?)
        WHERE tag = ? AND +tenant = ? AND next_fire_at IS NOT NULL`)
      .bind(url, id, tenant),
    ...duebell.statements(env).resume({ tenant, tag: id }),
  ]);
}
