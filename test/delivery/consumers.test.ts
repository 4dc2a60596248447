import { describe, expect, test } from "vitest";
import { createWorld, hook, SECOND, slack } from "../support/world.ts";
import { gaps, withLatency } from "./traffic.ts";

describe("queue consumers", () => {
  const consume = (world, body = {}) => world.start((env) => world.worker.queue({ messages: [{ body }] }, env)).done;

  test("a tick asks for consumers only for more than it can send, and a queue that refuses does no harm", async () => {
    const asked = [];
    const DELIVERY_QUEUE = { sendBatch: async (messages) => asked.push(...messages) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, TICK_LIMIT: 10 } });
    await world.insertMany(10, () => ({}));
    await world.tick();
    expect(asked).toEqual([]);

    await world.insertMany(35, () => ({}));
    await world.tick();
    for (const { body } of asked) await world.time.until(consume(world, body));
    expect(world.receiver.requests).toHaveLength(45);

    DELIVERY_QUEUE.sendBatch = () => Promise.reject(new Error("Queue is overloaded"));
    await world.insertMany(15, () => ({}));
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 10 });
    expect(world.events("doorbell.failed")).not.toEqual([]);
  });

  test("eight at once share the rows, send none twice, and keep each paced lane's pace", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insertMany(900, (index) => ({ channels: [index % 30 ? hook() : slack()] }));
    await world.time.until(
      Promise.all(Array.from({ length: 8 }, (_, index) => consume(world, index % 2 ? null : "junk"))),
    );

    expect(world.receiver.requests).toHaveLength(870);
    expect(world.slack.messages).toHaveLength(30);
    expect(Math.min(...gaps(world.fetches.filter(({ url }) => url.includes("slack"))))).toBeGreaterThanOrEqual(1000);
    expect(world.events("drain.completed").filter(({ delivered }) => delivered > 50)).toHaveLength(8);
  });

  test("one stops after a few seconds, and asks for a successor only while work is left", async () => {
    const asked = [];
    const world = await createWorld({ settings: { DELIVERY_QUEUE: { sendBatch: async (all) => asked.push(...all) } } });
    withLatency(world, 500);
    await world.insertMany(200, () => ({}));
    for (let message = {}; message; message = asked.shift()) await world.time.until(consume(world));
    expect(world.receiver.requests).toHaveLength(200);
    expect(world.events("drain.completed").map(({ truncated }) => truncated)).toEqual([true, true, false]);
    expect(Math.max(...world.events("drain.completed").map(({ duration_ms }) => duration_ms))).toBeLessThan(8000);
  });

  test("on a slow host, each goes on where the last one stopped, at few writes", async () => {
    const world = await createWorld({ settings: { DELIVERY_QUEUE: { sendBatch: async () => undefined } } });
    withLatency(world, 3000);
    await world.insertMany(400, () => ({}));
    for (let drains = 0; drains < 3; drains++) await world.time.until(consume(world));
    const { delivered, rows_written, duration_ms } = world.events("drain.completed").at(-1);
    expect(delivered / (duration_ms / SECOND)).toBeGreaterThan(1.2);
    expect(rows_written / delivered).toBeLessThan(18);
  });

  test("a tick asks for up to MAX_CONSUMERS, also for rows in line, in batches that Queues accept", async () => {
    const batches = [];
    const DELIVERY_QUEUE = { sendBatch: async ({ length }) => batches.push(length) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, TICK_LIMIT: 2, MAX_CONSUMERS: 250 } });
    await world.insertMany(600, () => ({}));
    await world.ticks(2);
    expect(batches).toEqual([100, 100, 50, 1, 100, 100, 50, 1]);
  });

  test("no more than MAX_CONSUMERS run at once, and the others ask for no successor", async () => {
    const asked = [];
    const DELIVERY_QUEUE = { sendBatch: async (messages) => asked.push(...messages) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, MAX_CONSUMERS: 2 } });
    withLatency(world, 1000);
    await world.insertMany(500, () => ({}));
    await world.time.until(Promise.all(Array.from({ length: 5 }, () => consume(world))));
    expect([world.events("drain.completed").length, asked.length]).toEqual([2, 2]);
  });

  test("none is asked for on account of a line that is held or paced", async () => {
    const asked = [];
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(2400, (index) => ({ channels: [index % 2 ? hook() : slack()] }));
    await world.tick();
    world.env.DELIVERY_QUEUE = { sendBatch: async () => asked.push(world.time.now) };
    await world.tick();
    // The one message is for the seconds between this tick and the next.
    expect(asked).toEqual([world.time.now]);
  });

  test("one does nothing where the scheduler is off", async () => {
    const world = await createWorld({ settings: { SCHEDULER_ENABLED: "false" } });
    await world.insert({});
    await world.time.until(consume(world));
    expect(world.fetches).toEqual([]);
  });
});
