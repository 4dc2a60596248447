import { describe, expect, test } from "vitest";
import { createWorld, email, hang, hook, MINUTE, SECOND, slack, T0 } from "../../support/world.ts";
import { duringTick } from "./helpers.ts";

const isHook = ({ url }) => url.includes("hooks.example.com");
const sentAt = (world, part) => world.fetches.find(({ url }) => url.includes(part))?.at;
function slowHooks(world, ms) {
  world.onFetch = (request, proceed) => {
    if (!isHook(request)) return proceed();
    return ms === Infinity ? hang(request) : world.time.sleep(ms).then(proceed);
  };
}

describe("a backlog on one lane", () => {
  test.each([20, 300, 1500, 2500, 9000, Infinity])("at %s ms a request keeps no e-mail waiting", async (ms) => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: ms < 1000 ? 5000 : 50_000 } });
    slowHooks(world, ms);
    await world.insertMany(5000, () => ({ next_fire_at: T0 - MINUTE }));
    await world.insert({ channels: [email()] });
    await world.tick();
    expect(sentAt(world, "resend") - T0).toBeLessThan(2 * SECOND);
  });

  test.each([1500, 4500, 9000])(
    "at %s ms a request, nor one that is inserted in the middle of the tick",
    async (ms) => {
      const world = await createWorld();
      slowHooks(world, ms);
      await world.insertMany(1000, () => ({ next_fire_at: T0 - MINUTE }));
      const insertedAt = await duringTick(world, 19 * SECOND, () => world.insert({ channels: [email()] }));
      expect(sentAt(world, "resend") - insertedAt).toBeLessThan(10 * SECOND);
    },
  );

  test("that is held keeps no webhook from the first tick, however long it is", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    await world.insertMany(25_000, () => ({ channels: [email()], next_fire_at: T0 - MINUTE }));
    await world.insert({});
    expect(await world.tick()).toMatchObject({ delivered: 1, truncated: false });
    expect((await world.tick()).rows_read).toBeLessThan(225);
  });

  test.each([
    ["new series", { recurrence: "every 1h" }],
    ["rows outside their window", { send_window: "sat 10:00-12:00" }],
    ["expired rows", { expires_after_ms: 1 }],
  ])("of %s, that is not sent uses none of TICK_LIMIT", async (_, columns) => {
    const world = await createWorld({ settings: { TICK_LIMIT: 100, RESEND_API_KEY: "" } });
    await world.insertMany(1500, () => ({ channels: [email()], next_fire_at: T0 - MINUTE, ...columns }));
    await world.insertMany(20, () => ({}));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
  });

  test("does not hold up the same rows' other destinations", async () => {
    const world = await createWorld();
    await world.insertMany(300, () => ({ channels: [slack(), hook(), email()] }));
    await world.tick();
    expect([world.receiver.events.length, world.resend.emails.length]).toEqual([300, 300]);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(48);
  });

  test("of large rows for a host that hangs does not fill the run's memory", async () => {
    const world = await createWorld();
    slowHooks(world, Infinity);
    for (let row = 0; row < 50; row++) await world.insert({ body: "x".repeat(250_000) });
    const insertedAt = await duringTick(world, 5 * SECOND, () => world.insert({ channels: [email()] }));
    expect(sentAt(world, "resend") - insertedAt).toBeLessThan(5 * SECOND);
  });
});

test("a thousand hosts that hang keep no row from a host that is known to answer", async () => {
  const world = await createWorld();
  await world.insert({});
  await world.tick();
  world.onFetch = (request, proceed) => (isHook(request) ? proceed() : hang(request));
  await world.insertMany(2500, (index) => ({ channels: [hook("x", `hung${index % 1000}.example.com`)] }));
  await world.insert({ next_fire_at: T0 + 1 });
  await world.tick();
  expect(world.fetches.findLast(isHook).at - T0 - MINUTE).toBeLessThan(SECOND);
  expect(world.receiver.events).toHaveLength(2);
});

describe("the cost of a backlog", () => {
  test("is under fifteen writes a row, beside those of its insert", async () => {
    const world = await createWorld();
    slowHooks(world, 100);
    await world.insertMany(2000, () => ({}));
    const { delivered, rows_written, d1_queries } = await world.tick();
    expect(delivered).toBe(2000);
    expect(rows_written / delivered).toBeLessThan(15);
    expect(d1_queries / delivered).toBeLessThan(0.1);
  });

  test("is under eighteen over any number of ticks", async () => {
    const world = await createWorld();
    slowHooks(world, 1500);
    await world.insertMany(1500, () => ({}));
    await world.ticks(8);
    expect(world.receiver.requests).toHaveLength(1500);
    const written = world.events("tick.completed").reduce((sum, { rows_written }) => sum + rows_written, 0);
    expect(written / 1500).toBeLessThan(18);
  });
});

test("a host that answers keeps a connection beside fifty that hang", async () => {
  const world = await createWorld();
  world.onFetch = (request, proceed) =>
    request.url.includes("hung") ? hang(request) : world.time.sleep(100).then(proceed);
  await world.insertMany(500, (index) => ({
    channels: [hook("ok", `hung${index % 50}.example.com`)],
    next_fire_at: T0 + MINUTE - 1,
  }));
  await world.insert({});
  await world.tick();
  await world.insertMany(200, () => ({ next_fire_at: T0 + MINUTE }));
  await world.tick();
  const healthy = world.fetches.filter(({ url }) => !url.includes("hung"));
  expect([healthy.length, healthy.at(-1).at - T0 - MINUTE < 25 * SECOND]).toEqual([201, true]);
});
