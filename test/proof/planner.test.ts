// The planner claims nothing, so anything can happen between its read and its write.

import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { tablesHolding } from "../support/database.ts";
import { createWorld, email, HOUR, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";
import { anything, dieAfter, dieBefore, freezeTick, isJournalEntry, loseAnswer, mentions, once } from "./mishaps.ts";

const EVERYWHERE = [slack(), email(), hook()];
const isWrite = (call) => mentions(call, "$.as_read.revision");
const consumer = (world) => world.start((env) => world.worker.queue({ messages: [{ body: {} }] }, env)).done;
const sent = ({ slack, resend, receiver }) => [slack.messages.length, resend.emails.length, receiver.requests.length];
const titles = (world) => world.receiver.events.map(({ body }) => body.data.title);

/** The planner's first write puts a row's sends in line, and its second ends the occurrence. */
function nthWrite(number) {
  let writes = 0;
  return (call) => isWrite(call) && ++writes === number;
}

describe.each([1, 2])("at the planner's write number %i", (number) => {
  const rivalFirst = (world) => (proceed) => consumer(world).then(proceed);

  test.each([
    ["a crash before it", () => dieBefore],
    ["a crash after it", () => dieAfter],
    ["a lost answer", () => loseAnswer],
    ["another run that does all the work first", rivalFirst],
  ])("%s sends, records and tells everything once", async (_, mishap) => {
    const events = [];
    const world = await createWorld({ options: { onOutcome: (event) => void events.push(event) } });
    await world.insert(
      { id: "a", channels: EVERYWHERE },
      { id: "s", recurrence: "every 1h", channels: [email("bob@example.com"), hook("status/410")] },
      { id: "late", expires_after_ms: 1, on_expiry: "discard", next_fire_at: T0 - SECOND },
    );
    once(world, "onD1", nthWrite(number), mishap(world));
    await world.ticks(3);

    expect(sent(world)).toEqual([1, 2, 2]);
    expect(await world.rows()).toMatchObject([
      { id: "s", next_fire_at: T0 + HOUR },
      { parent_id: "s", dead_reason: "partial" },
    ]);
    expect((await world.deliveryLog()).filter(({ outcome }) => outcome === "skipped")).toHaveLength(1);
    expect(events.map(({ notification_id }) => notification_id).sort()).toEqual(["a", "late", "s"]);
    expect(await world.sql("SELECT state FROM duebell_sends")).toEqual([{ state: "failed" }]);
  });

  const replace = `INSERT OR REPLACE INTO notifications (id, title, channels, next_fire_at, created_at)
    VALUES ('a', 'New', '${JSON.stringify([hook()])}', ${T0 + HOUR}, ${T0})`;

  test.each([
    ["a new time", `UPDATE notifications SET title = 'New', next_fire_at = ${T0 + HOUR}`],
    ["a replacement", replace],
  ])("an owner's write just before it is kept: %s", async (_, statement) => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    once(world, "onD1", nthWrite(number), (proceed) => world.sql(statement).then(proceed));
    await world.tick();
    const before = number === 1 ? [] : ["Hello"];
    expect([titles(world), await world.rows()]).toMatchObject([before, [{ next_fire_at: T0 + HOUR }]]);
    await world.tick(T0 + HOUR);
    expect([titles(world), await world.rows()]).toEqual([[...before, "New"], []]);
  });

  test("a planner that wakes after its lease has gone changes nothing", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 1h", channels: EVERYWHERE });
    const zombie = await freezeTick(world, "onD1", nthWrite(number), "before");
    await world.ticks(2);
    const stored = () => Promise.all([world.rows(), world.deliveryLog(), world.sql("SELECT * FROM duebell_sends")]);
    const before = await stored();
    await zombie.wake();
    expect([await stored(), sent(world)]).toEqual([before, [1, 1, 1]]);
  });
});

test("a row that is cancelled between the planner's read and its write gets no send", async () => {
  const world = await createWorld();
  await world.insert({ channels: EVERYWHERE });
  once(world, "onD1", isWrite, (proceed) => world.sql("DELETE FROM notifications").then(proceed));
  await world.ticks(2);
  expect([sent(world), await world.sql("SELECT * FROM duebell_sends")]).toEqual([[0, 0, 0], []]);
});

test("a user who is erased between the planner's read and its write leaves no lane with their address", async () => {
  const world = await createWorld();
  await world.insert({ user_id: "ada", channels: [slack("U0ADA")] });
  once(world, "onD1", isWrite, (proceed) => createClient(world.db).eraseUser("ada").then(proceed));
  await world.tick();
  expect(await tablesHolding(world, /U0ADA/)).toEqual([]);
});

test("a row that is cancelled between the claim and the request is not posted", async () => {
  const world = await createWorld();
  await world.insert({ channels: [slack()] });
  once(world, "onD1", isJournalEntry, (proceed) => world.sql("DELETE FROM notifications").then(proceed));
  await world.ticks(2);
  expect(world.fetches).toEqual([]);
  expect(await world.sql("SELECT * FROM duebell_sends")).toEqual([]);
});

test("the planner does not end a send that has been claimed since it read the row", async () => {
  const world = await createWorld({ settings: { MAX_WAIT: "10m" } });
  world.onFetch = () => status(503);
  await world.insertMany(5, () => ({ backoff: "1m" }));
  await world.tick();
  await world.sql("DELETE FROM notifications WHERE error_count > 0");

  // The planner has decided to give the last row up. Another run then claims it as a probe, which succeeds.
  const [isInFlight, mayAnswer] = [Promise.withResolvers(), Promise.withResolvers()];
  once(world, "onFetch", anything, (proceed) => {
    isInFlight.resolve();
    return mayAnswer.promise.then(proceed);
  });
  let rival;
  let rivalMayWrite = false;
  world.onD1 = async (call, proceed) => {
    if (!isWrite(call) || rivalMayWrite) return proceed();
    // The rival's own planner must not get there first.
    if (rival) return call.statements.map(() => ({ results: [], meta: { rows_read: 0, rows_written: 0 } }));
    rival = consumer(world);
    await isInFlight.promise;
    const results = await proceed();
    rivalMayWrite = true;
    mayAnswer.resolve();
    return results;
  };
  await world.tick(T0 + 20 * MINUTE);
  await world.time.until(rival);
  await world.tick();
  expect([titles(world), await world.rows()]).toEqual([["Hello"], []]);
});

test("a delivered row that is inserted again is not sent again", async () => {
  const world = await createWorld();
  for (const _ of ["first", "again"]) {
    await world.insert({ id: "a", channels: EVERYWHERE });
    await world.tick();
  }
  expect([sent(world), await world.rows()]).toEqual([[1, 1, 1], []]);
});
