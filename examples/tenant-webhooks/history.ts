import type { Client, Delivery } from "duebell/client";

/** A page of a customer's deliveries, newest first. `tenant` comes from their session. */
export function history(client: Client, tenant: string, cursor?: string) {
  return client.deliveries({ tenant, cursor, limit: 50 });
}

/** What a customer's "Send again" does. False if there is nothing of theirs to send. */
export async function sendAgain(
  client: Client,
  tenant: string,
  { notification_id: id }: Pick<Delivery, "notification_id">,
) {
  const row = await client.get(id);
  // One that was never delivered has no copy. It is still there, as a dead letter.
  if (row?.tenant === tenant && row.state === "dead")
    return Boolean(await client.update(id, { next_fire_at: Date.now() }));
  return Boolean(await client.resend(id, { tenant }));
}
