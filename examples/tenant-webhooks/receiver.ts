// What a tenant runs: verify the signature, then act once for each webhook-id.

import { Webhook } from "standardwebhooks";

export const EVENTS_TABLE = "CREATE TABLE received_events (webhook_id TEXT PRIMARY KEY, body TEXT NOT NULL)";

export async function receive(request: Request, secret: string, db: D1Database): Promise<Response> {
  const body = await request.text();
  try {
    new Webhook(secret).verify(body, Object.fromEntries(request.headers));
  } catch {
    return new Response("Bad signature", { status: 401 });
  }
  // If our answer is lost, the same event comes again under the same id.
  await db
    .prepare("INSERT INTO received_events VALUES (?, ?) ON CONFLICT (webhook_id) DO NOTHING")
    .bind(request.headers.get("webhook-id"), body)
    .run();
  return new Response(null, { status: 204 });
}
