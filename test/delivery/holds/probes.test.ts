import { describe, expect, test } from "vitest";
import { anything, mentions, once } from "../../proof/mishaps.ts";
import { prefixed } from "../../support/database.ts";
import { createWorld, HOUR, hook, MINUTE, SECRET, status, T0 } from "../../support/world.ts";

const total = (world, field) => world.events("tick.completed").reduce((sum, line) => sum + line[field], 0);

describe("a hold", () => {
  test("is probed less often as it ages, and its rows cost nothing meanwhile", async () => {
    const world = await createWorld();
    await world.ticks(60);
    const idle = total(world, "rows_written");
    world.onFetch = () => status(503);
    await world.insertMany(2000, () => ({ next_fire_at: T0 + HOUR }));
    await world.ticks(2);
    world.logs.length = world.fetches.length = 0;
    await world.ticks(180);

    const gaps = world.fetches.slice(1).map(({ at }, index) => Math.round((at - world.fetches[index].at) / MINUTE));
    expect([gaps.slice(0, 15), gaps.slice(-5)]).toEqual([Array(15).fill(1), Array(5).fill(10)]);
    expect(total(world, "rows_written") - 3 * idle).toBeLessThanOrEqual(14 * world.fetches.length);
  });

  test("is probed at once by a tick that is started by hand", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insert({});
    await world.tick();
    await world.tick(T0 + 3 * HOUR);
    world.env.WEBHOOK_SECRET = SECRET;
    await world.request("/v1/ticks", { method: "POST" });
    expect(world.receiver.events).toHaveLength(1);
  });

  test("that an operator releases stays released when a probe in flight then fails", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insertMany(20, () => ({}));
    await world.tick();
    once(world, "onFetch", anything, () => world.sql("DELETE FROM held_destinations").then(() => status(503)));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
    expect(await world.holds()).toEqual([]);
  });

  test.each([
    ["cancelled", "DELETE FROM notifications"],
    ["paused", "UPDATE notifications SET paused = 1"],
  ])("ends when its rows have been %s", async (_, sql) => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(3, () => ({}));
    await world.tick();
    await world.sql(sql);
    await world.ticks(2);
    expect(await world.holds()).toEqual([]);
    expect(world.events("destination.released")).toMatchObject([{ error_code: "missing_credential" }]);
  });

  test("costs the rows that come back from their backoff no attempt", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insertMany(5, () => ({ backoff: "10m" }));
    await world.ticks(3);
    await world.tick(T0 + 10 * MINUTE);
    expect([(await world.holds()).length, await world.deadLetters()]).toEqual([1, []]);
  });

  test("is logged only once it is stored", async () => {
    const savesHold = (call) => mentions(call, prefixed("INSERT INTO held_destinations"));
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(3, () => ({}));
    world.onD1 = (call, proceed) =>
      savesHold(call) ? Promise.reject(new Error("D1_ERROR: internal error")) : proceed();
    await expect(world.tick()).rejects.toThrow("internal error");
    expect([await world.holds(), world.events("destination.held")]).toEqual([[], []]);
    world.onD1 = (_, proceed) => proceed();
    await world.ticks(2);
    expect([(await world.holds()).length, world.events("destination.held").length]).toEqual([1, 1]);
  });

  test("of a secret that is named like the default one is not the default's", async () => {
    const world = await createWorld();
    await world.insert({ channels: [{ ...hook(), secret: "WEBHOOK_SECRET" }] });
    await world.tick();
    await world.insertMany(5, () => ({}));
    expect(await world.tick()).toMatchObject({ delivered: 5 });
    expect(await world.holds()).toMatchObject([{ lane: "webhook:hooks.example.com#WEBHOOK_SECRET_WEBHOOK_SECRET" }]);
  });

  test("does not come to a lane's only row, which follows its backoff", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insert({});
    for (const minute of [0, 1, 6, 36]) await world.tick(T0 + minute * MINUTE);
    expect([await world.holds(), await world.deadLetters()]).toMatchObject([[], [{ reason: "exhausted" }]]);
  });
});
