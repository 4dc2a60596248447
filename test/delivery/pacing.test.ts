import { describe, expect, test } from "vitest";
import { createWorld, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";
import { gaps, host, withLatency } from "./traffic.ts";

const lastHealthySend = (world) => world.fetches.findLast(({ url }) => url.includes("//hooks.")).at - T0;

describe("lanes", () => {
  test("one healthy host gets all six connections and no more, at few D1 calls", async () => {
    const world = await createWorld();
    const peak = withLatency(world, 100);
    await world.insertMany(600, () => ({}));
    const summary = await world.tick();
    expect(peak.all).toBe(6);
    expect(world.receiver.requests).toHaveLength(600);
    expect(summary.d1_queries).toBeLessThanOrEqual(600 * 0.2);
    expect(summary.rows_written).toBeLessThan(600 * 15);
  });

  test("healthy rows get past a hung host and a long Slack backlog, which is paced", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insertMany(200, () => ({ channels: [hook("x", "hung.example.com")], next_fire_at: T0 - 2000 }));
    await world.insertMany(2000, () => ({ channels: [slack()], next_fire_at: T0 - 1000 }));
    await world.insertMany(200, () => ({}));
    expect(await world.tick()).toMatchObject({ truncated: true, dead_lettered: 0 });

    expect(world.receiver.events).toHaveLength(200);
    expect(lastHealthySend(world)).toBeLessThan(15 * SECOND);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(45);
    expect(world.slack.calls.filter((call) => call.status === 429)).toEqual([]);
    expect((await world.tick()).claimed).toBeLessThan(300);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(95);
  });

  test("fifty hung hosts leave connections for a healthy one", async () => {
    const world = await createWorld();
    const peak = withLatency(world, 100);
    await world.insert({ next_fire_at: T0 - MINUTE });
    await world.tick(T0);
    await world.insertMany(3000, (index) => ({ channels: [hook("x", `hung${index % 50}.example.com`)] }));
    await world.insertMany(50, () => ({ next_fire_at: T0 + 1 }));
    const summary = await world.tick();
    expect(peak.hung).toBeLessThanOrEqual(5);
    expect(world.receiver.events).toHaveLength(51);
    expect(lastHealthySend(world) - MINUTE).toBeLessThan(10 * SECOND);
    expect(summary.duration_ms).toBeLessThan(MINUTE);
  });

  test("a host that timed out in the last tick goes after one that has waited longer for its turn", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insert({});
    await world.tick();
    await world.insert({ channels: [hook("x", "hung.example.com")] });
    await world.tick();
    await world.insert({ next_fire_at: T0 + 1 });
    await world.tick();
    expect(world.fetches.slice(2).map(host)).toEqual(["hooks.example.com", "hung.example.com"]);
  });

  test("a Slack workspace is paced across its channels", async () => {
    const world = await createWorld({ settings: { SLACK_MESSAGES_PER_MINUTE: 120 } });
    await world.insertMany(20, (index) => ({ channels: [slack(`C${index}`)] }));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
    expect(Math.min(...gaps(world.fetches))).toBe(500);
  });

  test("a paced lane sits out a short 429 within the tick", async () => {
    const world = await createWorld();
    world.onFetch = (_, proceed) => (world.fetches.length === 2 ? status(429, { "retry-after": "3" }) : proceed());
    await world.insertMany(3, (index) => ({ title: `m${index}`, channels: [slack()], next_fire_at: T0 - 3 + index }));
    await world.tick();
    expect(gaps(world.fetches)).toEqual([1000, 3000, 1000]);
    expect(world.slack.messages.map(({ text }) => text)).toEqual(["m0", "m1", "m2"]);
  });

  test("a host that only answers 429 is held, and each send waits for as long as it was told", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insertMany(50, () => ({}));
    await world.ticks(2);
    expect([world.fetches.length, await world.holds()]).toMatchObject([8, [{ error_code: "rate_limited" }]]);
    world.onFetch = (_, proceed) => proceed();
    expect(await world.tick(T0 + 9 * MINUTE)).toMatchObject({ delivered: 42 });
    expect(await world.tick(T0 + 12 * MINUTE)).toMatchObject({ delivered: 8 });
  });
});
