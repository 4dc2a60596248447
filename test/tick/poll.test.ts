import { expect, test } from "vitest";
import { call } from "../operations/callers.ts";
import { createWorld, DAY, email, hook, MINUTE, SECOND, slack, T0 } from "../support/world.ts";

const POLLING = { POLL_INTERVAL_MS: 1000 };

/** Runs the ticks of these minutes as the cron would, while `meanwhile` runs. */
function runMinutes(world, minutes, meanwhile = async () => {}) {
  const ticks = minutes.map(async (minute) => {
    await world.time.sleep(T0 + minute * MINUTE - world.time.now);
    await world.startTick(T0 + minute * MINUTE).done;
    return world.time.now - T0;
  });
  return world.time.until(Promise.all([Promise.all(ticks), meanwhile()])).then(([ends]) => ends);
}

const secondsOf = (world) => world.fetches.map(({ at }) => (at - T0) / SECOND);

test.each([
  ["an idle queue", 0],
  ["a tick that is busy with Slack", 200],
])("with %s, a row goes within two seconds at any second of the minute", async (_, backlog) => {
  const world = await createWorld({ settings: POLLING });
  if (backlog) await world.insertMany(backlog, () => ({ channels: [slack()] }));
  const times = Array.from({ length: 22 }, (_, n) => T0 + 130 + n * 3170);
  await runMinutes(world, [0, 1], async () => {
    for (const time of times) {
      await world.time.sleep(time - world.time.now);
      await world.insert({ channels: [email()], next_fire_at: time });
    }
  });
  const lateness = world.fetches.filter(({ url }) => url.includes("resend")).map(({ at }, index) => at - times[index]);
  expect(lateness).toHaveLength(times.length);
  expect(Math.max(...lateness)).toBeLessThan(1500);
  expect(world.events("tick.skipped")).toEqual([]);
});

test("it ends when the next tick has started, or 75 seconds after its own time", async () => {
  const world = await createWorld({ settings: POLLING });
  const [first, second] = await runMinutes(world, [0, 1]);
  expect([first <= 61 * SECOND, second]).toEqual([true, 134 * SECOND]);
});

test("an idle poll is one call, which reads a few rows and writes none", async () => {
  const world = await createWorld({ settings: POLLING });
  await world.insertMany(500, () => ({ next_fire_at: T0 + DAY }));
  const polls = [];
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    const sum = (field) => results.reduce((all, { meta }) => all + meta[field], 0);
    if (world.time.now > T0) polls.push([sum("rows_read") <= 20, sum("rows_written")]);
    return results;
  };
  await world.tick();
  expect(polls).toEqual(Array(74).fill([true, 0]));
});

test("a step of the backoff counts from the failure", async () => {
  const world = await createWorld({ settings: POLLING });
  await world.insert({ channels: [hook("status/500")], next_fire_at: T0 + 20 * SECOND, backoff: "2s,10s,1m" });
  await runMinutes(world, [0, 1]);
  expect(secondsOf(world)).toEqual([20, 22, 32, 92]);
  expect(world.events("drain.completed")[0]).toMatchObject({ source: "poll", failed: 1 });
});

test("a short step is also kept while the tick is still busy", async () => {
  const world = await createWorld({ settings: POLLING });
  await world.insertMany(40, () => ({ channels: [slack()] }));
  await world.insert({ channels: [hook("status/500")], backoff: "2s" });
  await world.tick();
  const [first, second] = world.fetches.filter(({ url }) => url.includes("500"));
  expect(second.at - first.at).toBeLessThan(3500);
});

test("polls share the tick's TICK_LIMIT", async () => {
  const world = await createWorld({ settings: { ...POLLING, TICK_LIMIT: 3 } });
  await world.insertMany(6, (n) => ({ next_fire_at: T0 + n * 5 * SECOND }));
  await world.tick();
  expect(secondsOf(world)).toEqual([0, 5, 10]);
});

test("a poll that fails ends the polling, and does not fail the tick", async () => {
  const world = await createWorld({ settings: POLLING });
  world.onD1 = (_, proceed) => (world.time.now > T0 ? Promise.reject(new Error("D1_ERROR")) : proceed());
  expect(await world.tick()).toMatchObject({ event: "tick.completed" });
  expect(world.events("drain.failed")).toMatchObject([{ source: "poll" }]);
});

test("a tick that is started by hand does not poll", async () => {
  const world = await createWorld({ settings: POLLING });
  await call(world, "/v1/ticks", {});
  expect(world.time.now).toBe(T0);
});

test.each([{ POLL_INTERVAL_MS: 499 }, { POLL_INTERVAL_MS: "1s" }, { ...POLLING, PLAN: "free" }])(
  "%j is named, and ticks do not poll",
  async (settings) => {
    const world = await createWorld({ settings });
    await world.tick();
    expect([world.time.now, world.events("setting.invalid")]).toMatchObject([T0, [{ name: "POLL_INTERVAL_MS" }]]);
  },
);

test("a row is not late for a lane that the poll of the minute before still works", async () => {
  const world = await createWorld({ settings: POLLING });
  world.onFetch = (request, proceed) => (request.url.includes("hooks.") ? hang(request) : proceed());
  const rows = [
    [55_100, hook()],
    [58_100, email()],
    [61_100, email()],
  ];
  await world.insert(...rows.map(([ms, destination]) => ({ next_fire_at: T0 + ms, channels: [destination] })));
  await runMinutes(world, [0, 1]);
  expect(secondsOf(world)[2]).toBeLessThan(63.1);
});
