import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, MINUTE, slack, status, T0 } from "../../support/world.ts";

describe("MAX_WAIT", () => {
  test.each(["24h", "1h"])("of %s loses no e-mail that waits for a daily quota", async (MAX_WAIT) => {
    const world = await createWorld({ settings: { MAX_WAIT } });
    world.resend.dailyQuota = 300;
    await world.insertMany(1400, (index) => ({ channels: [email(`${index}@example.com`)] }));
    for (let hour = 0; hour < 4 * 24; hour += 3) await world.tick(T0 + hour * HOUR);
    expect([world.resend.emails.length, await world.rows()]).toEqual([1400, []]);
  });

  test("loses nobody from a line that moves", async () => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: 5000 } });
    await world.insertMany(200, (index) => ({
      title: `m${index}`,
      channels: [slack()],
      next_fire_at: T0 - 200 + index,
    }));
    for (let tick = 0; tick < 40; tick++) await world.tick(T0 + 2 * tick * HOUR);
    expect(world.slack.messages.map(({ text }) => text)).toEqual(
      Array.from({ length: 200 }, (_, index) => `m${index}`),
    );
  });

  test("loses nobody from a line that stood still because ticks had stopped", async () => {
    const world = await createWorld();
    await world.insertMany(120, () => ({ channels: [slack()] }));
    await world.tick();
    await world.tick(T0 + 3 * DAY);
    await world.tick();
    expect(world.slack.messages).toHaveLength(120);
  });

  test.each([
    ["is held", () => status(503), "http_503"],
    ["only answers 429", () => status(429, { "retry-after": "1" }), "rate_limited"],
  ])("gives up every row of a lane that %s, and each only after its own wait", async (_, answer, error_code) => {
    const world = await createWorld({ settings: { MAX_WAIT: "10m" } });
    world.onFetch = answer;
    await world.insertMany(300, () => ({}));
    await world.insert({ id: "later", next_fire_at: T0 + 8 * MINUTE });
    await world.ticks(10);
    expect(await world.deadLetters()).toEqual([]);
    await world.ticks(6);
    expect(await world.deadLetters()).toMatchObject(Array(300).fill({ reason: "exhausted", error_code }));
    expect(await world.row("later")).toMatchObject({ dead_reason: null });
  });

  test("counts only the time in which a row's window is open", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(3, () => ({ send_window: "09:00-16:59" }));
    await world.tick();
    for (const hours of [24, 30, 48, 55]) await world.tick(T0 + hours * HOUR);
    expect(await world.deadLetters()).toEqual([]);
    await world.tick(T0 + 3 * DAY);
    expect(await world.deadLetters()).toHaveLength(3);
  });
});
