import { describe, expect, test } from "vitest";
import { bury } from "../operations/dead-rows.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { listen, OPS } from "./helpers.ts";

const ALERTING = { ALERT_CHANNELS: JSON.stringify([OPS]) };

const told = (alerts) => alerts.map(({ what }) => what);

describe("alerts", () => {
  test("new dead letters are told once, by cause and without their content, and again once dealt with", async () => {
    const world = await createWorld({ settings: ALERTING });
    const alerts = listen(world, () => status(410, {}, "secret answer"));
    await bury(world, 5);
    const doomed = { title: "Private", channels: [hook("private-path")], tag: "t" };
    await world.insert(doomed, doomed, { ...doomed, channels: [email("private")] });
    await world.ticks(5);
    expect(alerts).toMatchObject([{ title: "duebell: 3 new dead letters", minute: 1 }]);
    expect(alerts[0].body).toMatch(/^2 × http_410 \(permanent\)\. .+\n1 × invalid \(invalid\)\. /);
    expect(JSON.stringify(alerts)).not.toMatch(/private|secret/i);

    await world.request("/v1/dead-letters/discard", { method: "POST", json: { tag: "t" } });
    await world.ticks(3);
    expect(told(alerts)).toEqual(["dead_letters began", "dead_letters cleared"]);
  });

  test("2,000 dead letters over twenty minutes make two alerts, and every one is counted in the end", async () => {
    const world = await createWorld({ settings: ALERTING });
    const alerts = listen(world);
    for (let minute = 0; minute < 20; minute++) {
      await world.tick();
      await bury(world, 100, { prefix: `m${minute}-`, deadAt: world.time.now + 1000 });
    }
    expect(alerts).toHaveLength(2);
    await world.tick(T0 + 31 * MINUTE);
    await world.tick(T0 + 2 * HOUR);
    expect(alerts.map(({ title }) => title)).toEqual([
      "duebell: 100 new dead letters",
      "duebell: 1500 new dead letters",
      "duebell: 400 new dead letters",
      "duebell (cleared): no more new dead letters",
    ]);
  });

  test("a hold is told as it begins and as it clears", async () => {
    const world = await createWorld({ settings: { ...ALERTING, RESEND_API_KEY: "" } });
    const alerts = listen(world);
    await world.insert({ channels: [email()] });
    await world.ticks(8);
    world.env.RESEND_API_KEY = "re_test";
    await world.ticks(4);
    expect(alerts).toMatchObject([
      { what: "holds began", minute: 1, body: expect.stringContaining("email is held: missing_credential") },
      { what: "holds cleared", minute: 9 },
    ]);
  });

  test("a hold that flaps, and many that come one by one, do not flood", async () => {
    const world = await createWorld({ settings: ALERTING });
    const alerts = listen(world);
    const hold = (lane, since) =>
      world.sql(
        "REPLACE INTO held_destinations (lane, held_since, not_before) VALUES (?, ?, ?)",
        lane,
        since,
        T0 + DAY,
      );
    for (let minute = 0; minute < 30; minute++) {
      await (minute % 2 ? world.sql("DELETE FROM held_destinations") : hold("email", world.time.now));
      await world.tick();
    }
    expect(told(alerts)).toEqual(["holds began", "holds cleared"]);

    for (let minute = 0; minute < 11; minute++) {
      await hold(`webhook:h${minute}`, world.time.now);
      await world.tick();
    }
    expect(alerts.slice(2).map(({ body }) => body.split("\n").length)).toEqual([1, 5, 5]);
  });

  test("a lasting backlog is told ahead of itself, and a short one is not told", async () => {
    const world = await createWorld({ settings: { ...ALERTING, TICK_LIMIT: "5" } });
    const alerts = listen(world);
    await world.insertMany(18, () => ({}));
    await world.ticks(6);
    expect(alerts).toEqual([]);
    await world.insertMany(40, () => ({ next_fire_at: world.time.now }));
    await world.ticks(12);
    expect(alerts).toMatchObject([{ what: "backlog began", minute: 11 }, { what: "backlog cleared" }]);
  });

  test("a failing job is told without its error, and an outage of the cron blames no job", async () => {
    let broken = false;
    const run = () => (broken ? Promise.reject(new Error("ada@example.com")) : undefined);
    const world = await createWorld({
      settings: ALERTING,
      options: { jobs: [{ name: "sync", schedule: "* * * * *", run }] },
    });
    const alerts = listen(world);
    for (const hours of [0, 1, 2, 3]) await world.tick(T0 + hours * HOUR);
    expect(alerts).toEqual([]);
    broken = true;
    await world.ticks(5);
    broken = false;
    await world.ticks(3);
    expect(alerts).toMatchObject([{ what: "jobs began", body: "The job sync is failing." }, { what: "jobs cleared" }]);
  });

  test.each([
    ["is refused for good", [OPS], () => status(410)],
    ["keeps failing", [OPS], () => status(500)],
    ["is held for a credential", [{ ...slack(), token: "NONE" }], () => status(500)],
  ])("an alert that %s causes no further alert", async (_, channels, answer) => {
    const world = await createWorld({
      settings: { ALERT_CHANNELS: JSON.stringify(channels), BACKOFF: "1m,1m,1m,1m,1m,1m" },
    });
    world.onFetch = answer;
    await world.insert({ recurrence: "nonsense" });
    await world.ticks(25);
    const raised = await world.sql("SELECT id FROM notifications WHERE tag = 'duebell.alerts'");
    expect(raised).toEqual([{ id: "duebell.alerts:dead_letters:began:2090-01-02T09:01:00.000Z" }]);
  });

  test("a reply lost from D1 raises an alert once, and a D1 error costs no delivery", async () => {
    const world = await createWorld({ settings: ALERTING });
    const alerts = listen(world);
    await world.insert({ recurrence: "nonsense" });
    await world.tick();
    const errors = ["disk on fire", "Network connection lost"];
    world.onD1 = async ({ statements }, proceed) => {
      if (!statements[1].sql.includes("'high', 'retry'") || errors.length === 0) return proceed();
      if (errors.length === 1) await proceed();
      throw new Error(errors.shift());
    };
    await world.insert({});
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
    expect(world.events("alerts.failed")).toMatchObject([{ reason: "disk on fire" }]);
    await world.ticks(3);
    expect(told(alerts)).toEqual(["dead_letters began"]);
  });

  test("an invalid destination is named in the log, and the others are still told", async () => {
    const world = await createWorld({ settings: { ALERT_CHANNELS: JSON.stringify([OPS, email("nobody")]) } });
    const alerts = listen(world);
    await world.insert({ recurrence: "nonsense" });
    await world.ticks(20);
    expect(world.events("alerts.failed")[0].reason).toMatch(/^ALERT_CHANNELS\[1\]\.to: /);
    expect(told(alerts)).toEqual(["dead_letters began"]);
  });
});
