// Lanes that fail, and rows that only seem to make them, through the whole Worker.

import { describe, expect, test } from "vitest";
import { mentions, once } from "../proof/mishaps.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

const mend = (world) => (world.onFetch = (_, proceed) => proceed());
const total = (world, field) => world.events("tick.completed").reduce((sum, line) => sum + line[field], 0);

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
    test.each(MIXES)("keep no good row back for five ticks: %s", async (runs) => {
      const world = await createWorld();
      const receiver = choosy(world);
      await insertRuns(world, runs);
      receiver.down = true;
      await world.ticks(outage);
      receiver.down = false;
      await world.ticks(5);
      expect(world.receiver.events).toHaveLength(20);
    });
  });

  test.each([
    [0, 1],
    [1, 30],
    [3, 30],
  ])("at both ends of the line are passed by: after an outage of %i ticks, within %i", async (outage, ticks) => {
    const world = await createWorld();
    const receiver = choosy(world);
    await insertRuns(world, "bad 30, good 20, bad 30");
    receiver.down = true;
    await world.ticks(outage);
    receiver.down = false;
    await world.ticks(ticks);
    expect(world.receiver.events).toHaveLength(20);
  });

  test("do not even cause a hold while there are others to try, and spend their own attempts", async () => {
    const world = await createWorld();
    choosy(world);
    await insertRuns(world, "bad 40, good 20");
    await world.ticks(2);
    await world.tick(T0 + 6 * MINUTE);
    await world.tick(T0 + 36 * MINUTE);
    expect(world.events("destination.held")).toEqual([]);
    expect(await world.deadLetters()).toMatchObject(Array(40).fill({ reason: "exhausted", error_code: "http_500" }));
  });

  test("do not bring the hold back once the lane has delivered", async () => {
    const world = await createWorld();
    choosy(world);
    await insertRuns(world, "bad 8");
    await world.ticks(3);
    await world.insert({ title: "good" });
    await world.ticks(45);
    expect([world.events("destination.held").length, world.events("destination.released").length]).toEqual([1, 1]);
    expect(await world.deadLetters()).toMatchObject(Array(8).fill({ reason: "exhausted" }));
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
    expect(world.fetches.length).toBeLessThanOrEqual(20 + 12);
  });

  test("is told from a host that does so for every URL, which is then left alone", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insertMany(50, (index) => ({ channels: [hook(`url${index}`)] }));
    await world.ticks(5);
    expect(world.fetches).toHaveLength(6);
  });
});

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
    expect(total(world, "rows_written") - 3 * idle).toBeLessThanOrEqual(8 * world.fetches.length);
  });

  test("on each of fifty hosts costs no tick a hundred writes", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insertMany(500, (index) => ({ channels: [hook("x", `host${index % 50}.example.com`)] }));
    await world.ticks(2);
    await world.tick(T0 + 2 * HOUR);
    world.logs.length = world.fetches.length = 0;
    await world.ticks(10);
    expect(new Set(world.fetches.map(({ url }) => url)).size).toBe(50);
    expect(Math.max(...world.events("tick.completed").map((line) => line.rows_written))).toBeLessThanOrEqual(100);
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
    world.onFetch = () => world.sql("DELETE FROM held_destinations").then(() => status(503));
    await world.tick();
    expect(await world.holds()).toEqual([]);
    mend(world);
    expect(await world.tick()).toMatchObject({ delivered: 20 });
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

  test("that ended for want of rows does not cost the next row an attempt if the outage goes on", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insertMany(5, () => ({ backoff: "10m" }));
    await world.ticks(3);
    expect(await world.holds()).toEqual([]);
    await world.tick(T0 + 10 * MINUTE);
    expect([(await world.holds()).length, await world.deadLetters()]).toEqual([1, []]);
  });

  test("is logged once it is stored, and is stored although its first write fails", async () => {
    const savesHold = (call) => mentions(call, "known_held_since");
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(3, () => ({}));
    once(world, "onD1", savesHold, () => {
      expect(world.events("destination.held")).toEqual([]);
      throw new Error("D1_ERROR: internal error");
    });
    await expect(world.tick()).rejects.toThrow("internal error");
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
    expect(await world.deadLetters()).toMatchObject(Array(300).fill({ reason: "permanent", error_code }));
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
