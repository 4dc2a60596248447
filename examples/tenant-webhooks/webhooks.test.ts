import { env } from "cloudflare:workers";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { history, sendAgain } from "./history.ts";
import { EVENTS_TABLE, receive } from "./receiver.ts";
import { duebell, ENDPOINTS_TABLE, enable, publish } from "./sender.ts";

const db = env.NOTIFICATIONS_DB;
const client = createClient(db);
const secretOf = (id) => `whsec_${btoa(id.padEnd(32, "-"))}`;
const answer = (request) => receive(request, secretOf(new URL(request.url).pathname.slice(1)), db);
const column = async (sql) => (await db.prepare(sql).raw()).flat();
const paid = (id) => ({ id, type: "invoice.paid", invoice: { total: 120 } });

/** Each endpoint is `[id, tenant, event type, url]`. */
async function start(endpoints, fetch = answer) {
  const tables = [
    "DROP TABLE IF EXISTS endpoints",
    "DROP TABLE IF EXISTS received_events",
    ENDPOINTS_TABLE,
    EVENTS_TABLE,
  ];
  await db.batch(tables.map((sql) => db.prepare(sql)));
  const settings = { KEEP_SENT_DAYS: 7, ALERT_CHANNELS: [{ type: "slack", channel: "CONCALL" }] };
  const queue = await createTestQueue(duebell, env, { fetch, settings });
  for (const [id, tenant, type = "invoice.paid", url = `https://hooks.example.com/${id}`] of endpoints) {
    const values = [id, tenant, url, secretOf(id), JSON.stringify([type]), `owner@${tenant}.example`];
    await db
      .prepare("INSERT INTO endpoints VALUES (?, ?, ?, ?, ?, ?, 1)")
      .bind(...values)
      .run();
  }
  return queue;
}

test("an event goes to each of its tenant's endpoints that subscribes, as it was written, under that endpoint's secret", async () => {
  const queue = await start([
    ["a1", "acme"],
    ["a2", "acme"],
    ["a3", "acme", "invoice.voided"],
    ["g1", "globex"],
  ]);
  await db.batch([publish(db, "acme", paid("e1"))]);
  await queue.advance("1m");
  expect(await column("SELECT body FROM received_events")).toEqual(Array(2).fill(JSON.stringify(paid("e1"))));
});

test("it is acted on once when the answer is lost", async () => {
  let requests = 0;
  const queue = await start([["a1", "acme"]], async (request) => {
    const response = await answer(request);
    return ++requests === 1 ? new Response(null, { status: 502 }) : response;
  });
  await publish(db, "acme", paid("e1")).run();
  await queue.advance("5m");
  expect([requests, await column("SELECT count(*) FROM received_events")]).toEqual([2, [1]]);
});

test.each([1, 8])(
  "an endpoint that is dead for three days, with %i events, is disabled, and on-call hears nothing",
  { timeout: 120_000 },
  async (events) => {
    const queue = await start([["a1", "acme"]], () => new Response(null, { status: 503 }));
    await db.batch(Array.from({ length: events }, (_, index) => publish(db, "acme", paid(`e${index}`))));
    await queue.advance("71h");
    expect(await column("SELECT enabled FROM endpoints")).toEqual([1]);

    // A lone event takes until its sixth attempt, nearly eight hours in, to show that the endpoint is down.
    await queue.advance("10h");
    expect(await column("SELECT enabled FROM endpoints")).toEqual([0]);
    expect(await column("SELECT state FROM duebell_status")).toEqual(Array(events).fill("paused"));
    expect(queue.emails).toMatchObject([{ subject: "We have disabled your endpoint a1" }]);
    expect(queue.slackMessages).toEqual([]);
  },
);

test.each([301, 400, 404, 405])("an endpoint that answers %i to every retry is disabled", async (status) => {
  const queue = await start([["a1", "acme"]], () => new Response(null, { status }));
  await publish(db, "acme", paid("e1")).run();
  await queue.advance("96h");
  expect([await column("SELECT enabled FROM endpoints"), queue.slackMessages]).toEqual([[0], []]);
});

test.each([404, 410])("an endpoint stays enabled when its old URL answers %i", async (status) => {
  const isOld = ({ url }) => url.includes("old.");
  const queue = await start([["a1", "acme", undefined, "https://old.example.com/a1"]], (request) =>
    isOld(request) ? new Response(null, { status }) : answer(request),
  );
  await publish(db, "acme", paid("e1")).run();
  await db.prepare("UPDATE endpoints SET url = 'https://hooks.example.com/a1'").run();
  await queue.advance("96h");
  expect([await column("SELECT enabled FROM endpoints"), queue.emails]).toEqual([[1], []]);

  expect(await queue.run(() => sendAgain(db, client, "acme", { notification_id: "e1:a1" }))).toBe(true);
  await queue.advance("2m");
  expect(await column("SELECT body ->> 'id' FROM received_events")).toEqual(["e1"]);
});

test("an endpoint that refuses one event and takes others stays enabled", async () => {
  const queue = await start([["a1", "acme"]], async (request) =>
    (await request.clone().json()).id === "bad" ? new Response(null, { status: 403 }) : answer(request),
  );
  await publish(db, "acme", paid("bad")).run();
  await queue.advance("48h");
  await publish(db, "acme", paid("good")).run();
  await queue.advance("48h");
  expect(await column("SELECT enabled FROM endpoints UNION ALL SELECT id FROM dead_letters")).toEqual([1, "bad:a1"]);
});

test("a disabled endpoint is sent nothing and loses nothing, until it is enabled again", async () => {
  const requests = [];
  let isGone = false;
  const queue = await start([["a1", "acme", undefined, "https://HOOKS.example.com/a1#mine"]], (request) => {
    requests.push(request.url);
    return isGone ? new Response(null, { status: 410 }) : answer(request);
  });
  const again = (notification_id) => queue.run(() => sendAgain(db, client, "acme", { notification_id }));
  await publish(db, "acme", paid("delivered")).run();
  await queue.advance("1m");
  isGone = true;
  await db.batch([publish(db, "acme", paid("dead")), publish(db, "acme", paid("waiting"))]);
  await client.reschedule("waiting:a1", queue.now + 600_000);
  await queue.advance("5m");
  expect(await column("SELECT enabled FROM endpoints UNION ALL SELECT id FROM dead_letters")).toEqual([0, "dead:a1"]);
  expect([await again("delivered:a1"), await again("dead:a1")]).toEqual([false, false]);
  await queue.advance("1h");
  expect(requests).toHaveLength(2);

  isGone = false;
  await queue.run(() => enable(env, "acme", "a1", "https://new.example.com/a1"));
  expect([await again("delivered:a1"), await again("dead:a1")]).toEqual([false, true]);
  await queue.advance("2m");
  expect(requests.slice(2)).toEqual(Array(2).fill("https://new.example.com/a1"));
  expect([await column("SELECT id FROM notifications"), queue.slackMessages]).toEqual([[], []]);
});

test("a customer sees their own deliveries, refused ones too, and has one sent again", async () => {
  const queue = await start([
    ["a1", "acme"],
    ["a2", "acme", undefined, "https://10.0.0.1/"],
    ["g1", "globex"],
  ]);
  await db.batch([publish(db, "acme", paid("e1")), publish(db, "globex", paid("e2"))]);
  await queue.advance("1m");
  const { deliveries } = await history(client, "acme");
  expect(deliveries.map((one) => [one.notification_id, one.outcome, one.error_code]).sort()).toEqual([
    ["e1:a1", "delivered", null],
    ["e1:a2", "failed", "invalid"],
  ]);

  const again = (tenant, notification_id) => queue.run(() => sendAgain(db, client, tenant, { notification_id }));
  expect([await again("globex", "e1:a1"), await again("globex", "e1:a2"), await again("acme", "e1:a1")]).toEqual([
    false,
    false,
    true,
  ]);
  await queue.advance("2m");
  expect(await column("SELECT body ->> 'id' FROM received_events ORDER BY 1")).toEqual(["e1", "e1", "e2"]);
  expect((await history(client, "acme")).deliveries[0]).toMatchObject({
    notification_id: "e1:a1",
    outcome: "delivered",
  });
});
