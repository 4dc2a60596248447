import { type Client, type Delivery, InvalidInput } from "duebell/client";

/** A page of a customer's deliveries, newest first. `tenant` comes from their session. */
export function history(client: Client, tenant: string, cursor?: string) {
  return client.deliveries({ tenant, cursor, limit: 50 });
}

/** What a customer's "Send again" does. False if there is nothing of theirs to send, or nowhere to send it. */
export async function sendAgain(
  db: D1Database,
  client: Client,
  tenant: string,
  { notification_id: id }: Pick<Delivery, "notification_id">,
) {
  const endpoint = id.slice(id.lastIndexOf(":") + 1);
  const url = await db
    .prepare("SELECT url FROM endpoints WHERE id = ? AND tenant = ? AND enabled")
    .bind(endpoint, tenant)
    .first<string>("url");
  if (url === null) return false;
  try {
    const row = await client.get(id);
    if (row?.tenant !== tenant || row.state !== "dead")
      return Boolean(await client.resend(id, { tenant, destination: url }));
    // An event that was never delivered has no copy. It is still there, as a dead letter.
    const channels = [{ type: "webhook", url, secret: endpoint, payload: "data" } as const];
    return Boolean(await client.update(id, { channels, next_fire_at: Date.now(), paused: false }));
  } catch (error) {
    // The copy was sent to another URL, or this URL is not allowed.
    if (error instanceof InvalidInput) return false;
    throw error;
  }
}
