import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { EVENTS_TABLE, receive } from "./receiver.ts";
import { options, publish, TENANTS_TABLE } from "./sender.ts";

const db = env.NOTIFICATIONS_DB;
const SECRETS = { acme: `whsec_${btoa("a".repeat(32))}`, globex: `whsec_${btoa("g".repeat(32))}` };
const answer = (request) => receive(request, SECRETS[new URL(request.url).hostname.split(".")[0]], db);
const received = async () =>
  (await db.prepare("SELECT body FROM received_events").raw()).map(([body]) => JSON.parse(body));

/** `secrets` are those that the sender has on file. */
async function publishToAll(secrets, fetch) {
  await db.exec(
    `DROP TABLE IF EXISTS tenants\nDROP TABLE IF EXISTS received_events\n${TENANTS_TABLE}\n${EVENTS_TABLE}`,
  );
  const queue = await createTestQueue(createWorker(options), env, { fetch });
  for (const [id, secret] of Object.entries(secrets)) {
    const url = `https://${id}.example.com/events`;
    await db.prepare("INSERT INTO tenants VALUES (?, ?, ?)").bind(id, url, secret).run();
    await publish(createClient(db), { id, url }, { id: "e1", type: "invoice.paid", payload: { total: 120 } });
  }
  await queue.advance("5m");
}

test("a webhook verifies under its tenant's own secret, and under no other", async () => {
  await publishToAll({ acme: SECRETS.acme, globex: SECRETS.acme }, answer);
  expect(await received()).toMatchObject([{ type: "invoice.paid", data: { id: "acme:e1", data: { total: 120 } } }]);
  expect(await createClient(db).get("globex:e1")).toMatchObject({
    state: "retrying",
    last_error: "webhook: HTTP 401 Bad signature",
  });
});

test("it is acted on once when the answer is lost", async () => {
  let requests = 0;
  await publishToAll({ acme: SECRETS.acme }, async (request) => {
    const response = await answer(request);
    return ++requests === 1 ? new Response(null, { status: 502 }) : response;
  });
  expect([requests, (await received()).length]).toEqual([2, 1]);
});
