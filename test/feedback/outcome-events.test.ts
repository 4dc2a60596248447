import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { listeningWorld } from "../support/feedback.ts";
import { createWorld, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const types = (world) => world.told.map(({ type }) => type.replace("notification.", ""));
const mend = (world) => Object.assign(world, { onFetch: (_, proceed) => proceed() });
const failHooks = (world, code) =>
  Object.assign(world, { onFetch: (request, proceed) => (request.url.includes("hooks") ? status(code) : proceed()) });

test("a delivery is told in the same tick, to the hook and to the signed webhook", async () => {
  const world = await listeningWorld({ settings: { OUTCOME_WEBHOOK_URL: "https://app.example.com/outcomes/" } });
  await world.insert({ id: "a", tag: "t", user_id: "u", data: '{"n":12345678901234567890}', channels: [email()] });
  await world.tick();
  const event = {
    ...{
      type: "notification.delivered",
      key: expect.stringMatching(/^evt_/),
      notification_id: "a",
      tag: "t",
      user_id: "u",
      tenant: null,
    },
    ...{ occurrence_at: "2090-01-02T09:00:00.000Z", data: { n: expect.any(Number) } },
    destinations: [
      {
        channel: "email",
        address: "ada@example.com",
        outcome: "delivered",
        error_code: null,
        provider_id: world.resend.emails[0].id,
      },
    ],
  };
  expect(world.told).toEqual([event]);
  expect(world.receiver.requests).toMatchObject([
    { url: "https://app.example.com/outcomes/", body: { type: event.type, data: event } },
  ]);
  expect(world.receiver.requests[0].raw).toContain("12345678901234567890");
  expect(await world.rows()).toEqual([]);
});

test.each([null, "every 1d"])(
  "a dead letter is told, and then its replay, with every destination (recurrence %s)",
  async (recurrence) => {
    const world = failHooks(await listeningWorld(), 410);
    await world.insert({ id: "a", recurrence, channels: [slack(), hook()] });
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
    await mend(world).tick();
    const bySlack = { channel: "slack", outcome: "delivered", provider_id: world.slack.messages[0].ts };
    expect(world.told).toMatchObject([
      {
        type: "notification.dead_lettered",
        reason: "partial",
        error_code: "http_410",
        destinations: [bySlack, { outcome: "failed", error_code: "http_410" }],
      },
      {
        type: "notification.delivered",
        notification_id: "a",
        destinations: expect.arrayContaining([expect.objectContaining(bySlack)]),
      },
    ]);
    expect(world.told[1].destinations).toHaveLength(2);
  },
);

test("nothing is told while something is owed", async () => {
  const world = failHooks(await listeningWorld(), 404);
  await world.insert({ recurrence: "every 1d", on_partial: "retry", channels: [slack(), hook()] });
  await world.tick();
  expect(types(world)).toEqual([]);
  await mend(world).tick();
  expect(types(world)).toEqual(["delivered"]);
});

test.each([
  [{ id: "skip" }, { type: "notification.skipped", reason: "prepare" }],
  [
    { channels: [email("gone@example.com")] },
    {
      type: "notification.skipped",
      reason: "suppressed",
      destinations: [{ outcome: "skipped", error_code: "suppressed" }],
    },
  ],
  [{ channels: [email("gone@example.com"), hook()] }, { type: "notification.delivered" }],
  [
    { next_fire_at: T0 - HOUR, expires_after_ms: 1 },
    { type: "notification.dead_lettered", reason: "expired" },
  ],
  [{ recurrence: "nonsense" }, { type: "notification.dead_lettered", reason: "invalid" }],
  [{ data: JSON.stringify("x".repeat(262_000)) }, { type: "notification.delivered" }],
])("row %# is told as %j", async (row, event) => {
  const world = await listeningWorld({ options: { prepare: ({ id }) => ({ skip: id === "skip" }) } });
  await createClient(world.db).suppress({ address: "gone@example.com" });
  await world.insert(row);
  await world.ticks(2);
  expect(world.told).toMatchObject([event]);
});

test.each([{}, { next_fire_at: T0 }])("a row that is de-duplicated is not told again: %j", async (time) => {
  const world = await listeningWorld();
  for (const _ of [1, 2]) {
    await createClient(world.db).schedule({ id: "a", title: "Hi", channels: [hook()], ...time });
    await world.tick();
  }
  expect([types(world), await world.rows()]).toEqual([["delivered"], []]);
});

test("a hook that throws is retried under the same key, survives cancelling, and causes no event when it dies", async () => {
  const keys = [];
  const onOutcome = ({ key }) => keys.push(key) && Promise.reject(new Error("no"));
  const world = await createWorld({ settings: { ALERT_CHANNELS: JSON.stringify([slack()]) }, options: { onOutcome } });
  await world.insert({ tag: "t", user_id: "u" });
  await world.tick();
  const client = createClient(world.db);
  expect([await client.cancel({ tag: "t" }), await client.cancel({ user_id: "u" })]).toEqual([0, 0]);
  for (const minutes of [1, 6, 36, 37, 38]) await world.tick(T0 + minutes * MINUTE);
  expect([keys, world.slack.messages.length]).toEqual([Array(4).fill(keys[0]), 1]);
  expect(await world.deadLetters()).toMatchObject([
    { id: keys[0], tag: "duebell.outcomes", error_code: "hook_failed" },
  ]);
});

test.each([
  ["hangs", () => new Promise(() => {})],
  ["works", () => undefined],
])("a hook that %s delays no notification, and uses none of TICK_LIMIT", async (_, onOutcome) => {
  const world = await createWorld({ settings: { TICK_LIMIT: 600 }, options: { onOutcome } });
  world.onFetch = (_, proceed) => world.time.sleep(50).then(proceed);
  await world.insertMany(600, () => ({}));
  await world.tick();
  expect(world.receiver.events).toHaveLength(600);
});

test.each([
  ["paid", 1000, 3],
  ["free", 25, 4],
])("on the %s plan, %i events are told within %i ticks, a share at a time", async (PLAN, count, ticks) => {
  const world = await listeningWorld({ settings: { PLAN } });
  await world.insertMany(count, () => ({ channels: [email()] }));
  await world.tick();
  expect(world.resend.emails).toHaveLength(count);
  expect(world.told.length).toSatisfy((told) => told > 0 && told < count);
  await world.ticks(ticks - 1);
  expect(new Set(world.told.map(({ key }) => key)).size).toBe(count);
});

test("events go in the same tick although it reaches TICK_LIMIT", async () => {
  const world = await listeningWorld({ settings: { TICK_LIMIT: 10 } });
  await world.insertMany(35, () => ({}));
  await world.ticks(2);
  expect([world.receiver.events.length, world.told.length]).toEqual([20, 20]);
});

test("a row that is inserted again, and now reaches somebody more, is told again", async () => {
  const world = await listeningWorld();
  const client = createClient(world.db);
  for (const change of [client.suppress, client.unsuppress]) {
    await change({ address: "ada@example.com" });
    await world.insert({ id: "a", channels: [email(), hook()] });
    await world.tick();
  }
  expect(world.told.map(({ destinations }) => destinations[0].outcome)).toEqual(["skipped", "delivered"]);
});
