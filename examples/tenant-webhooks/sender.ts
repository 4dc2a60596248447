import type { Env, WorkerOptions } from "duebell";
import type { Client } from "duebell/client";

export const TENANTS_TABLE = "CREATE TABLE tenants (id TEXT PRIMARY KEY, url TEXT NOT NULL, secret TEXT NOT NULL)";

type Tenant = { id: string; url: string };
type ProductEvent = { id: string; type: string; payload: unknown };

/** For `createWorker(options)`. */
export const options: WorkerOptions<Env> = {
  async resolveSecret({ kind, name }, env) {
    if (kind !== "WEBHOOK_SECRET") return undefined;
    return env.NOTIFICATIONS_DB.prepare("SELECT secret FROM tenants WHERE id = ?").bind(name).first<string>("secret");
  },
};

export async function publish(client: Client, tenant: Tenant, event: ProductEvent): Promise<void> {
  await client.schedule({
    id: `${tenant.id}:${event.id}`,
    title: event.type,
    data: event.payload,
    channels: [{ type: "webhook", url: tenant.url, secret: tenant.id, event: event.type }],
    backoff: "1m,5m,30m,2h,5h,10h,24h",
    tenant: tenant.id,
    tag: `tenant:${tenant.id}`,
  });
}
