import { describe, expect, test } from "vitest";
import { assess } from "../../src/monitoring/health/assess.ts";
import { createWorld, DAY, email, HOUR, hang, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { bury, cost } from "./dead-rows.ts";

const OPS = hook("alerts", "ops.example.com");
const ALERTING = { ALERT_CHANNELS: JSON.stringify([OPS]) };

async function health(world) {
  const response = await world.request("/health");
  const body = await response.json();
  return { ...body, http: response.status, codes: body.reasons.map(({ code }) => code) };
}

/** Collects the alerts that reach `OPS`, and lets `answer` stand in for every other host. */
function listen(world, answer = () => undefined) {
  const alerts = [];
  world.onFetch = async (request, proceed) => {
    if (request.url !== OPS.url) return answer(request) ?? proceed();
    const { title, body, data } = (await request.json()).data;
    alerts.push({
      title,
      body,
      what: `${data.topic} ${data.change}`,
      minute: Math.floor((world.time.now - T0) / MINUTE),
    });
    return status(204);
  };
  return alerts;
}

const told = (alerts) => alerts.map(({ what }) => what);
const failClaims = ({ statements }, proceed) =>
  statements.some(({ sql }) => sql.includes("AS interrupted")) ? Promise.reject(new Error("disk on fire")) : proceed();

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
    world.onD1 = failClaims;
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
      oldestInLine: [],
      progressAt: null,
      latestSends: [],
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
    expect(await health(world)).toMatchObject({ status: "ok", counts: { due: 7 } });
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

    await world.sql("INSERT INTO duebell_leases VALUES ('drain:x', 'x', ?, ?)", T0, T0 + DAY);
    await world.sql("UPDATE notifications SET claim_token = 'x.0', claimed_by = 'x' WHERE id = 'stuck'");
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
    await world.sql("INSERT INTO duebell_leases VALUES ('job:hourly', 'x', ?, ?)", T0, T0 + DAY);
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

describe("metrics", () => {
  test("count what happened, in Prometheus' format", async () => {
    const world = await createWorld({ options: { jobs: [{ name: "sync", schedule: "* * * * *", run() {} }] } });
    listen(world, ({ url }) => (url.endsWith("gone") ? status(410) : undefined));
    await world.insert({ next_fire_at: T0 - 1500 }, { channels: [hook("gone")] });
    await world.tick();

    const response = await world.request("/metrics");
    const lines = (await response.text()).trimEnd().split("\n");
    expect(response.headers.get("content-type")).toContain("text/plain; version=0.0.4");
    for (const line of lines)
      expect(line).toMatch(/^(# (HELP|TYPE) duebell_\w+ .+|duebell_\w+(\{\w+="[^"]+"\})? [\d.]+)$/);
    expect(lines).toEqual(
      expect.arrayContaining([
        'duebell_health{status="ok"} 1',
        'duebell_health{status="stalled"} 0',
        'duebell_sends_total{outcome="delivered"} 1',
        'duebell_sends_total{outcome="failed"} 1',
        "duebell_dead_letters 1",
        "duebell_lateness_seconds_total 1.5",
        'duebell_job_healthy{name="sync"} 1',
      ]),
    );
  });

  test("they and health write nothing, and read no more as the tables grow", async () => {
    const world = await createWorld();
    await world.ticks(20);
    const costs = [];
    for (const count of [1500, 6000]) {
      await bury(world, count, { prefix: `d${count}-` });
      await world.insertMany(count, () => ({}));
      const lanes = JSON.stringify(Array.from({ length: count }, (_, index) => `webhook:h${count}-${index}`));
      await world.sql("INSERT INTO duebell_lanes (lane, held_since) SELECT value, 1 FROM json_each(?)", lanes);
      for (const path of ["/metrics", "/health"]) costs.push(await cost(world, () => world.request(path)));
    }
    const reads = costs.map(({ read }) => read);
    expect(reads.slice(2)).toEqual(reads.slice(0, 2));
    expect(Math.max(...reads)).toBeLessThan(3200);
    expect(costs.map(({ written }) => written)).toEqual([0, 0, 0, 0]);
    expect((await costs[3].result.json()).counts).toEqual({ due: 1000, waiting: 0, dead_letters: 1000, holds: 1000 });
  });
});

describe("the heartbeat", () => {
  const HEARTBEAT_URL = "https://ping.example.com/abc";
  const pings = (world) =>
    world.fetches.filter(({ url }) => url.includes("ping.")).map(({ url }) => new URL(url).pathname);

  test("marks a scheduled tick's start and its outcome, and no other tick's", async () => {
    const world = await createWorld({ settings: { HEARTBEAT_URL } });
    world.onFetch = () => status(200);
    await world.tick();
    await world.tick(T0);
    await world.request("/v1/ticks", { method: "POST" });
    world.onD1 = failClaims;
    await expect(world.tick()).rejects.toThrow();
    expect(pings(world)).toEqual(["/abc/start", "/abc", "/abc/start", "/abc/fail"]);
  });

  test("that hangs neither holds up a send nor fails the tick", async () => {
    const world = await createWorld({ settings: { HEARTBEAT_URL } });
    listen(world, (request) => (request.url.includes("ping.") ? hang(request) : undefined));
    await world.insert({});
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
    expect(await world.deliveryLog()).toMatchObject([{ attempted_at: T0 }]);
    expect(world.events("heartbeat.failed")).toMatchObject([{ signal: "start" }, { signal: "success" }]);
  });
});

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
      world.sql("REPLACE INTO duebell_lanes (lane, held_since, tried_at) VALUES (?, ?, ?)", lane, since, T0 + DAY);
    for (let minute = 0; minute < 30; minute++) {
      await hold("email", minute % 2 ? null : world.time.now);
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
      if (!statements[0].sql.includes("'high', 'retry'") || errors.length === 0) return proceed();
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
