import { describe, expect, test } from "vitest";
import { createWorld, email, hook, T0 } from "../support/world.ts";
import { HOOK } from "./times.ts";

describe("de-duplication", () => {
  const untimed = (world) => world.sql("INSERT INTO notifications (id, title, channels) VALUES ('a', 'Hi', ?)", HOOK);
  const timed = (world) => world.insert({ id: "a" });
  const timedNow = (world) =>
    world.sql(
      "INSERT INTO notifications (id, title, channels, next_fire_at) VALUES ('a', 'Hi', ?, round(unixepoch('subsec') * 1000))",
      HOOK,
    );

  test.each([
    ["the same time", timed, timed, 1],
    ["no time, both times", untimed, untimed, 1],
    ["another time", timed, (world) => world.insert({ id: "a", next_fire_at: T0 + 1 }), 2],
    ["a time, then none", timed, untimed, 2],
    ["the present moment, both times", timedNow, timedNow, 2],
  ])("a delivered id inserted again with %s", async (_, first, second, requests) => {
    const world = await createWorld();
    for (const insert of [first, second]) {
      await insert(world);
      await world.tick();
    }
    expect(world.receiver.requests).toHaveLength(requests);
    expect(world.events("delivery.deduplicated")).toHaveLength(2 - requests);
    expect(await world.rows()).toEqual([]);
  });

  test("a destination is its type and address: listed twice, it gets one message", async () => {
    const world = await createWorld();
    await world.insert({ channels: [email(), hook(), email("Ada <ADA@example.com>"), { ...hook(), event: "other" }] });
    expect(await world.tick()).toMatchObject({ delivered: 2 });
    expect(world.fetches).toHaveLength(2);
  });
});
