import { describe, expect, test } from "vitest";
import { call, cli } from "../operations/callers.ts";
import { DAY, HOUR } from "../support/world.ts";
import { calendarWorld, refusalOf, reminder, utc } from "./calendar-world.ts";

const COURSE = { recurrence: "FREQ=DAILY;COUNT=4", next_fire_at: "2090-01-03T08:00", timezone: "Europe/Berlin" };

async function withCourse(fields = {}) {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ ...COURSE, ...fields }));
  return world;
}

const appending = (world, entry) =>
  world.sql(
    "UPDATE notifications SET exceptions = json_insert(coalesce(exceptions, '[]'), '$[#]', json(?))",
    JSON.stringify(entry),
  );
const asEntry = (verb, when) => (when.from ? { [verb]: when.from, until: when.until } : { [verb]: when });

const WAYS = {
  "the client": (world) => world.client,
  "a selector": ({ client }) => ({
    ...client,
    skip: (_, when) => client.skip({ user_id: "ada" }, when),
    restore: (_, when) => client.restore({ user_id: "ada" }, when),
  }),
  statements: (world) =>
    Object.fromEntries(
      ["skip", "move", "restore"].map((name) => [name, (...args) => world.db.batch(world.statements[name](...args))]),
    ),
  SQL: (world) => ({
    skip: (_, when) => appending(world, asEntry("skip", when)),
    restore: (_, when) => appending(world, asEntry("restore", when)),
    move: (_, move, to) => appending(world, { move, to }),
  }),
};

describe.each(Object.entries(WAYS))("by %s", (_, way) => {
  test.each([
    "2090-01-04T08:00",
    "2090-01-04 08:00:00",
    "2090-01-04",
    utc("01-04T07:00"),
    new Date(utc("01-04T07:00")),
  ])("skipping %s counts towards COUNT, and leaves a record", async (time) => {
    const world = await withCourse();
    await way(world).skip("s", time);
    expect(await world.upcoming()).toEqual(["01-03T08:00 01-03T07:00", "01-04T08:00 null", "01-05T08:00 01-05T07:00"]);
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-03T07:00", "01-05T07:00", "01-06T07:00"]);
    expect([await world.notSent(), await world.rows()]).toEqual([["01-04T07:00 skipped skipped"], []]);
  });

  test("a range includes both days, and one occurrence can be taken out of it", async () => {
    const world = await withCourse();
    await way(world).skip("s", { from: "2090-01-03", until: "2090-01-05" });
    await world.goTo("01-02T12:00");
    await way(world).restore("s", "2090-01-04T08:00");
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-04T07:00", "01-06T07:00"]);
    expect(await world.notSent()).toEqual(["01-03T07:00 skipped skipped", "01-05T07:00 skipped skipped"]);
  });

  test("moves go earlier and later, are kept in a new zone, and can be undone", async () => {
    const world = await withCourse();
    await way(world).move("s", "2090-01-03T08:00", "2090-01-02T20:00");
    await way(world).move("s", "2090-01-04T08:00", "2090-01-04T11:00");
    await way(world).move("s", "2090-01-05T08:00", "2090-01-05T11:00");
    await way(world).restore("s", "2090-01-05T08:00");
    await world.goTo("01-03T00:00");
    await world.client.setTimezone("s", "UTC");
    expect(await world.upcoming("s", 2)).toEqual(["01-04T08:00 01-04T11:00", "01-05T08:00 01-05T08:00"]);
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-02T19:00", "01-04T11:00", "01-05T08:00", "01-06T08:00"]);
  });

  test("a one-shot can be skipped and restored, or moved", async () => {
    const world = await withCourse({ recurrence: null });
    await way(world).skip("s", "2090-01-03T08:00");
    await world.goTo("01-02T12:00");
    expect(await world.upcoming()).toEqual(["01-03T08:00 null"]);
    await way(world).restore("s", { from: "2090-01-01", until: "2090-01-31" });
    await way(world).move("s", "2090-01-03T08:00", "2090-01-09T09:00");
    await world.goTo("02-01T00:00");
    expect([world.sentAt(), await world.rows()]).toEqual([["01-09T08:00"], []]);
  });
});

test("exceptions are stored in one spelling, and past ones are dropped", async () => {
  const exceptions = [{ skip: utc("01-03T07:00") }, { move: "2090-01-05 08:00", to: "2090-01-05T09:00:00+01:00" }];
  const world = await withCourse({ exceptions });
  const moved = { move: "2090-01-05T08:00", to: "2090-01-05T09:00" };
  expect((await world.client.get("s")).exceptions).toEqual([{ skip: "2090-01-03T08:00" }, moved]);
  await world.goTo("01-04T00:00");
  expect(JSON.parse((await world.row("s")).exceptions)).toEqual([moved]);
  await world.client.update("s", { exceptions: [] });
  expect(await world.upcoming("s", 2)).toEqual(["01-04T08:00 01-04T07:00", "01-05T08:00 01-05T07:00"]);
});

test("a holiday in which a rule has no occurrence still holds for a new rule", async () => {
  const world = await withCourse({ recurrence: "0 8 1 * *" });
  await world.client.skip("s", { from: "2090-01-04", until: "2090-01-05" });
  await world.goTo("01-03T12:00");
  await world.client.update("s", { recurrence: "0 8 * * *" });
  await world.goTo("01-07T00:00");
  expect(world.sentAt()).toEqual(["01-06T07:00"]);
});

test("a range by a selector is in each row's own zone, and leaves other users alone", async () => {
  const world = await calendarWorld();
  const daily = { recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: "2090-01-04T08:00" };
  await world.client.scheduleMany([
    reminder({ ...daily, id: "tokyo", title: "Tokyo", timezone: "Asia/Tokyo" }),
    reminder({ id: "once", title: "Once", next_fire_at: utc("01-04T23:59") }),
    reminder({ ...daily, id: "bob", title: "Bob", timezone: "UTC", user_id: "bob" }),
  ]);
  expect(await world.client.skip({ user_id: "ada" }, { from: "2090-01-04", until: "2090-01-04" })).toBe(2);
  expect(await world.client.skip({ user_id: "ada" }, "2090-01-05T13:13")).toBe(2);
  expect(await world.client.skip({ id: "bob", user_id: "ada" }, "2090-01-05T08:00")).toBe(0);
  await world.goTo("02-01T00:00");
  expect(world.sent()).toEqual(["01-04T08:00 Bob", "01-04T23:00 Tokyo", "01-05T08:00 Bob"]);
});

test("skips that are made at the same moment all hold", async () => {
  const world = await withCourse();
  await Promise.all(["03", "04", "06"].map((day) => world.client.skip("s", `2090-01-${day}T08:00`)));
  await world.goTo("02-01T00:00");
  expect(world.sentAt()).toEqual(["01-05T07:00"]);
});

const BAD = [
  [
    { skip: "2090-01-04T09:00" },
    "is not an occurrence in Europe/Berlin; the nearest are 2090-01-04T08:00 and 2090-01-05T08:00",
  ],
  [{ skip: "2090-01-07T08:00" }, "the nearest is 2090-01-06T08:00"],
  [{ move: "2090-01-04T08:00", to: "2090-01-05T08:00" }, "is not before the occurrence 2090-01-05T08:00"],
  [{ move: "2090-01-04T08:00", to: "2090-01-03T07:00" }, "is not after the occurrence 2090-01-03T08:00"],
  [{ move: "2090-01-04T08:00", to: "2090-01-04" }, "needs a time of day"],
  [{ skip: "2090-01-05", until: "2090-01-04" }, "is before the start of the range"],
  [{ skip: "tomorrow" }, "is not an ISO 8601 time"],
];

test.each(BAD)("%j is refused by the client, and by SQL makes a dead letter", async (entry, cause) => {
  const world = await withCourse();
  const { client } = world;
  const { skip, until, move, to } = entry;
  for (const refused of [
    () => (move ? client.move("s", move, to) : client.skip("s", until ? { from: skip, until } : skip)),
    () => client.update("s", { exceptions: [entry] }),
    () => client.replace(reminder({ ...COURSE, next_fire_at: undefined, exceptions: [entry] })),
    () => client.schedule(reminder({ ...COURSE, id: "new", exceptions: [entry] })),
  ])
    expect(await refusalOf(refused)).toMatch(new RegExp(`^InvalidInput .*${cause}`));
  expect(await world.rows()).toMatchObject([{ exceptions: null }]);

  await appending(world, entry);
  await world.goTo("01-02T09:05");
  expect(await world.deadLetters()).toMatchObject([{ reason: "invalid", last_error: expect.stringContaining(cause) }]);

  await client.update("s", { exceptions: null });
  await client.replay({ ids: ["s"] });
  await world.goTo("01-04T00:00");
  expect(world.sentAt()).toEqual(["01-03T07:00"]);
});

test.each(["{", "{}", '"2090-01-04T08:00"', '["2090-01-04T08:00"]', '[{"skipp": 1}]', '[{"skip": true}]', ""])(
  "the exceptions %s make a dead letter, on a new row and on one that is running",
  async (exceptions) => {
    const world = await withCourse();
    await world.goTo("01-03T12:00");
    await world.sql("UPDATE notifications SET exceptions = ?", exceptions);
    await world.insert({ id: "new", recurrence: "@daily", exceptions });
    await world.goTo("01-03T12:05");
    const dead = { reason: "invalid", last_error: expect.stringContaining("exceptions") };
    expect(await world.deadLetters()).toMatchObject([dead, dead]);
    expect([await world.upcoming(), (await world.client.get("s")).state]).toEqual([[], "dead"]);
  },
);

test("a row takes 200 exceptions, and no more", async () => {
  const skips = (count) => Array.from({ length: count }, (_, day) => ({ skip: utc("01-03T08:00") + day * DAY }));
  const daily = { recurrence: "0 8 * * *", timezone: "UTC" };
  const world = await withCourse({ ...daily, exceptions: skips(200) });
  for (const refused of [
    () => world.client.skip("s", "2091-01-01T08:00"),
    () => world.client.skip({ user_id: "ada" }, "2091-01-01"),
    () => world.client.update("s", { exceptions: skips(201) }),
  ])
    expect(await refusalOf(refused)).toMatch(/^InvalidInput exceptions: a row may have 200/);
  await world.insert({ id: "sql", ...daily, exceptions: skips(201) });
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([{ id: "sql", reason: "invalid" }]);
});

test("what has gone cannot be moved, and a request that is unclear is refused", async () => {
  const world = await withCourse();
  const { client } = world;
  await world.goTo("01-03T12:00");
  expect(await refusalOf(() => client.move("s", "2090-01-03T08:00", "2090-01-03T20:00"))).toContain(
    "has come due already",
  );
  expect(await refusalOf(() => client.skip("s", { from: "2090-01-04" }))).toContain("both from and until");
  expect(await refusalOf(() => client.skip("s"))).toContain("give one occurrence");
  expect(await refusalOf(() => client.skip({}, "2090-01-04"))).toContain("give an id, a tag");
  expect(await refusalOf(() => client.skip({ user_id: undefined, tag: "t" }, "2090-01-04"))).toContain("is undefined");
  expect(await refusalOf(() => client.skip({ tag: "t" }, { from: "2090-02-01", until: "2090-01-04" }))).toContain(
    "until: is before the start",
  );
  expect([
    await client.skip("none", "2090-01-04"),
    await client.move("none", utc("01-04T08:00"), utc("01-04T09:00")),
  ]).toEqual([0, null]);
});

test("upcoming merges series and one-shots, goes by windows, and leaves out what will not be sent", async () => {
  const world = await calendarWorld();
  await world.client.scheduleMany([
    reminder({ id: "night", recurrence: "0 22 * * *", send_window: "08:00-21:00" }),
    reminder({ id: "once", next_fire_at: utc("01-03T07:00") }),
    reminder({ id: "paused", recurrence: "@hourly", paused: true }),
    reminder({ id: "other", recurrence: "@hourly", user_id: "bob" }),
  ]);
  await world.insert({ id: "bad", user_id: "ada", recurrence: "never" });
  expect(await world.client.upcoming({ user_id: "ada" }, { limit: 3 })).toEqual([
    { id: "once", title: "Take it", occurrence: "2090-01-03T07:00", at: new Date(utc("01-03T07:00")) },
    { id: "night", title: "Take it", occurrence: "2090-01-02T22:00", at: new Date(utc("01-03T08:00")) },
    { id: "night", title: "Take it", occurrence: "2090-01-03T22:00", at: new Date(utc("01-04T08:00")) },
  ]);
});

test("upcoming goes through more rows than it reads at once", async () => {
  const world = await calendarWorld();
  await world.insertMany(450, (index) => ({ tag: "t", next_fire_at: utc("01-03T00:00") + (index % 7) * HOUR }));
  const times = (await world.client.upcoming({ tag: "t" }, { limit: 1000 })).map(({ at }) => Number(at));
  expect([times.length, times]).toEqual([450, times.toSorted()]);
});

test("over HTTP and on the command line", async () => {
  const world = await withCourse();
  expect(await call(world, "/v1/notifications/s/skip", { occurrence: "2090-01-03T08:00" })).toEqual({
    http: 200,
    matched: 1,
  });
  expect(await call(world, "/v1/notifications/none/skip", { occurrence: "2090-01-03" })).toMatchObject({ http: 404 });
  expect(
    await call(world, "/v1/notifications/s/move", { occurrence: "2090-01-04T08:01", to: "2090-01-04T09:00" }),
  ).toMatchObject({
    http: 400,
    field: "occurrence",
  });
  expect((await cli(world, ["skip"], { id: "s", from: "2090-01-05", until: "2090-01-09" })).out).toBe("matched  1");
  expect((await cli(world, ["upcoming"], { id: "s" })).out).toMatch(
    /\ns +Take it +2090-01-04T08:00 +2090-01-04T07:00:00Z/,
  );
});

test("a dead letter's exceptions are mended against its own start", async () => {
  const world = await withCourse();
  await appending(world, { skip: "2090-01-04T09:00" });
  await world.goTo("01-02T14:00");
  await world.client.update("s", { exceptions: [{ skip: "2090-01-04T08:00" }] });
  await world.client.replay({ ids: ["s"] });
  await world.goTo("02-01T00:00");
  expect(world.sentAt()).toEqual(["01-03T07:00", "01-05T07:00", "01-06T07:00"]);
});

test.each([
  [["move", "2090-01-04T08:00", "2090-01-05T12:00"], 1],
  [["skip", "2090-01-04T09:00"], 1],
  [["skip", utc("01-04T07:00")], 0],
])("%j is still checked if the zone changes in the same batch", async ([name, ...args], dead) => {
  const world = await withCourse();
  await world.goTo("01-02T10:00");
  await world.db.batch([...world.statements[name]("s", ...args), ...world.statements.setTimezone("s", "Asia/Tokyo")]);
  await world.goTo("01-02T10:05");
  expect(await world.deadLetters()).toHaveLength(dead);
});
