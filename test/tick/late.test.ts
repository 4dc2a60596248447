import { expect, test } from "vitest";
import { gaps, withLatency } from "../delivery/traffic.ts";
import { createWorld, MINUTE, SECOND, status, T0 } from "../support/world.ts";

test.each([7, 12, 25])("a tick that starts %i s late with a backlog does not have the next skipped", async (late) => {
  const world = await createWorld();
  withLatency(world, 1500);
  await world.insertMany(1000, () => ({}));
  await world.time.until(world.time.sleep(late * SECOND));
  const first = world.startTick(T0).done;
  await world.time.until(world.time.sleep(T0 + MINUTE - world.time.now));
  await world.time.until(Promise.all([first, world.startTick(T0 + MINUTE).done]));
  expect([world.events("tick.completed").length, world.events("tick.skipped")]).toEqual([2, []]);
});

test.each([
  ["with polling", { POLL_INTERVAL_MS: 1000 }, [0, 0], 60],
  ["without polling", {}, [0, 0], 60],
  ["when the first starts in the next minute", {}, [5, 1], 56],
])("at second 58, a backoff of 1m takes a minute: %s", async (_, settings, late, seconds) => {
  const world = await createWorld({ settings });
  world.onFetch = () => status(500);
  await world.insert({ backoff: "1m" });
  const runs = late.map((by, index) =>
    world.time
      .sleep(index * MINUTE + (58 + by) * SECOND)
      .then(() => world.startTick(T0 + index * MINUTE + 58_000).done),
  );
  await world.time.until(Promise.all(runs));
  expect(gaps(world.fetches).map((ms) => Math.round(ms / SECOND))).toEqual([seconds]);
});
