// "Why has this not been sent?", as SQL, the API, the CLI, health and the log answer it.

import { describe, expect, test } from "vitest";
import { signIn } from "../console/visitor.ts";
import { createWorld, DAY, email, HOUR, hang, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";
import { call, cli } from "./callers.ts";
import { bury, cost } from "./dead-rows.ts";

const NO_KEY = { settings: { RESEND_API_KEY: undefined } };
const HOST = "webhook:hooks.example.com";
const statusOf = async (world, id) => (await world.sql("SELECT * FROM duebell_status WHERE id = ?", id))[0];
const cancellations = (world) =>
  world.sql(
    "SELECT notification_id, tag, user_id, error_code FROM delivery_log WHERE outcome = 'cancelled' ORDER BY 1",
  );

describe("duebell_status", () => {
  test.each([
    [{ next_fire_at: T0 + DAY }, ["scheduled", null, null, T0 + DAY, T0 + DAY]],
    [{ paused: 1 }, ["paused", null, null, T0, null]],
    [{ channels: [email()] }, ["held", "email", "missing_credential", T0, null]],
    [{ channels: [slack(), email()] }, ["held", "email", "missing_credential", T0, null]],
    [{ channels: [hook("status/500")] }, ["retrying", HOST, "http_500", T0, T0 + MINUTE]],
    [{ send_window: "12:00-13:00" }, ["outside_window", null, null, T0, T0 + 3 * HOUR]],
    [{ channels: [hook("status/410")] }, ["dead", HOST, "http_410", T0, null]],
  ])("after a tick, %j is %j, in the API too", async (row, expected) => {
    const world = await createWorld(NO_KEY);
    await world.insert({ id: "a", ...row });
    await world.tick();
    const { state, lane, error_code, due_at, next_attempt_at } = await statusOf(world, "a");
    expect([state, lane, error_code, due_at, next_attempt_at]).toEqual(expected);
    expect((await call(world, "/v1/notifications/a")).state).toBe(state);
  });

  test("a row is due, then sending or queued", async () => {
    const world = await createWorld();
    await world.tick(T0 - MINUTE);
    await world.insert({ id: "hung" });
    await world.insertMany(200, (index) => ({ id: `s${index}`, channels: [slack()], next_fire_at: T0 - 200 + index }));
    await world.setSqlClock();
    expect((await statusOf(world, "hung")).state).toBe("due");
    world.onFetch = (request, proceed) => (request.url.includes("hooks") ? hang(request) : proceed());
    const tick = world.startTick(T0 + MINUTE);
    await world.time.until(world.time.sleep(3 * SECOND));
    expect((await statusOf(world, "hung")).state).toBe("sending");
    await world.time.until(tick.done);
    expect(await statusOf(world, "s199")).toMatchObject({
      state: "queued",
      lane: "slack:C0123",
      next_attempt_at: null,
    });
  });
});

describe("waiting rows", () => {
  test("400 for Slack that are two hours late degrade health, and show in metrics, alerts and the log", async () => {
    const world = await createWorld({ settings: { ALERT_CHANNELS: JSON.stringify([hook("alerts")]) } });
    await world.insertMany(400, () => ({ channels: [slack()], next_fire_at: T0 - 2 * HOUR }));
    const line = await world.tick();
    expect(line.waiting).toBe(400 - line.delivered);
    expect(line.oldest_waiting_ms).toBeGreaterThan(2 * HOUR);
    const health = await call(world, "/health");
    expect(health).toMatchObject({
      status: "degraded",
      reasons: [{ code: "backlog_old" }],
      counts: { waiting: line.waiting },
    });
    expect(health.oldest_due_ms).toBeGreaterThan(2 * HOUR);
    expect(await (await world.request("/metrics")).text()).toContain(`duebell_waiting_notifications ${line.waiting}`);
    await world.ticks(3);
    expect(world.receiver.events.map(({ body }) => body.data.data)).toEqual([{ topic: "backlog", change: "began" }]);
  });

  test("are listed by the CLI, by lane and in pages", async () => {
    const world = await createWorld(NO_KEY);
    await world.insertMany(30, (index) => ({ id: `e${index}`, channels: [email()], next_fire_at: T0 - 30 + index }));
    await world.tick();
    const { out } = await cli(world, ["waiting"]);
    expect(out).toMatch(/email +held +30 .*missing_credential/);
    const cursor = /--cursor (\S+)/.exec(out)[1];
    expect((await cli(world, ["waiting"], { cursor })).out.match(/^e\d+/gm)).toEqual([
      "e25",
      "e26",
      "e27",
      "e28",
      "e29",
    ]);
    expect((await cli(world, ["waiting"], { lane: "slack" })).out).toBe("Nothing waits on slack.");
  });

  test("cost health, metrics, the overview and a page of them the same at 1,000 and at 20,000", async () => {
    const world = await createWorld(NO_KEY);
    const visitor = await signIn(world);
    const reads = [];
    for (const rows of [1000, 19_000]) {
      await world.insertMany(rows, () => ({ channels: [email()] }));
      await world.tick();
      const paths = ["/health", "/metrics", "/v1/waiting", "/v1/waiting?lane=email"];
      const looks = [...paths.map((path) => () => world.request(path)), () => visitor.open("/console")];
      const costs = [];
      for (const look of looks) costs.push((await cost(world, look)).read);
      reads.push(costs);
    }
    for (const [index, read] of reads[1].entries()) expect(read).toBeLessThan(reads[0][index] + 20);
  });
});

test("a queue whose every send fails is degraded and alerts, until one succeeds", async () => {
  const world = await createWorld({ settings: { ALERT_CHANNELS: JSON.stringify([slack()]) } });
  world.onFetch = (request, proceed) => (request.url.includes("hooks") ? status(404) : proceed());
  await world.insertMany(6, () => ({}));
  await world.ticks(5);
  expect(await call(world, "/health")).toMatchObject({ status: "degraded", reasons: [{ code: "sends_failing" }] });
  expect(world.slack.messages.map(({ text }) => text).join()).toContain("http_404");
  world.onFetch = (_, proceed) => proceed();
  await world.ticks(2);
  expect((await call(world, "/health")).status).toBe("ok");
});

test("an unrelated hold, many cancellations or a slow pace do not hide that every send fails", async () => {
  const world = await createWorld(NO_KEY);
  await world.insert(
    { recurrence: "every 10m", channels: [hook("status/410")] },
    { recurrence: null, channels: [email()] },
  );
  await world.insertMany(150, () => ({ tag: "later", next_fire_at: T0 + DAY }));
  for (let sends = 0; sends < 5; sends++) await world.tick(T0 + sends * 10 * MINUTE);
  await world.sql("DELETE FROM notifications WHERE tag = 'later'");
  expect((await call(world, "/health")).reasons).toMatchObject([{ code: "sends_failing" }, { code: "hold" }]);
});

describe("records", () => {
  test.each([
    [true, 1],
    [false, 0],
  ])("a partly delivered row whose retry is in flight: deleted %s, %i cancelled", async (deleted, count) => {
    const world = await createWorld();
    world.onFetch = (request, proceed) => (request.url.includes("hooks") ? status(404) : proceed());
    await world.insert({ on_partial: "retry", channels: [slack(), hook()] });
    await world.tick();
    world.onFetch = (_, proceed) =>
      deleted ? world.sql("DELETE FROM notifications").then(() => status(404)) : proceed();
    await world.tick();
    expect([await world.rows(), await cancellations(world)]).toMatchObject([[], { length: count }]);
  });

  const labels = { tag: "trip", user_id: "ada" };

  test("a cancelled row and a discarded dead letter leave one, and what the queue finishes leaves none", async () => {
    const world = await createWorld({
      options: { prepare: ({ id }) => (id === "skipped" ? { skip: true } : undefined) },
    });
    await world.insert(
      { id: "cancelled", ...labels, next_fire_at: T0 + DAY },
      { id: "discarded", ...labels, channels: [{ type: "pigeon" }] },
      { id: "sent", ...labels },
      { id: "skipped", ...labels },
    );
    await world.insert(
      { id: "ran-out", recurrence: "every 1h", ends_at: T0 + 1 },
      { id: "late", recurrence: null, ends_at: T0 - 1 },
    );
    await world.tick();
    await world.sql("DELETE FROM notifications");
    expect(await cancellations(world)).toEqual([
      { notification_id: "cancelled", ...labels, error_code: "deleted" },
      { notification_id: "discarded", ...labels, error_code: "discarded" },
    ]);
    expect(await cli(world, ["show", "cancelled"])).toMatchObject({ code: 0, out: expect.stringContaining("deleted") });
  });

  test("show --user-id lists a user's rows and then their records, across pages", async () => {
    const world = await createWorld();
    await world.insertMany(8, (index) => ({ ...labels, next_fire_at: T0 + (index % 2) * DAY }));
    await world.insert({ id: "other", user_id: "bob" });
    await world.tick();
    const ids = [];
    for (let flags = { "user-id": "ada", limit: "3" }; flags.cursor !== null; ) {
      const { out } = await cli(world, ["show"], flags);
      ids.push(...out.match(/\bn\d\b/g));
      flags = { ...flags, cursor: /--cursor (\S+)/.exec(out)?.[1] ?? null };
    }
    expect(ids.sort()).toEqual(["n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"]);
    expect((await cli(world, ["show"], { "user-id": "nobody" })).code).toBe(1);
  });

  test.each([
    [undefined, 3],
    [2, 1],
  ])("with DEAD_LETTER_RETENTION_DAYS=%s, %i dead letters stay, and the rest are on record", async (days, left) => {
    const world = await createWorld({ settings: { DEAD_LETTER_RETENTION_DAYS: days } });
    await bury(world, 2, { deadAt: T0 - 3 * DAY, tag: "old" });
    await bury(world, 1, { prefix: "recent" });
    await world.tick();
    await world.tick(T0 + DAY);
    expect(await world.deadLetters()).toHaveLength(left);
    expect(await cancellations(world)).toMatchObject(Array(3 - left).fill({ tag: "old", error_code: "pruned" }));
  });
});

describe("in bulk", () => {
  test("a dry run counts the expired, and skip_expired leaves them", async () => {
    const world = await createWorld();
    await bury(world, 3, { deadAt: T0 - 2 * DAY });
    await world.sql("UPDATE notifications SET expires_after_ms = ? WHERE id = 'd1'", 10 * MINUTE);
    expect((await cli(world, ["replay"], { all: true, "dry-run": true })).out).toMatch(
      /3 dead letters.\n1 past their expiry/,
    );
    await cli(world, ["replay"], { all: true, "skip-expired": true });
    expect(await world.deadLetters()).toMatchObject([{ id: "d1" }]);
  });

  test.each([
    ["replay", { tag: "t" }],
    ["discard", { tag: "t" }],
    ["replay", { "error-code": "timeout" }],
    ["discard", { all: true }],
  ])("%s %j reads as much for each row at 6,000 as at 1,500", async (verb, flags) => {
    const perRow = [];
    for (const count of [1500, 6000]) {
      const world = await createWorld();
      await bury(world, count, { tag: "t" });
      perRow.push((await cost(world, () => cli(world, [verb], flags))).read / count);
      expect(await world.deadLetters()).toEqual([]);
    }
    expect(perRow[1]).toBeLessThan(perRow[0] + 0.5);
  });
});

test.each([
  ["its retry, although it will expire first", { expires_after_ms: 10 * MINUTE }, 30],
  ["a fallback that comes before its retry", { channels: [hook("status/400"), { ...hook(), fallback: "5m" }] }, 5],
])("the next attempt of a row in backoff is %s", async (_, columns, minutes) => {
  const world = await createWorld();
  await world.insert({ id: "a", backoff: "30m", channels: [hook("status/400")], ...columns });
  await world.tick();
  expect(await world.stateOf("a")).toMatchObject({ state: "retrying", next_attempt_at: T0 + minutes * MINUTE });
});
