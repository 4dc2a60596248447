import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hang, hook, MINUTE, SECOND, status, T0 } from "../support/world.ts";
import { sendNow, withD1Latency } from "./traffic.ts";

const code = (world, id, more) => ({
  ...{ id, title: id, channels: [email(`${id}@example.com`)], next_fire_at: world.time.now, priority: "high" },
  ...{ backoff: "2s,5s,15s", expires_after_ms: 5 * MINUTE, on_expiry: "discard", ...more },
});
const subjects = (world) => world.resend.emails.map(({ subject }) => subject);

describe("a login code", () => {
  test.each([0, 30, 140])("of four a second, each with its own sendNow, goes in seconds at %i ms to D1", async (ms) => {
    const world = await createWorld({ settings: { POLL_INTERVAL_MS: 1000 } });
    const { time } = world;
    const waits = new Map();
    withD1Latency(world, ms);
    world.onFetch = async (request, proceed) => {
      for (const id of new Set((await request.clone().text()).match(/code\d+/g)))
        waits.set(id, time.now - waits.get(id));
      return time.sleep(150).then(proceed);
    };
    const runs = [world.startTick().done];
    for (let index = 0; index < 100; index++) {
      await time.until(time.sleep(250));
      await world.insert(code(world, `code${index}`));
      waits.set(`code${index}`, time.now);
      runs.push(sendNow(world, `code${index}`));
    }
    await time.until(Promise.all(runs));
    expect(world.resend.emails).toHaveLength(100);
    expect(Math.max(...waits.values())).toBeLessThan(5 * SECOND);
  });

  test("is sent although a batch has just had a 500", async () => {
    const world = await createWorld();
    await world.insertMany(5, (index) => ({ channels: [email(`${index}@example.com`)] }));
    world.onFetch = () => status(500);
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await world.insert(code(world, "code"));
    await world.time.until(sendNow(world, "code"));
    expect(subjects(world)).toEqual(["code"]);
  });

  test.each([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])(
    "is tried on a hold that is three hours and %i minutes old",
    async (more) => {
      const world = await createWorld();
      await world.insertMany(8, (index) => ({ channels: [email(`${index}@example.com`)] }));
      world.onFetch = () => status(503);
      await world.ticks(8);
      await world.tick(T0 + 3 * HOUR);
      await world.ticks(more);
      expect(await world.holds()).toMatchObject([{ lane: "email" }]);

      world.onFetch = (_, proceed) => proceed();
      await world.insert(code(world, "code"));
      await world.ticks(1);
      expect(subjects(world)).toContain("code");
    },
  );
});

test("sendNow ends within waitUntil's 30 seconds, whatever the timeout, and loses nothing", async () => {
  const world = await createWorld({ settings: { CHANNEL_TIMEOUT_MS: 30_000 } });
  const ids = Array.from({ length: 20 }, (_, index) => `n${index}`);
  await world.insertMany(20, (index) => ({ id: ids[index], channels: [hook()] }));
  world.onFetch = (request, proceed) =>
    world.time.now < T0 + 13 * SECOND ? world.time.sleep(6500).then(proceed) : hang(request);
  await world.time.until(sendNow(world, ...ids));
  expect(world.time.now - T0).toBeLessThan(30 * SECOND);
  expect(await world.sql("SELECT id FROM duebell_status WHERE state = 'sending'")).toEqual([]);

  world.onFetch = (_, proceed) => proceed();
  await world.tick(T0 + MINUTE);
  expect(world.receiver.events).toHaveLength(20);
});
