import { describe, expect, test } from "vitest";
import { createWorld, email, hook, MINUTE, slack, T0 } from "../support/world.ts";
import { withLatency } from "./traffic.ts";

describe("budgets", () => {
  async function expectCleanTruncation(world, total) {
    const first = await world.tick();
    expect(first).toMatchObject({ event: "tick.completed", truncated: true, failed: 0 });
    expect(await world.sql("SELECT id FROM notifications WHERE claim_token IS NOT NULL OR error_count > 0")).toEqual(
      [],
    );
    expect(await world.rows()).toHaveLength(total - first.delivered);
    return first;
  }

  test("no send starts after TICK_BUDGET_MS, and the next tick goes on", async () => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: 1000 } });
    withLatency(world, 300);
    await world.insertMany(20, () => ({}));
    await expectCleanTruncation(world, 20);
    expect(world.fetches.at(-1).at).toBeLessThan(T0 + 1000);
    await world.tick();
    expect(world.receiver.requests).toHaveLength(20);
  });

  test.each([
    ["webhooks", () => [hook()]],
    ["all three channels", (index) => [hook(), email(), slack(`C${index % 3}`)]],
    ["Slack", () => [slack()]],
  ])("PLAN=free keeps a tick of %s inside 50 calls", async (_, channels) => {
    const world = await createWorld({ settings: { PLAN: "free" } });
    withLatency(world, 100);
    await world.insertMany(300, (index) => ({ channels: channels(index) }));
    for (let tick = 0; tick < 2; tick++) {
      world.fetches.length = 0;
      const { d1_queries, delivered, truncated } = await world.tick();
      expect(world.fetches.length + d1_queries).toBeLessThanOrEqual(50);
      expect(delivered).toBeGreaterThanOrEqual(16);
      expect(truncated).toBe(true);
    }
  });

  test.each([[hook()], [slack()], [email()]])(
    "the platform's own limit is a truncation, not a failure: %j",
    async (destination) => {
      const world = await createWorld();
      world.onFetch = () => Promise.reject(new Error("Too many subrequests."));
      await world.insertMany(3, () => ({ channels: [destination] }));
      await expectCleanTruncation(world, 3);
    },
  );
});

test("a drain for given rows takes nothing from any line, and probes nothing", async () => {
  const world = await createWorld({ settings: { WEBHOOK_SECRET: "", TICK_BUDGET_MS: 3000 } });
  await world.insertMany(20, (index) => ({ channels: [index % 2 ? hook() : slack("C1")] }));
  await world.tick();
  const before = world.fetches.length;
  world.time.jumpTo(T0 + 2 * MINUTE);
  await world.request("/v1/notifications", { method: "POST", json: { title: "Now", channels: [slack("C2")] } });
  expect(world.events("drain.completed")).toMatchObject([{ claimed: 1, delivered: 1, truncated: false }]);
  expect(world.fetches).toHaveLength(before + 1);
});

test("a batch that is told to wait, and goes back in line, does not count against TICK_LIMIT", async () => {
  const world = await createWorld({ settings: { TICK_LIMIT: 200 } });
  await world.insertMany(200, () => ({ channels: [email()] }));
  world.onFetch = (_, proceed) => (world.fetches.length === 1 ? Response.json({}, { status: 429 }) : proceed());
  expect(await world.tick()).toMatchObject({ delivered: 200 });
});
