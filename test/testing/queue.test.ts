import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { slackBoard } from "duebell/slack";
import { createTestQueue } from "duebell/testing";
import { afterEach, expect, test, vi } from "vitest";
import { MIGRATIONS } from "../../src/testing/migrations.ts";
import { DAY, email, HOUR, hook, MINUTE, slack } from "../support/world.ts";

const db = env.NOTIFICATIONS_DB;
const client = createClient(db);
const note = (more) => ({ title: "Hello", channels: [email()], ...more });
const ticksOf = (queue) => queue.logs.filter(({ event }) => event === "tick.completed").length;
const deadLetters = async () => (await db.prepare("SELECT reason, error_code FROM dead_letters").all()).results;

afterEach(() => vi.useRealTimers());

test("it refuses a database that has rows, and otherwise applies the migrations that are missing", async () => {
  expect(MIGRATIONS.join("")).toBe(env.MIGRATION_TEXT);
  const kept = env.MIGRATED_DB;
  const start = () => createTestQueue(createWorker(), { NOTIFICATIONS_DB: kept });
  const everything = async () => (await kept.prepare("SELECT name, sql FROM sqlite_master").all()).results;
  await applyD1Migrations(kept, env.MIGRATIONS.slice(0, 4));
  const before = await everything();
  for (const [table, insert] of [
    ["notifications", `(title, channels) VALUES ('Real', '${JSON.stringify([email()])}')`],
    ["duebell_suppressions", "(address) VALUES ('ada@example.com')"],
  ]) {
    await kept.prepare(`INSERT INTO ${table} ${insert}`).run();
    for (const _ of [1, 2]) await expect(start()).rejects.toThrow(`already has rows in ${table}`);
    expect(await kept.prepare(`SELECT count(*) AS n FROM ${table}`).first("n")).toBe(1);
    await kept.batch([table, "duebell_deliveries"].map((name) => kept.prepare(`DELETE FROM ${name}`)));
  }
  expect(await everything()).toEqual(before);

  const queue = await start();
  await createClient(kept).schedule(note());
  await queue.advance("1m");
  expect(queue.emails).toHaveLength(1);

  // An hour later the database may be in real use: it has the real time, and its rows are left alone.
  await kept.prepare("UPDATE duebell_test_clock SET now = 0, used_at = used_at - 3600").run();
  expect(await kept.prepare("SELECT now FROM duebell_clock").first("now")).toBeCloseTo(Date.now(), -5);
  await expect(start()).rejects.toThrow("already has rows in");
});

test("an invocation may make as many D1 calls as its plan allows, and no more", async () => {
  const queue = await createTestQueue(createWorker(), env, { settings: { PLAN: "free" } });
  const ask = (times) =>
    queue.run(async ({ NOTIFICATIONS_DB }) => {
      for (let call = 0; call < times; call++) await NOTIFICATIONS_DB.prepare("SELECT 1").first();
    });
  await ask(50);
  await expect(ask(51)).rejects.toThrow("Too many API requests");
});

test("a new test queue starts empty and at its own time, which may be in the past", async () => {
  const first = await createTestQueue(createWorker(), env);
  await client.schedule(note({ recurrence: "every 1d" }));
  await first.advance("3d");
  const second = await createTestQueue(createWorker(), env, { now: "2020-02-29T12:00:00Z" });
  expect(await client.schedule(note({ next_fire_at: second.now + HOUR }))).toMatchObject({ state: "scheduled" });
  await second.advance("1d");
  expect(second.emails).toMatchObject([{ at: Date.parse("2020-02-29T13:00:00Z") }]);
});

test("a row with no time is due now, by SQL and by the client, and is still not sent twice", async () => {
  const queue = await createTestQueue(createWorker(), env);
  await queue.advance("30d");
  for (const _ of [1, 2]) {
    await db
      .prepare("INSERT INTO notifications (id, title, channels, expires_after_ms) VALUES ('sql', 'Hello', ?, 5000)")
      .bind(JSON.stringify([slack("#ops")]))
      .run();
    expect((await client.schedule(note({ id: "client", expires_after_ms: 5000 }))).next_fire_at).toEqual(
      new Date(queue.now),
    );
    await queue.advance("1m");
  }
  expect([queue.emails.length, await deadLetters()]).toEqual([1, []]);
  expect(queue.slackMessages).toMatchObject([{ channel: "#ops", text: "Hello" }]);
  expect(queue.logs.filter(({ event }) => event === "delivery.deduplicated")).toMatchObject([
    { notification_id: "sql" },
  ]);
});

test("a minute may have a second tick, and between minutes a row waits for the next", async () => {
  const queue = await createTestQueue(createWorker(), env);
  for (const [step, sent] of [
    [0, 1],
    ["30s", 2],
    ["29s", 2],
    ["1s", 4],
  ]) {
    await client.schedule(note());
    await queue.advance(step);
    expect(queue.emails).toHaveLength(sent);
  }
});

test("it plays only the ticks that have work, with paced lanes and timeouts", async () => {
  const queue = await createTestQueue(createWorker(), env, { now: "2027-01-04T00:30:00Z" });
  await client.scheduleMany([
    ...Array(70).fill(note({ channels: [slack()] })),
    note({ channels: [hook()], next_fire_at: queue.now + HOUR }),
  ]);
  queue.fail("webhook", { timeout: true });
  await queue.advance("23h");
  expect([queue.slackMessages.length, await deadLetters(), ticksOf(queue)]).toEqual([
    70,
    [{ reason: "exhausted", error_code: "timeout" }],
    6,
  ]);
  expect(queue.slackMessages[69].at - queue.slackMessages[0].at).toBeGreaterThan(MINUTE);
});

test.each([
  ["slack", { error: "channel_not_found" }, "channel_not_found"],
  ["email", { error: "validation_error" }, "validation_error"],
  ["webhook", { status: 410 }, "http_410"],
])("%s can fail with %j", async (provider, failure, error_code) => {
  const queue = await createTestQueue(createWorker(), env);
  queue.fail(provider, failure);
  await client.schedule(note({ channels: [email(), slack(), hook()] }));
  await queue.advance("1m");
  expect(await deadLetters()).toEqual([{ reason: "partial", error_code }]);
  expect(queue.emails.length + queue.slackMessages.length + queue.webhooks.length).toBe(2);
});

test("a quota holds mail until midnight, and a Retry-After is kept", async () => {
  const queue = await createTestQueue(createWorker(), env, { now: "2027-01-04T09:00:00Z" });
  queue.fail("email", { error: "daily_quota_exceeded", times: 1 });
  queue.fail("slack", { status: 429, retryAfter: 600, times: 1 });
  await client.schedule(note({ channels: [email(), slack()] }));
  await queue.advance("1d");
  expect([queue.slackMessages[0].at, queue.emails[0].at]).toEqual(
    ["2027-01-04T09:10Z", "2027-01-05T00:00Z"].map(Date.parse),
  );
});

test("it works under a test runner's fake timers, and puts the globals back", async () => {
  vi.useFakeTimers({ now: Date.parse("2031-05-05T05:05:05Z") });
  const before = [Date, setTimeout, fetch, console];
  const queue = await createTestQueue(createWorker(), env);
  await client.scheduleMany(Array(3).fill(note({ channels: [slack()] })));
  await queue.advance("1m");
  expect([queue.slackMessages.length, queue.now]).toEqual([3, Date.parse("2031-05-05T05:07:00Z")]);
  expect([Date, setTimeout, fetch, console]).toEqual(before);
  expect(await queue.run(() => new Date())).toEqual(new Date(queue.now));
});

test("jobs run at their times, with the test queue's clock and network", async () => {
  const run = async ({ client }) => {
    await fetch("https://api.example.com/report");
    await client.schedule(note({ title: new Date().toISOString() }));
  };
  const board = slackBoard({
    name: "board",
    channel: "C1",
    schedule: "0 * * * *",
    load: async () => ({ title: `At ${new Date().getUTCHours()}`, columns: ["a"], rows: [] }),
  });
  const worker = createWorker({ jobs: [{ name: "report", schedule: "0 9 * * *", run }, board] });
  const queue = await createTestQueue(worker, env, { now: "2027-01-04T08:30:00Z" });
  await queue.advance("2h");
  expect(queue.emails).toMatchObject([{ subject: "2027-01-04T09:00:00.000Z" }]);
  expect([queue.requests, queue.slackMessages]).toMatchObject([
    [{ url: "https://api.example.com/report" }],
    [{ text: expect.stringContaining("At 10") }],
  ]);
});

test("a hook that waits for something real is not timed out, and one that never ends is", async () => {
  const prepare = async ({ id }) =>
    id === "stuck" ? new Promise(() => {}) : scheduler.wait(20).then(() => ({ title: "Fresh" }));
  const queue = await createTestQueue(createWorker({ prepare }), env);
  await client.scheduleMany([note({ id: "slow" }), note({ id: "stuck", channels: [hook()], backoff: "1m" })]);
  await queue.advance("5m");
  expect([queue.emails, await deadLetters()]).toMatchObject([
    [{ subject: "Fresh" }],
    [{ error_code: "prepare_failed" }],
  ]);
});

test("the app's own AbortSignal.timeout goes by the queue's clock", async () => {
  const { timeout } = AbortSignal;
  const queue = await createTestQueue(createWorker(), env);
  queue.fail("other", { timeout: true });
  const ended = await queue.run(() =>
    fetch("https://api.example.com", { signal: AbortSignal.timeout(HOUR) }).catch(({ name }) => [name, Date.now()]),
  );
  expect(ended).toEqual(["TimeoutError", queue.now + HOUR]);
  expect(AbortSignal.timeout).toBe(timeout);
});

test("a handler that tests for its own spelling of the cron can be given it", async () => {
  const worker = createWorker();
  const own = { scheduled: (event, env) => event.cron === "*/1 * * * *" && worker.scheduled(event, env) };
  const queue = await createTestQueue(own, env, { cron: "*/1 * * * *" });
  await client.schedule(note());
  await queue.advance("1m");
  expect(queue.emails).toHaveLength(1);
});

test("real credentials and addresses in env are not used, and named secrets are made up", async () => {
  const real = {
    RESEND_API_KEY: "re_real",
    RESEND_BASE_URL: "https://proxy.example.com",
    HEARTBEAT_URL: "https://ping.example.com",
  };
  const queue = await createTestQueue(createWorker(), { ...env, ...real });
  const named = [
    { type: "slack", webhook: "OPS" },
    { ...slack(), token: "ACME" },
    { ...hook(), secret: "ACME" },
  ];
  await client.schedule(note({ channels: [email(), ...named] }));
  await queue.advance("1m");
  expect([queue.emails, queue.slackMessages, queue.webhooks, queue.requests].map(({ length }) => length)).toEqual([
    1, 2, 1, 0,
  ]);
});

test("a dead letter raises its alert, and skipped minutes raise none", async () => {
  const queue = await createTestQueue(createWorker(), env, { settings: { ALERT_CHANNELS: [slack()] } });
  await queue.advance("2d");
  queue.fail("webhook", { status: 410 });
  await client.schedule(note({ channels: [hook()] }));
  await queue.advance("5m");
  expect(queue.slackMessages).toMatchObject([{ text: expect.stringContaining("dead letter") }]);
});

test("mistakes are named", async () => {
  await expect(createTestQueue({}, env)).rejects.toThrow("worker: has no scheduled handler");
  await expect(createTestQueue(createWorker(), {})).rejects.toThrow("NOTIFICATIONS_DB: bind");
  const queue = await createTestQueue({ scheduled() {} }, env);
  await expect(queue.advance("1m")).rejects.toThrow("worker: ran no tick");
  await expect(queue.advance("soon")).rejects.toThrow("duration: ");
  await expect(queue.advance(queue.now + DAY)).rejects.toThrow("duration: must be a length of time");
  await expect(queue.bounce("ada@example.com")).rejects.toThrow("none has been sent to ada@example.com");
  await expect(queue.run(() => queue.advance(0))).rejects.toThrow("still running");
  expect(() => queue.fail("mail")).toThrow("provider: must be one of");
});

test("with cronSecond, ticks start at that second, which a short expiry may not live to see", async () => {
  const queue = await createTestQueue(createWorker(), env, { cronSecond: 44 });
  const start = queue.now;
  await client.scheduleMany([note({ title: "Lasts" }), note({ title: "Brief", expires_after_ms: 30_000 })]);
  queue.fail("email", { status: 500, times: 1 });
  await queue.advance("43s");
  expect(ticksOf(queue)).toBe(0);
  await queue.advance("5m");
  expect(queue.emails).toMatchObject([{ subject: "Lasts" }]);
  expect(Math.floor((queue.emails[0].at - start) / 1000)).toBe(104);
  expect(await deadLetters()).toMatchObject([{ reason: "expired" }]);
  await expect(createTestQueue(createWorker(), env, { cronSecond: 60 })).rejects.toThrow("cronSecond: ");
});

test("items keep their order under a test queue's clock too", async () => {
  const queue = await createTestQueue(createWorker(), env);
  const item = (id) => ({ id, title: id, digest: "k", channels: [{ type: "email", to: "ada@example.com" }] });
  await createClient(env.NOTIFICATIONS_DB).scheduleMany([..."fbe"].map(item));
  await createClient(env.NOTIFICATIONS_DB).scheduleMany([..."adc"].map(item));
  await queue.advance("1m");
  expect(queue.emails[0].text.replaceAll("\n", "")).toBe("fbeadc");
});
