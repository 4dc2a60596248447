import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { createClient, createDrizzleStatements, createStatements, InvalidInput } from "duebell/client";
import { deadLetters, notifications } from "duebell/schema";
import { describe, expect, test } from "vitest";
import { emptyDatabase, interceptD1, tablesHolding } from "../support/database.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const note = (fields = {}) => ({ title: "Hello", channels: [hook()], next_fire_at: T0, ...fields });
const many = (count, fields) => Array.from({ length: count }, (_, index) => note(fields(index)));
const ids = (rows) => rows.map(({ id }) => id);

async function setUp() {
  const world = await createWorld();
  return { world, client: createClient(world.env.NOTIFICATIONS_DB) };
}

/** Leaves the dead letter `a`, which has reached its e-mail address and not its webhook. */
async function partlyDelivered() {
  const { world, client } = await setUp();
  await client.schedule(note({ id: "a", channels: [email(), hook()] }));
  world.onFetch = (request, proceed) => (request.url.includes("hooks") ? status(410) : proceed());
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  return { world, client };
}

describe("schedule", () => {
  test("stores every field, and gives back the public columns alone", async () => {
    const { client } = await setUp();
    const given = {
      ...{ id: "it's", title: "'); DROP TABLE notifications; --", body: "é\n🔔", data: "text", channels: [slack()] },
      ...{ next_fire_at: new Date(T0), recurrence: "every 2 hours", timezone: "Europe/Paris", tag: "7" },
      ...{ ends_at: new Date(T0 + DAY), send_window: "08:00-21:00", expires_after_ms: HOUR, priority: "high" },
      ...{ on_partial: "retry", backoff: "5m,1h", on_expiry: "discard", user_id: "007", tenant: "acme", paused: true },
    };
    const kept = {
      topic: null,
      digest: null,
      digest_id: null,
      ...{ exceptions: null, follow_ups: null, follows: null, follows_occurrence: null },
      occurrence_at: null,
      parent_id: null,
      error_count: 0,
      last_error: null,
      last_fired_at: null,
    };
    const stored = { ...given, ...kept, state: "paused", created_at: expect.any(Date), updated_at: expect.any(Date) };
    expect(await client.schedule(given)).toEqual({ ...stored, created: true });
    expect(await client.schedule(note({ id: "it's" }))).toEqual({ ...stored, created: false });
    expect(await client.get("it's")).toEqual(stored);
    expect(await client.get("other")).toBeNull();
  });

  test("a notification with no time is not sent again when it is scheduled again", async () => {
    const { world, client } = await setUp();
    const untimed = note({ id: "a", next_fire_at: undefined });
    for (const write of [
      () => client.schedule(untimed),
      () => client.scheduleMany([untimed]),
      () => client.replace(untimed),
    ]) {
      await write();
      await world.tick();
    }
    expect(world.receiver.requests).toHaveLength(1);
  });

  test("a series that starts at a local time which the clocks skip keeps that time afterwards", async () => {
    const { world, client } = await setUp();
    const start = { next_fire_at: "2090-03-12T02:30", timezone: "america/new_york" };
    await client.schedule(note({ id: "s", recurrence: "FREQ=DAILY", ...start }));
    await world.tick(Date.parse("2090-03-12T07:30Z"));
    expect(world.receiver.requests).toHaveLength(1);
    expect(await client.get("s")).toMatchObject({ next_fire_at: new Date("2090-03-13T06:30Z") });
  });

  test("a write that commits and then reports failure makes one row", async () => {
    const d1 = await emptyDatabase();
    let calls = 0;
    const flaky = interceptD1(d1, async (_, proceed) => {
      const result = await proceed();
      if (++calls === 1) throw new Error("D1_ERROR: Network connection lost.");
      return result;
    });
    const { id, created } = await createClient(flaky).schedule(note());
    expect([created, calls, ids((await createClient(d1).list()).notifications)]).toEqual([true, 2, [id]]);
  });

  test("1,000 rows of several megabytes go in one call, and each is told apart as new or not", async () => {
    const { world, client } = await setUp();
    await client.schedule(note({ id: "n1", next_fire_at: T0 + DAY }));
    let calls = 0;
    world.onD1 = (_, proceed) => ++calls && proceed();
    const receipts = await client.scheduleMany(
      many(1000, (index) => ({ id: `n${index % 999}`, body: "é".repeat(2000) })),
    );
    expect(calls).toBe(1);
    expect(receipts.filter(({ created }) => !created)).toEqual([
      { id: "n1", created: false, next_fire_at: new Date(T0 + DAY) },
      { id: "n0", created: false, next_fire_at: new Date(T0) },
    ]);
    expect(await world.sql("SELECT count(*) AS count FROM notifications")).toEqual([{ count: 999 }]);
  });

  test("the largest row fits in a statement however it is escaped", async () => {
    const { client } = await setUp();
    const body = "\u0001".repeat(260_000);
    await client.scheduleMany(many(2, (index) => ({ id: `n${index}`, body })));
    expect((await client.get("n1")).body).toBe(body);
  });

  test("text that was cut through an emoji is mended", async () => {
    const { client } = await setUp();
    expect(await client.schedule(note({ title: "Hi 🔔".slice(0, 4) }))).toMatchObject({ title: "Hi \uFFFD" });
  });

  const nested = JSON.parse("[".repeat(61) + "]".repeat(61));
  test.each([
    [{ title: undefined }, "title", "is required"],
    [{ title: " " }, "title", "empty"],
    [{ userId: "7" }, "userId", "user_id"],
    [{ id: "a\0b" }, "id", "NUL"],
    [{ tag: "t".repeat(256) }, "tag", "at most 255"],
    [{ next_fire_at: 1798794000 }, "next_fire_at", "seconds"],
    [{ next_fire_at: null }, "next_fire_at", "epoch milliseconds"],
    [{ next_fire_at: new Date("soon") }, "next_fire_at", "invalid Date"],
    [{ next_fire_at: "2090-01-02T09:00" }, "next_fire_at", "no offset"],
    [{ timezone: "EST" }, "timezone", "abbreviation"],
    [{ recurrence: "0 0 30 2 *" }, "recurrence", ""],
    [{ recurrence: "FREQ=DAILY;UNTIL=20890101T000000Z" }, "recurrence", "UNTIL"],
    [{ recurrence: "0 12 * * *", ends_at: T0 + HOUR }, "ends_at", "before the first occurrence"],
    [{ ends_at: T0 - 1 }, "ends_at", "before next_fire_at"],
    [{ send_window: "" }, "send_window", ""],
    [{ backoff: "soon" }, "backoff", "duration"],
    [{ priority: "urgent" }, "priority", "high or normal or low"],
    [{ data: { id: 1n } }, "data", "JSON"],
    [{ data: nested }, "data", "nested"],
    [{ body: "é".repeat(140_000) }, "body", "256 KB"],
    [{ channels: ["ada@example.com"] }, "channels[0]", "must be an object"],
    [{ channels: [] }, "channels", "1 to 20"],
    [{ channels: [{ type: "emial" }] }, "channels[0].type", "slack, email, webhook"],
    [{ channels: [hook(), email("ada")] }, "channels[1].to", "e-mail address"],
    [{ channels: [hook(), { ...hook(), event: "other" }] }, "channels[1]", "channels[0]"],
    [{ id: "first", title: "Another" }, "id", "different notification"],
  ])("refuses case %#, naming the field, and writes none of the list", async (fields, field, problem) => {
    const d1 = await emptyDatabase();
    const error = await createClient(d1)
      .scheduleMany([note({ id: "first" }), note(fields)])
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InvalidInput);
    expect(error).toMatchObject({ field: `[1].${field}`, problem: expect.stringContaining(problem) });
    expect(await d1.prepare("SELECT id FROM notifications").first()).toBeNull();
  });

  test("a rule that a list shares is counted out once, and many long rules are refused", async () => {
    const client = createClient(await emptyDatabase());
    const series = (count, index) => ({ recurrence: `FREQ=DAILY;COUNT=${count}`, next_fire_at: T0 + index * MINUTE });
    expect(await client.scheduleMany(many(20, (index) => series(1000, index)))).toHaveLength(20);
    await expect(client.scheduleMany(many(20, (index) => series(1000 - index, 0)))).rejects.toThrow("split the list");
  });

  test("a custom type is stored once the client is told of it", async () => {
    const client = createClient(await emptyDatabase(), { customTypes: ["sms"] });
    const channels = [{ type: "sms", to: "+1555" }, hook(), hook()];
    expect(await client.schedule(note({ channels }))).toMatchObject({ channels });
  });
});

describe("edits", () => {
  test("update gives a dead letter a replay, to what it still owes", async () => {
    const { world, client } = await partlyDelivered();
    await client.update("a", { next_fire_at: T0 + MINUTE });
    await world.tick();
    expect([world.resend.emails.length, world.receiver.requests.length]).toEqual([1, 1]);
  });

  test("reschedule starts a dead letter afresh, for every destination", async () => {
    const { world, client } = await partlyDelivered();
    await client.reschedule("a", new Date(T0 + MINUTE));
    await world.tick();
    expect([world.resend.emails.length, world.receiver.requests.length]).toEqual([2, 1]);
    expect(await client.reschedule("a", T0 + HOUR)).toBeNull();
  });

  test("a local time is read in the row's zone, and refused if it has only the default", async () => {
    const { client } = await setUp();
    await client.scheduleMany([note({ id: "tokyo", timezone: "Asia/Tokyo" }), note({ id: "plain" })]);
    expect(await client.reschedule("tokyo", "2090-01-03T18:00")).toMatchObject({ next_fire_at: new Date(T0 + DAY) });
    await expect(client.update("plain", { next_fire_at: "2090-01-03T18:00" })).rejects.toThrow("no offset");
  });

  test("update changes only what it is given, and can mend a row that SQL let through", async () => {
    const { world, client } = await setUp();
    await world.insert({ id: "s", body: "old", tag: "t", recurrence: "0 * * * *", timezone: "Mars/Olympus" });
    const changes = { body: null, timezone: "Europe/Oslo" };
    expect(await client.update("s", changes)).toMatchObject({ ...changes, title: "Hello", tag: "t" });
    await expect(client.update("s", { recurrence: "hourly-ish" })).rejects.toThrow("recurrence:");
    await expect(client.update("s", {})).rejects.toThrow("at least one field");
  });

  test("a change that takes the stored row past its size is refused like any other", async () => {
    const { client } = await setUp();
    await client.schedule(note({ id: "a", body: "x".repeat(200_000) }));
    const error = await client.update("a", { data: "x".repeat(200_000) }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "InvalidInput", problem: expect.stringContaining("over 256 KB") });
  });

  test("replace resets what it leaves out, and cancels a series' pending leftovers", async () => {
    const { world, client } = await setUp();
    expect(await client.replace(note({ id: "s", recurrence: "@daily", tag: "t" }))).toMatchObject({ created: true });
    await world.insert({ id: "leftover", parent_id: "s" });
    expect(await client.replace(note({ id: "s" }))).toMatchObject({ created: false, recurrence: null, tag: null });
    expect(ids(await world.rows())).toEqual(["s"]);
  });

  test("an id covers the pending leftovers of a series that has ended, and not its dead letters", async () => {
    const { world, client } = await setUp();
    await world.insert({ id: "pending", parent_id: "s" }, { id: "dead", parent_id: "s" });
    await world.sql("UPDATE notifications SET next_fire_at = NULL WHERE id = 'dead'");
    expect(await client.pause({ id: "s" })).toBe(1);
    expect(await world.tick()).toMatchObject({ claimed: 0 });
    expect(await client.cancel({ id: "s" })).toBe(1);
    expect(ids(await world.rows())).toEqual(["dead"]);
  });

  test("a selector matches all of its fields, and one that says nothing is refused", async () => {
    const { world, client } = await setUp();
    await client.scheduleMany(
      many(4, (index) => ({ id: `n${index}`, tag: `t${index % 2}`, user_id: `u${index >> 1}` })),
    );
    await expect(client.cancel({})).rejects.toThrow("every notification");
    await expect(client.cancel({ tag: "t0", user_id: undefined })).rejects.toThrow("user_id: is undefined");
    await expect(client.list({ user_id: undefined })).rejects.toThrow("user_id: is undefined");
    expect([await client.pause({ tag: "t0" }), await client.cancel({ tag: "t0", user_id: "u1" })]).toEqual([2, 1]);
    expect(await world.tick()).toMatchObject({ delivered: 2 });
    await client.resume({ user_id: "u0" });
    expect(await world.tick()).toMatchObject({ delivered: 1 });
  });

  test("erasing a user leaves nothing of theirs, and all of everybody else's", async () => {
    const { world, client } = await setUp();
    await client.scheduleMany(many(2, (index) => ({ user_id: `u${index}`, channels: [slack(`C${index}`)] })));
    world.onFetch = () => status(500);
    await world.tick();
    expect(await client.eraseUser("u0")).toEqual({ notifications: 1, delivery_records: 1 });
    expect([await world.rows(), await world.deliveryLog()]).toMatchObject(Array(2).fill([{ user_id: "u1" }]));
    expect(await tablesHolding(world, /"u0"|C0/)).toEqual([]);
  });
});

describe("list", () => {
  async function pages(client, query) {
    const all = [];
    let cursor;
    do {
      const page = await client.list({ ...query, cursor });
      all.push(ids(page.notifications));
      cursor = page.next_cursor;
    } while (cursor);
    return all;
  }

  test("pages by cursor, and ends a page early if its rows are large", async () => {
    const { client } = await setUp();
    await client.scheduleMany(["🔔", "a b", "é", "z"].map((id) => note({ id, tag: "t" })));
    expect(await pages(client, { tag: "t", limit: 2 })).toEqual([
      ["a b", "z"],
      ["é", "🔔"],
    ]);
    await client.scheduleMany(many(20, () => ({ tag: "large", body: "x".repeat(250_000) })));
    expect((await pages(client, { tag: "large" })).map((page) => page.length)).toEqual([16, 4]);
    await expect(client.list({ cursor: "page2" })).rejects.toThrow("next_cursor");
  });

  test("no operation reads the rows that it does not concern", async () => {
    const { world, client } = await setUp();
    await world.insertMany(2000, (index) => ({ tag: index < 1990 ? "common" : "rare", user_id: `u${index}` }));
    let mostRead = 0;
    world.onD1 = async (_, proceed) => {
      const results = await proceed();
      mostRead = Math.max(mostRead, ...results.map(({ meta }) => meta.rows_read));
      return results;
    };
    for (const query of [{ tag: "rare" }, { tag: "common" }, { user_id: "u7" }, { tag: "common", user_id: "u7" }, {}]) {
      await client.list({ ...query, limit: 10 });
    }
    for (const selector of [{ id: "n5" }, { tag: "rare" }, { user_id: "u9" }, { tag: "common", user_id: "u8" }]) {
      await client.pause(selector);
      await client.cancel(selector);
    }
    await client.replace(note({ id: "n20" }));
    await client.eraseUser("u30");
    expect(mostRead).toBeLessThan(200);
  });
});

describe.each([
  ["D1", (d1) => ({ db: d1, statements: createStatements(d1), fail: d1.prepare("SELECT json('{')") })],
  [
    "drizzle",
    (d1) => {
      const db = drizzle(d1);
      return {
        db,
        statements: createDrizzleStatements(db),
        fail: db.insert(notifications).values(note({ title: "" })),
      };
    },
  ],
])("statements for %s's batch", (_, connect) => {
  test("commit with it, or not at all", async () => {
    const d1 = await emptyDatabase();
    const { db, statements, fail } = connect(d1);
    const all = () => [
      ...statements.schedule(note({ id: "a", data: { quote: "'?" } })),
      ...statements.scheduleMany(many(150, (index) => ({ tag: index ? "t" : null, user_id: "u" }))),
      ...statements.replace(note({ id: "b" })),
      ...statements.reschedule("a", new Date(T0 + HOUR)),
      ...statements.pause({ id: "a" }),
      ...statements.pause({ id: "b" }),
      ...statements.resume({ id: "b" }),
      ...statements.cancel({ tag: "t" }),
      ...statements.eraseUser("u"),
    ];
    await expect(db.batch([...all(), fail])).rejects.toThrow();
    expect((await createClient(d1).list()).notifications).toEqual([]);
    await db.batch(all());
    expect((await createClient(d1).list()).notifications).toMatchObject([
      { id: "a", data: { quote: "'?" }, next_fire_at: new Date(T0 + HOUR), paused: true },
      { id: "b", paused: false },
    ]);
    expect(() => statements.schedule(note({ next_fire_at: 5 }))).toThrow(InvalidInput);
  });
});

test("the drizzle schema writes rows that are delivered, and reads the views", async () => {
  const { world } = await partlyDelivered();
  const db = drizzle(world.db);
  await db.insert(notifications).values({ title: "By drizzle", channels: [slack()] });
  await world.tick();
  expect(world.slack.messages).toMatchObject([{ text: "By drizzle" }]);
  expect(await db.select().from(deadLetters).where(eq(deadLetters.id, "a"))).toMatchObject([{ channels: [hook()] }]);
});

test("a delivered id that is scheduled again can at once be scheduled for a new time", async () => {
  const { world, client } = await setUp();
  const at = (next_fire_at) => ({ id: "a", title: "Hello", channels: [slack()], next_fire_at });
  await client.schedule(at(T0));
  await world.tick();
  expect(await client.schedule(at(T0))).toMatchObject({
    ...{ id: "a", next_fire_at: new Date(T0) },
    already_delivered: true,
  });
  expect(await client.scheduleMany([at(T0)])).toMatchObject([{ created: false, already_delivered: true }]);
  expect(await client.schedule(at(T0 + 60_000))).toMatchObject({ created: true });
  await world.tick();
  expect(world.slack.messages).toHaveLength(2);
});

test("a row that is in line keeps its time, so that replacing it with that time does not delay it", async () => {
  const { world, client } = await setUp();
  world.env.SLACK_BOT_TOKEN = "";
  await client.schedule({ id: "a", title: "Hello", channels: [slack()], next_fire_at: T0 });
  await world.tick();
  const { state, next_fire_at, channels } = await client.get("a");
  expect([state, next_fire_at]).toEqual(["held", new Date(T0)]);
  await client.replace({ id: "a", title: "New", channels, next_fire_at });
  world.env.SLACK_BOT_TOKEN = "xoxb-test";
  await world.tick();
  expect(world.slack.messages).toMatchObject([{ text: "New" }]);
});
