import { expect, test } from "vitest";
import { createWorld, DAY, hook, MINUTE, status, T0 } from "../support/world.ts";

const count = async (world, table) => (await world.sql(`SELECT count(*) AS n FROM ${table}`))[0].n;
const numbers = (n) =>
  `(WITH RECURSIVE s (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < ${n}) SELECT i FROM s)`;

const addRecords = (world, n, at) =>
  world.sql(`INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, outcome, attempted_at)
    SELECT 'n' || i, ${at}, 'd', 'delivered', 'delivered', ${at} FROM ${numbers(n)}`);
const addLanes = (world, prefix, n, at) =>
  world.sql(`INSERT INTO duebell_lanes (lane, tried_at) SELECT '${prefix}' || i, ${at} FROM ${numbers(n)}`);
const addRequests = (world, prefix, n, at) =>
  world.sql(`INSERT INTO duebell_open_requests (key, idempotency_key, tries, expires_at, members, memo)
    SELECT '${prefix}' || i, '', 1, ${at}, '{}', '' FROM ${numbers(n)}`);

test("one tick 31 days later leaves only dead letters, totals and its own row", async () => {
  const world = await createWorld();
  world.onFetch = (request, proceed) => (request.url.endsWith("gone") ? status(410) : proceed());
  await world.insert({ id: "sent" }, { id: "dead", channels: [hook("gone")] });
  await addRequests(world, "r", 1, T0);
  await world.sql("INSERT INTO duebell_job_state VALUES ('j', 'brief', ?, '1'), ('j', 'kept', NULL, '1')", T0 + DAY);
  await world.tick();
  await world.tick(T0 + 6 * DAY);
  expect([await count(world, "duebell_ticks"), await count(world, "duebell_open_requests")]).toEqual([2, 1]);
  await world.tick(T0 + 29 * DAY);
  expect([await count(world, "delivery_log"), await count(world, "duebell_lanes")]).toEqual([2, 2]);

  await world.tick(T0 + 37 * DAY);
  for (const table of ["delivery_log", "duebell_activity", "duebell_lanes", "duebell_open_requests"]) {
    expect(await count(world, table), table).toBe(0);
  }
  expect(await world.sql("SELECT minute FROM duebell_ticks")).toEqual([{ minute: T0 + 37 * DAY }]);
  expect(await world.sql("SELECT key FROM duebell_job_state")).toEqual([{ key: "kept" }]);
  expect(await world.deadLetters()).toMatchObject([{ id: "dead" }]);
  expect(await count(world, "duebell_totals")).toBe(1);
});

test("50,000 records go in one tick, and the rest in the next", async () => {
  const world = await createWorld();
  await addRecords(world, 52_500, T0 - 31 * DAY);
  await world.tick();
  expect(await count(world, "delivery_log")).toBe(2500);
  await world.tick();
  expect(await count(world, "delivery_log")).toBe(0);
});

test("an idle tick reads about 100 rows when pruning is due, and makes no call for jobs when it is not", async () => {
  const world = await createWorld();
  await addRecords(world, 5000, T0);
  await addLanes(world, "l", 5000, T0);
  await addRequests(world, "r", 5000, T0);
  await world.sql(`INSERT INTO duebell_job_state SELECT 'j', i, ${T0 + DAY}, '1' FROM ${numbers(5000)}`);
  await world.sql(`INSERT INTO duebell_ticks (minute, run_id, cron, started_at)
    SELECT ${T0} - i * ${MINUTE}, 'r', '', 0 FROM ${numbers(5000)}`);
  const pruning = await world.tick();
  const quiet = await world.tick();
  expect(pruning.rows_read).toBeLessThan(103);
  expect(quiet.d1_queries).toBe(4);
});

test("stale lanes and requests are found behind fresh ones", async () => {
  const world = await createWorld();
  for (const add of [addLanes, addRequests]) {
    await add(world, "a", 6, T0);
    await add(world, "b", 2500, T0 - 31 * DAY);
  }
  for (const minutes of [0, 5, 10]) await world.tick(T0 + minutes * MINUTE);
  expect([await count(world, "duebell_lanes"), await count(world, "duebell_open_requests")]).toEqual([6, 6]);
});

test("a tick on the Free plan that prunes still makes 20 sends within 50 calls", async () => {
  const world = await createWorld({ settings: { PLAN: "free", HEARTBEAT_URL: "https://ping.example.com/x" } });
  await addRecords(world, 5000, T0 - 31 * DAY);
  await world.insertMany(100, (index) => ({ id: `due${index}` }));
  const summary = await world.tick(T0 + 47 * MINUTE);
  expect(summary.delivered).toBeGreaterThanOrEqual(20);
  expect(summary.d1_queries + world.fetches.length).toBeLessThanOrEqual(50);
  expect(await count(world, "delivery_log")).toBe(3000 + summary.delivered);
});

test("pruning that fails does not fail the tick", async () => {
  const world = await createWorld();
  world.onD1 = ({ statements }, proceed) =>
    statements.some(({ sql }) => sql.includes("DELETE FROM duebell_ticks"))
      ? Promise.reject(new Error("no"))
      : proceed();
  await world.insert({});
  expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
  expect(world.events("job.failed")).toMatchObject([{ job: "duebell.prune", reason: "no" }]);
});
