import { describe, expect, test } from "vitest";
import { createWorld, hook, MINUTE, status, T0 } from "../../support/world.ts";
import { mend } from "./helpers.ts";

/** A receiver that answers 500 to rows titled "bad", and to all rows while it is down. */
function choosy(world) {
  const receiver = { down: false };
  world.onFetch = async (request, proceed) =>
    receiver.down || (await request.clone().text()).includes('"title":"bad"') ? status(500) : proceed();
  return receiver;
}

/** Inserts runs of rows, oldest first, such as "bad 3, good 20". */
function insertRuns(world, runs) {
  const titles = runs.split(", ").flatMap((run) => Array(Number(run.split(" ")[1])).fill(run.split(" ")[0]));
  return world.insertMany(titles.length, (index) => ({ title: titles[index], next_fire_at: T0 - 1000 + index }));
}

describe("rows that a receiver always rejects", () => {
  const MIXES = [
    "bad 1, good 20",
    "good 20, bad 1",
    "bad 60, good 20",
    "good 20, bad 60",
    "bad 1, good 20, bad 1",
    "bad 6, good 10, bad 6, good 10",
    "bad 10, good 20, bad 10",
  ];

  describe.each([0, 1, 3, 15])("after an outage of %i ticks", (outage) => {
    test.each(MIXES)("keep no good row back for forty ticks: %s", async (runs) => {
      const world = await createWorld();
      const receiver = choosy(world);
      await insertRuns(world, runs);
      receiver.down = true;
      await world.ticks(outage);
      receiver.down = false;
      for (let ticks = 0; ticks < 40 && world.receiver.events.length < 20; ticks++) await world.tick();
      expect(world.receiver.events).toHaveLength(20);
    });
  });

  test("at both ends of the line are each probed with once, and then passed by", async () => {
    const world = await createWorld();
    choosy(world);
    await insertRuns(world, "bad 30, good 20, bad 30");
    for (let ticks = 0; ticks < 80 && world.receiver.events.length === 0; ticks++)
      await world.tick(T0 + ticks * 10 * MINUTE);
    expect(world.receiver.events).toHaveLength(20);
    expect(await world.deadLetters()).toEqual([]);
  });

  test("at both ends of the line do not hide another URL of the same host", async () => {
    const world = await createWorld();
    const url = (index) => hook(index === 100 ? "ok" : "status/500");
    await world.insertMany(200, (index) => ({ channels: [url(index)], next_fire_at: T0 - 200 + index }));
    await world.tick();
    expect(world.receiver.events).toHaveLength(1);
  });

  test("are not mistaken for a second outage: that holds the lane again, and loses nobody", async () => {
    const world = await createWorld();
    world.onFetch = (_, proceed) =>
      world.time.now > T0 + MINUTE && world.receiver.events.length < 3 ? proceed() : status(503);
    await insertRuns(world, "good 60");
    await world.ticks(50);
    expect(world.events("destination.held")).toHaveLength(2);
    mend(world);
    await world.ticks(5);
    expect([world.receiver.events.length, await world.rows()]).toEqual([60, []]);
  });
});

describe("a URL that always answers 429", () => {
  test.each([
    [1, 3, "60"],
    [1, 300, "3600"],
    [2, 40, "60"],
    [1, 40, "1"],
  ])("keeps no other URL of its host waiting (%i of them, %i rows, Retry-After %s)", async (urls, rows, after) => {
    const world = await createWorld();
    world.onFetch = (request, proceed) =>
      request.url.includes("busy") ? status(429, { "retry-after": after }) : proceed();
    await world.insertMany(rows, (index) => ({ channels: [hook(`busy${index % urls}`)], next_fire_at: T0 - 1 }));
    await world.insertMany(20, () => ({}));
    await world.tick();
    expect(world.receiver.events).toHaveLength(20);
    const refused = world.fetches.length - 20;
    expect(refused).toBeLessThanOrEqual(Math.min(rows, 6 * 20 + 3));
  });

  test("is told from a host that does so for every URL, which is then held", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insertMany(50, (index) => ({ channels: [hook(`url${index}`)] }));
    await world.ticks(5);
    expect([world.fetches.length, await world.holds()]).toMatchObject([11, [{ error_code: "rate_limited" }]]);
  });
});
