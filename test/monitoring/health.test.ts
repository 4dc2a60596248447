import { describe, expect, test } from "vitest";
import { assess } from "../../src/monitoring/health/assess.ts";
import { mentions } from "../proof/mishaps.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, T0 } from "../support/world.ts";
import { failPlanning } from "./helpers.ts";

async function health(world) {
  const response = await world.request("/health");
  const body = await response.json();
  return { ...body, http: response.status, codes: body.reasons.map(({ code }) => code) };
}

describe("health", () => {
  test("goes from unknown to ok to stalled with the cron, whatever is run by hand", async () => {
    const world = await createWorld();
    await world.request("/v1/ticks", { method: "POST" });
    expect(await health(world)).toMatchObject({ status: "unknown", http: 503, codes: ["no_tick"] });

    await world.tick();
    await world.tick(T0);
    expect(await health(world)).toMatchObject({ status: "ok", http: 200, last_tick_at: new Date(T0).toISOString() });

    world.time.jumpTo(T0 + 6 * MINUTE);
    await world.request("/v1/ticks", { method: "POST" });
    expect(await health(world)).toMatchObject({ status: "stalled", http: 503, codes: ["ticks_stopped"] });
    const anonymous = await world.request("/health", { headers: { authorization: "Bearer wrong" } });
    expect(await anonymous.json()).toEqual({ status: "stalled" });
  });

  test("sees rows that are late in a line", async () => {
    const world = await createWorld();
    await world.insertMany(400, () => ({ channels: [slack()], next_fire_at: T0 - 2 * HOUR }));
    await world.tick();
    const { status, reasons, oldest_due_ms } = await health(world);
    expect([status, reasons]).toMatchObject(["degraded", [{ code: "backlog_old" }]]);
    expect(oldest_due_ms).toBeGreaterThanOrEqual(2 * HOUR);
  });

  test("ticks that keep failing are not fresh ticks", async () => {
    const world = await createWorld();
    await world.tick();
    world.onD1 = failPlanning;
    await expect(world.tick()).rejects.toThrow("disk on fire");
    expect(world.events("tick.failed")).toMatchObject([{ level: "error", reason: "disk on fire" }]);
    expect((await health(world)).status).toBe("ok");

    for (let tick = 0; tick < 5; tick++) await world.tick().catch(() => undefined);
    const { status, reasons } = await health(world);
    expect(status).toBe("stalled");
    expect(reasons).toEqual([{ code: "ticks_failing", message: expect.stringContaining("disk on fire") }]);
  });

  test("a long tick is alive while it has its lease, but ticks that die in turn are not", () => {
    const tick = (minute, rest = {}) => ({
      run_id: `r${minute}`,
      minute,
      started_at: T0 + minute * MINUTE,
      outcome: null,
      ...rest,
    });
    const ticks = [9, 8, 7, 6, 5, 4, 3, 2, 1].map((minute) => tick(minute));
    ticks.push(tick(0, { outcome: "completed", finished_at: T0 }));
    const vitals = {
      ticks,
      oldestDue: [],
      progressAt: null,
      totals: { failures_in_a_row: 0 },
      holds: [],
      jobs: [],
      unrecordedJobs: [],
    };
    expect(assess({ ...vitals, runningTick: "r1" }, T0 + 9 * MINUTE)).toEqual([]);
    expect(assess({ ...vitals, runningTick: "r9" }, T0 + 9 * MINUTE)).toMatchObject([{ code: "ticks_failing" }]);
  });

  test("one truncation is no problem, three are, and an old backlog is", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: "2" } });
    await world.insertMany(9, () => ({}));
    await world.tick();
    expect(await health(world)).toMatchObject({ status: "ok", counts: { due: 0, waiting: 7 } });
    await world.ticks(2);
    expect(await health(world)).toMatchObject({ status: "degraded", http: 200, codes: ["backlog_truncated"] });
    await world.tick(T0 + HOUR);
    expect(await health(world)).toMatchObject({ status: "degraded", codes: ["backlog_old", "backlog_truncated"] });
    await world.tick();
    expect((await health(world)).status).toBe("ok");
  });

  test("due work that fresh ticks do not move is stalled, but a new or paused row is not held against them", async () => {
    const world = await createWorld();
    await world.insert({ id: "paused", next_fire_at: T0 - DAY, paused: 1 });
    await world.ticks(17);
    world.time.jumpTo(world.time.now + 1000);
    await world.insert({ id: "stuck", next_fire_at: T0 - DAY, updated_at: world.time.now });
    expect((await health(world)).status).toBe("ok");

    const nothing = { results: [], meta: { rows_read: 0, rows_written: 0 } };
    world.onD1 = (call, proceed) => (mentions(call, "AS has_begun") ? call.statements.map(() => nothing) : proceed());
    await world.ticks(2);
    expect(await health(world)).toMatchObject({ status: "degraded", codes: ["backlog_old"] });
    await world.ticks(14);
    expect(await health(world)).toMatchObject({ status: "stalled", codes: ["work_stuck", "backlog_old"] });
  });

  test("a tick that was played in the future raises no alarm", async () => {
    const world = await createWorld();
    const future = { scheduledTime: T0 + DAY, cron: "* * * * *" };
    await world.time.until(world.start((env) => world.worker.scheduled(future, env)).done);
    await world.insert({});
    expect((await health(world)).status).toBe("ok");
  });

  test("a hold and a failing job degrade it, and are named", async () => {
    const jobs = [
      { name: "report", schedule: "* * * * *", run: () => "failed" },
      { name: "yearly", schedule: "0 0 1 1 *", run() {} },
    ];
    const world = await createWorld({ settings: { RESEND_API_KEY: "" }, options: { jobs } });
    await world.insert({ channels: [email()] });
    await world.tick();
    expect(await health(world)).toMatchObject({
      status: "degraded",
      reasons: [
        { code: "hold", subject: "email" },
        { code: "job_failing", subject: "report" },
      ],
      holds: [{ lane: "email", error_code: "missing_credential", held_since: new Date(T0).toISOString() }],
    });
  });

  test("a job that ticks pass over is overdue, even if it has never started", async () => {
    const world = await createWorld({ options: { jobs: [{ name: "hourly", schedule: "5 * * * *", run() {} }] } });
    await world.tick();
    await world.sql("INSERT INTO duebell_leases VALUES ('job:hourly', 'x', ?, ?, 4)", T0, T0 + DAY);
    await world.tick(T0 + 11 * MINUTE);
    expect((await health(world)).reasons).toMatchObject([
      { code: "job_overdue", message: "The job hourly is 6 minutes overdue, and has never started." },
    ]);
    await world.sql("DELETE FROM duebell_jobs WHERE name = 'hourly'");
    expect((await health(world)).codes).toEqual(["job_overdue"]);
  });

  test("it answers when a setting or D1 is broken", async () => {
    const world = await createWorld();
    await world.tick();
    world.env.TICK_LIMIT = "lots";
    expect(await health(world)).toMatchObject({ status: "stalled", reasons: [{ subject: "TICK_LIMIT" }] });
    world.env.TICK_LIMIT = "";
    for (const broken of [() => Promise.reject(new Error("no such table")), () => new Promise(() => {})]) {
      world.onD1 = broken;
      expect(await health(world)).toMatchObject({ status: "unknown", http: 503, codes: ["database_unreadable"] });
    }
    world.env.NOTIFICATIONS_DB = undefined;
    expect((await health(world)).reasons[0].message).toContain("NOTIFICATIONS_DB");
  });
});

test("events and alerts count in no figure about notifications", async () => {
  const world = await createWorld({ settings: { ALERT_CHANNELS: [hook("alerts")] }, options: { onOutcome() {} } });
  await world.insertMany(30, () => ({ channels: [hook("status/410")] }));
  const own = await world.tick();
  expect(own).toMatchObject({ claimed: 30, delivered: 0, failed: 30, dead_lettered: 30, events_delivered: 30 });
  expect(await world.tick()).toMatchObject({ claimed: 0, delivered: 0, events_delivered: 1 });
  expect(await health(world)).toMatchObject({ status: "degraded", codes: ["sends_failing"] });
  expect(await (await world.request("/metrics")).text()).toContain('duebell_sends_total{outcome="delivered"} 0');
});

test("nor do events that fail, wait or die", async () => {
  const world = await createWorld({ settings: { OUTCOME_WEBHOOK_URL: hook("status/410").url } });
  await world.insertMany(6, () => ({}));
  expect(await world.tick()).toMatchObject({ delivered: 6, failed: 0, dead_lettered: 0 });
  expect(await health(world)).toMatchObject({ status: "ok", counts: { dead_letters: 0 } });
  world.env.OUTCOME_WEBHOOK_URL = "not a URL";
  await world.insertMany(6, () => ({}));
  expect(await world.tick()).toMatchObject({ delivered: 6, deferred: 0, waiting: 0, oldest_waiting_ms: 0 });
  expect(await health(world)).toMatchObject({ oldest_due_ms: 0, counts: { due: 0, waiting: 0 } });
});

test("an anonymous look reads under a hundred rows among 1,500 held lanes", async () => {
  const world = await createWorld();
  await world.insertMany(1500, (index) => ({ channels: [{ ...hook(), secret: `NONE${index}` }] }));
  await world.ticks(2);
  expect(await world.holds()).toHaveLength(1500);
  let rowsRead = 0;
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    for (const { meta } of results) rowsRead += meta.rows_read;
    return results;
  };
  const response = await world.request("/health", { headers: { authorization: "" } });
  expect(await response.json()).toEqual({ status: "degraded" });
  expect(rowsRead).toBeLessThan(100);
});
