import { describe, expect, test } from "vitest";
import { failed, held, throttled } from "../../src/channels/outcome.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

const iso = (time) => new Date(time).toISOString();
const timestamps = (world) => world.receiver.requests.map(({ body }) => body.timestamp);

describe("a series", () => {
  test.each([
    ["30 9 * * mon-fri", "UTC", T0 + 30 * MINUTE, T0 + DAY + 30 * MINUTE],
    ["0 18 * * *", "asia/tokyo", T0, T0 + DAY],
    ["every 2 hours", "UTC", T0, T0 + 2 * HOUR],
    ["RRULE:FREQ=WEEKLY;BYDAY=TU;", "UTC", T0 + DAY, T0 + 8 * DAY],
  ])("%s in %s first fires at or after its start", async (recurrence, timezone, first, second) => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence, timezone });
    await world.tick();
    if (first > T0) await world.tick(first);
    expect(timestamps(world)).toEqual([iso(first)]);
    expect((await world.row("s")).next_fire_at).toBe(second);
  });

  test("whose first occurrence has passed fires in the tick that finds it, and is counted once", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
    await world.insert({ recurrence: "0 9 * * *", next_fire_at: T0 - HOUR });
    expect(await world.tick()).toMatchObject({ claimed: 1, delivered: 1 });
    expect(timestamps(world)).toEqual([iso(T0)]);
  });

  test("is not shifted by lateness, and collapses what an outage passed, saying so", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 15m" });
    await world.tick(T0 + 7 * MINUTE);
    expect(world.events("occurrences.collapsed")).toEqual([]);
    await world.tick(T0 + 3 * HOUR + MINUTE);
    expect(timestamps(world)).toEqual([iso(T0), iso(T0 + 15 * MINUTE)]);
    expect((await world.row("s")).next_fire_at).toBe(T0 + 3 * HOUR + 15 * MINUTE);
    expect(world.events("occurrences.collapsed")).toMatchObject([
      { notification_id: "s", occurrence_at: iso(T0 + 15 * MINUTE) },
    ]);
  });

  test.each([
    [{ recurrence: "every 1m", ends_at: T0 + 2 * MINUTE }],
    [{ recurrence: "FREQ=MINUTELY;COUNT=3" }],
    [{ recurrence: "FREQ=MINUTELY;UNTIL=20900102T090200Z" }],
  ])("is deleted once it has finished: %j", async (columns) => {
    const world = await createWorld();
    await world.insert(columns);
    await world.ticks(3);
    expect(timestamps(world)).toEqual([0, 1, 2].map((minute) => iso(T0 + minute * MINUTE)));
    expect(await world.rows()).toEqual([]);
  });

  test.each([null, "0 10 * * *"])("that ends before it fires leaves a record (recurrence %s)", async (recurrence) => {
    const world = await createWorld();
    await world.insert({ recurrence, ends_at: T0 - 1 });
    await world.tick();
    expect(await world.rows()).toEqual([]);
    expect(await world.deliveryLog()).toMatchObject([{ outcome: "skipped", error_code: "ended" }]);
  });

  test("that starts at a local time which DST skips keeps that time afterwards", async () => {
    const world = await createWorld();
    const start = { next_fire_at: Date.parse("2024-03-10T07:30:00Z"), start_wall: Date.parse("2024-03-10T02:30:00Z") };
    await world.insert({ id: "s", recurrence: "FREQ=DAILY", timezone: "America/New_York", ...start });
    await world.tick();
    expect(iso((await world.row("s")).next_fire_at)).toBe("2090-01-03T07:30:00.000Z");
  });
});

describe("a send window", () => {
  test("makes a row wait, in its own zone, under the same occurrence", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", send_window: "22:00-06:00", timezone: "Asia/Tokyo" });
    await world.tick();
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + 4 * HOUR, error_count: 0 });
    await world.tick(T0 + 4 * HOUR);
    expect(timestamps(world)).toEqual([iso(T0)]);
  });

  test("goes by the scheduled time, so that a closing tick that starts late still counts", async () => {
    const world = await createWorld();
    await world.insert({ send_window: "08:00-09:00" });
    world.time.jumpTo(T0 + 70_000);
    expect(await world.tick(T0)).toMatchObject({ delivered: 1 });
  });

  test("that is closed does not count towards the 24 hours of deferral", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insert({ send_window: "mon 09:00-09:05" });
    for (const at of [T0, T0 + 10 * MINUTE, T0 + 7 * DAY]) await world.tick(at);
    expect(world.fetches).toHaveLength(2);
    expect(await world.deadLetters()).toEqual([]);
  });
});

describe("expiry", () => {
  test("dead-letters a late occurrence unsent", async () => {
    const world = await createWorld();
    await world.insert({ id: "late", expires_after_ms: MINUTE - 1 }, { id: "just in time", expires_after_ms: MINUTE });
    await world.tick(T0 + MINUTE);
    expect(await world.deadLetters()).toMatchObject([{ id: "late", reason: "expired" }]);
    expect(world.fetches).toHaveLength(1);
  });

  test("applies to a row that is waiting its turn within a tick", async () => {
    const world = await createWorld();
    await world.insertMany(5, () => ({ channels: [slack()], expires_after_ms: 2500 }));
    await world.ticks(2);
    expect(world.slack.messages).toHaveLength(3);
    expect(await world.deadLetters()).toMatchObject([{ reason: "expired" }, { reason: "expired" }]);
  });

  test("after an outage, lets a series send its latest occurrence if that is still in time", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 9 * * *", expires_after_ms: HOUR });
    await world.tick(T0 + 3 * DAY + 10 * MINUTE);
    expect(await world.deadLetters()).toMatchObject([{ notification_id: "s", reason: "expired", occurrence_at: T0 }]);
    expect(timestamps(world)).toEqual([iso(T0 + 3 * DAY)]);
  });
});

describe("prepare", () => {
  test("is asked once an occurrence, and every destination and retry gets its answer", async () => {
    const asked = [];
    const prepare = (due) => ({ title: `Fresh ${asked.push(due)}`, data: { n: asked.length } });
    const world = await createWorld({ options: { prepare } });
    world.onFetch = (request, proceed) =>
      request.url.endsWith("/ok") && world.time.now < T0 + MINUTE ? status(500) : proceed();
    await world.insert({
      id: "s",
      data: { a: 1 },
      recurrence: "every 1h",
      on_partial: "retry",
      channels: [slack(), email(), hook()],
    });
    await world.ticks(2);
    await world.tick(T0 + HOUR);

    expect(asked).toMatchObject(
      [T0, T0 + HOUR].map((at) => ({ id: "s", data: { a: 1 }, occurrence_at: new Date(at) })),
    );
    expect(world.slack.messages.map(({ text }) => text)).toEqual(["Fresh 1", "Fresh 2"]);
    expect(world.receiver.events.map(({ body }) => body.data)).toMatchObject([
      { title: "Fresh 1", data: { n: 1 } },
      { title: "Fresh 2" },
    ]);
    expect((await world.row("s")).title).toBe("Hello");
  });

  test("that changes nothing is not asked again on a retry", async () => {
    let asked = 0;
    const world = await createWorld({ options: { prepare: () => void asked++ } });
    await world.insert({ channels: [hook("status/404")] });
    await world.ticks(2);
    expect([asked, world.fetches.length]).toEqual([1, 2]);
  });

  test("may skip, which leaves a record and advances a series", async () => {
    const world = await createWorld({ options: { prepare: () => ({ skip: "already done" }) } });
    await world.insert({ id: "s", recurrence: "every 1h", channels: [slack(), hook()] });
    await world.tick();
    expect(world.fetches).toEqual([]);
    expect((await world.row("s")).next_fire_at).toBe(T0 + HOUR);
    expect(await world.deliveryLog()).toMatchObject([
      { outcome: "skipped", error_code: "prepare", error: "already done" },
    ]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("upstream down"))],
    ["hangs", () => new Promise(() => {})],
    ["gives no title", () => ({ title: "" })],
    ["gives too much", () => ({ body: "x".repeat(300_000) })],
  ])("that %s sends its row through backoff, and stops no other", async (_, bad) => {
    const world = await createWorld({ options: { prepare: ({ id }) => (id === "bad" ? bad() : undefined) } });
    await world.insert({ id: "bad" }, { id: "good" });
    expect(await world.tick()).toMatchObject({ delivered: 1, failures_by_code: { prepare_failed: 1 } });
    expect(await world.rows()).toMatchObject([{ id: "bad", error_count: 1, next_fire_at: T0 + MINUTE }]);
  });
});

describe("resolveSecret", () => {
  test("supplies named secrets, once a tick, and one that it lacks or throws on holds that tenant alone", async () => {
    const asked = [];
    const resolveSecret = async ({ kind, name }) => {
      asked.push(`${kind} ${name}`);
      if (name === "broken") throw new Error("vault is down");
      return name === "acme" ? { WEBHOOK_SECRET: SECRET, SLACK_BOT_TOKEN: "xoxb-acme" }[kind] : undefined;
    };
    const world = await createWorld({ options: { resolveSecret } });
    for (const secret of ["acme", "acme", "unknown", "broken"])
      await world.insert({ channels: [{ ...hook(), secret }] });
    await world.insert({ channels: [{ ...slack(), token: "acme" }] });
    expect(await world.tick()).toMatchObject({ delivered: 3, deferred: 2 });
    expect(world.slack.messages).toMatchObject([{ token: "xoxb-acme" }]);
    expect(asked.filter((secret) => secret === "WEBHOOK_SECRET acme")).toHaveLength(1);
    expect((await world.holds()).map((hold) => hold.error_code)).toEqual([
      "secret_lookup_failed",
      "missing_credential",
    ]);
  });
});

describe("a channel of one's own", () => {
  async function withSms(send, rows = 1, to = "+15550100") {
    const sent = [];
    const sms = {
      type: "sms",
      perSecond: 2,
      address: (entry) => entry.to,
      send: async (message) => send(sent.push(message)),
    };
    const world = await createWorld({ options: { channels: [sms] } });
    await world.insertMany(rows, () => ({ data: { a: 1 }, channels: [{ type: "sms", to }] }));
    await world.tick();
    return { world, sent };
  }

  test("is paced, and retried under the same key", async () => {
    const { world, sent } = await withSms((count) => (count === 1 ? failed("retryable", "busy") : undefined), 2);
    expect(world.time.now).toBeGreaterThanOrEqual(T0 + 500);
    await world.tick();
    expect(sent).toHaveLength(3);
    expect(sent[2]).toMatchObject({
      key: sent[0].key,
      title: "Hello",
      data: { a: 1 },
      destination: { to: "+15550100" },
    });
    expect(await world.rows()).toEqual([]);
  });

  test.each([
    [() => failed("permanent", "opted_out"), { dead: 8, holds: 0, sent: 8 }],
    [() => Promise.reject(new Error("down")), { dead: 0, holds: 1, sent: 8 }],
    [() => new Response("not an outcome"), { dead: 0, holds: 1, sent: 8 }],
    [() => held("bad_key"), { dead: 0, holds: 1, sent: 1 }],
    [() => throttled(MINUTE), { dead: 0, holds: 0, sent: 1 }],
  ])("gets dead letters, holds and deferral: %s", async (send, expected) => {
    const { world, sent } = await withSms(send, 8);
    expect({
      dead: (await world.deadLetters()).length,
      holds: (await world.holds()).length,
      sent: sent.length,
    }).toEqual(expected);
  });

  test.each([
    [() => Promise.reject(new TypeError("to is not iterable")), "channel_failed", "to is not iterable"],
    [() => ({ kind: "failed" }), "channel_failed", "must answer with an outcome"],
  ])("that has a fault of its own is not taken for a network's: %s", async (send, error_code, error) => {
    const { world } = await withSms(send, 1);
    expect(await world.deliveryLog()).toMatchObject([{ error_code, error: expect.stringContaining(error) }]);
  });

  test.each([
    [() => throttled(Number.NaN), { error_count: 0, waiting_on: "sms" }],
    [() => throttled(Number("Fri, 31 Dec")), { error_count: 0, waiting_on: "sms" }],
    [() => ({ kind: "deferred", code: "later" }), { error_count: 0, waiting_on: "sms" }],
    [() => ({ ...failed("retryable", "busy"), retryAfterMs: Infinity }), { next_fire_at: T0 + MINUTE }],
  ])("that asks for a wait which is no number waits a minute: %s", async (answer, row) => {
    const { world, sent } = await withSms((count) => (count === 1 ? answer() : undefined), 1);
    expect(await world.rows()).toMatchObject([row]);
    await world.tick();
    expect([sent.length, await world.rows()]).toEqual([2, []]);
  });

  test("has an entry with no address dead-lettered as invalid", async () => {
    const { world, sent } = await withSms(() => undefined, 1, null);
    expect(sent).toEqual([]);
    expect(await world.deadLetters()).toMatchObject([{ reason: "invalid", last_error: "channels[0]: has no address" }]);
  });
});
