import { describe, expect, test } from "vitest";
import { once } from "../proof/mishaps.ts";
import { DAY, hook, status } from "../support/world.ts";
import { calendarWorld, refusalOf, reminder, short, utc } from "./calendar-world.ts";

const WAYS = {
  "the client": (world, changes) => world.client.update("s", changes),
  SQL: (world, changes) =>
    world.sql(
      `UPDATE notifications SET ${Object.keys(changes).map((column) => `${column} = ?`)} WHERE id = 's'`,
      ...Object.values(changes),
    ),
};

describe.each(Object.entries(WAYS))("edited by %s", (_, edit) => {
  /** What is sent until `end`, if the series is edited at `at`. `upcoming` must have said the same. */
  async function sentWith(fields, at, changes, end = "04-30T00:00") {
    const world = await calendarWorld();
    await world.client.schedule(reminder({ next_fire_at: utc("01-02T09:00"), ...fields }));
    await world.goTo(at);
    for (const one of [changes].flat()) await edit(world, one);
    const before = world.sentAt();
    const said = (await world.client.upcoming("s", { limit: 20 })).map((one) => Number(one.at));
    await world.goTo(end);
    const foretold = said.filter((time) => time <= utc(end)).map((time) => short(Math.max(time, utc(at) + 60_000)));
    expect(world.sentAt()).toEqual([...before, ...foretold]);
    expect(await world.deadLetters()).toEqual([]);
    return world.sentAt();
  }

  test("a new zone keeps the weekday, the local time and COUNT", async () => {
    const sent = await sentWith({ recurrence: "FREQ=WEEKLY;COUNT=3" }, "01-04T15:37", { timezone: "America/New_York" });
    expect(sent).toEqual(["01-02T09:00", "01-09T14:00", "01-16T14:00"]);
  });

  test("a course of five stays five", async () => {
    const sent = await sentWith({ recurrence: "FREQ=DAILY;COUNT=5" }, "01-05T12:00", { timezone: "Europe/Berlin" });
    expect(sent.slice(3)).toEqual(["01-05T09:00", "01-06T08:00"]);
  });

  test("a series that has not begun keeps its start", async () => {
    const march = { recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: utc("03-01T08:00") };
    expect(await sentWith(march, "01-10T12:00", { timezone: "Asia/Tokyo" })).toEqual(["02-28T23:00", "03-01T23:00"]);
  });

  test("a later UNTIL adds one, at the usual time", async () => {
    const sent = await sentWith({ recurrence: "FREQ=WEEKLY;UNTIL=20900109" }, "01-04T15:37", {
      recurrence: "FREQ=WEEKLY;UNTIL=20900116",
    });
    expect(sent).toEqual(["01-02T09:00", "01-09T09:00", "01-16T09:00"]);
  });

  const berlin = { recurrence: "0 8 * * *", timezone: "Europe/Berlin" };

  test.each([
    ["alone", { timezone: "America/New_York" }],
    ["with a new rule", { timezone: "America/New_York", recurrence: "0 8 * * 0-6" }],
    ["with a new start", { timezone: "America/New_York", next_fire_at: utc("01-03T10:00") }],
    ["by way of another", [{ timezone: "Asia/Tokyo" }, { timezone: "America/New_York" }]],
  ])("an 08:00 that has gone does not go again after a flight west: the zone %s", async (_, changes) => {
    expect(await sentWith(berlin, "01-03T10:00", changes, "01-05T00:00")).toEqual(["01-03T07:00", "01-04T13:00"]);
  });

  test("an 08:00 that a flight east has put in the past is sent late", async () => {
    const sent = await sentWith(berlin, "01-03T02:00", { timezone: "Asia/Tokyo" }, "01-04T00:00");
    expect(sent).toEqual(["01-03T02:01", "01-03T23:00"]);
  });

  test("a 14:00 that a new zone puts at the instant of the 08:00 that has gone is still sent", async () => {
    const twice = { recurrence: "0 8,14 * * *", timezone: "America/New_York" };
    const sent = await sentWith(twice, "01-02T15:00", { timezone: "Europe/Berlin" }, "01-03T08:00");
    expect(sent).toEqual(["01-02T13:00", "01-02T15:01", "01-03T07:00"]);
  });

  test.each([
    ["01-02T11:00", ["01-02T11:00", "01-03T15:00"]],
    ["01-02T18:00", ["01-02T18:00", "01-03T15:00"]],
    ["01-03T18:00", ["01-03T18:00"]],
  ])("the 15:00 is rescheduled to %s, and none is added", async (to, expected) => {
    const sent = await sentWith({ recurrence: "0 15 * * *" }, "01-02T10:00", { next_fire_at: utc(to) }, "01-04T00:00");
    expect(sent).toEqual(expected);
  });

  test("an occurrence can be rescheduled twice", async () => {
    const twice = [{ next_fire_at: utc("01-02T18:00") }, { next_fire_at: utc("01-02T11:00") }];
    const sent = await sentWith({ recurrence: "0 15 * * *" }, "01-02T10:00", twice, "01-04T00:00");
    expect(sent).toEqual(["01-02T11:00", "01-03T15:00"]);
  });

  test("a new rule keeps the start's time of day and phase, and goes on after now", async () => {
    const sent = await sentWith({ recurrence: "FREQ=WEEKLY" }, "01-05T15:37", {
      recurrence: "FREQ=DAILY;INTERVAL=2;COUNT=4",
    });
    expect(sent).toEqual(["01-02T09:00", "01-06T09:00", "01-08T09:00"]);
  });

  test("a rule with a new start sends nothing that is past", async () => {
    const changes = { recurrence: "FREQ=WEEKLY;COUNT=2", next_fire_at: utc("01-03T06:00") };
    expect(await sentWith({ recurrence: "FREQ=WEEKLY" }, "01-05T15:37", changes)).toEqual([
      "01-02T09:00",
      "01-10T06:00",
    ]);
  });

  test("a one-shot that gains a rule starts at its own time", async () => {
    const sent = await sentWith({ next_fire_at: utc("02-01T07:30") }, "01-05T15:37", {
      recurrence: "FREQ=DAILY;COUNT=2",
    });
    expect(sent).toEqual(["02-01T07:30", "02-02T07:30"]);
  });

  test("a series that loses its rule is sent once more", async () => {
    const sent = await sentWith({ recurrence: "FREQ=WEEKLY" }, "01-05T15:37", { recurrence: null });
    expect(sent).toEqual(["01-02T09:00", "01-09T09:00"]);
  });

  test("a new zone does not move an interval", async () => {
    const sent = await sentWith({ recurrence: "every 6h" }, "01-02T10:00", { timezone: "Asia/Tokyo" }, "01-02T22:00");
    expect(sent).toEqual(["01-02T09:00", "01-02T15:00", "01-02T21:00"]);
  });
});

describe.each([
  ["the client", (world, row) => world.client.replace(row)],
  ["a statement", (world, row) => world.db.batch(world.statements.replace(row))],
])("saved again by %s", (_, save) => {
  test.each([
    ["no start", { next_fire_at: undefined }],
    ["its start", { next_fire_at: utc("01-02T09:00") }],
  ])("an interval with %s stays where it is", async (_, start) => {
    const world = await calendarWorld();
    await save(world, reminder({ recurrence: "every 6h" }));
    for (const time of ["01-02T10:17", "01-02T16:40", "01-02T22:00"]) {
      await save(world, reminder({ recurrence: "every 6h", ...start, title: `Until ${time.slice(6)}` }));
      await world.goTo(time);
    }
    expect(world.sent()).toEqual(["01-02T09:00 Until 10:17", "01-02T15:00 Until 16:40", "01-02T21:00 Until 22:00"]);
  });

  test.each(["FREQ=WEEKLY", "FREQ=WEEKLY;COUNT=2"])(
    "%s sends no more after its records are pruned",
    async (recurrence) => {
      const world = await calendarWorld();
      const weekly = reminder({ recurrence, next_fire_at: "2090-01-02T10:00", timezone: "Europe/Berlin" });
      await save(world, weekly);
      await world.goTo(utc("01-02T12:00") + 45 * DAY);
      await world.sql("DELETE FROM duebell_deliveries");
      const before = world.sentAt();
      await save(world, weekly);
      await world.goTo(utc("01-02T12:00") + 46 * DAY);
      expect(world.sentAt()).toEqual(before);
    },
  );

  test("it keeps its exceptions, and follows a new zone", async () => {
    const world = await calendarWorld();
    const course = reminder({ recurrence: "FREQ=DAILY;COUNT=4", next_fire_at: "2090-01-03T08:00" });
    await save(world, { ...course, timezone: "Europe/Berlin" });
    await world.client.skip("s", "2090-01-05T08:00");
    await world.goTo("01-03T10:00");
    await save(world, { ...course, timezone: "America/New_York" });
    await world.goTo("01-04T20:00");
    await save(world, { ...course, timezone: "America/New_York" });
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-03T07:00", "01-04T13:00", "01-06T13:00"]);
  });

  test("another start begins a new course", async () => {
    const world = await calendarWorld();
    const course = (start) => reminder({ recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: utc(start) });
    await save(world, course("01-03T08:00"));
    await world.goTo("01-03T10:00");
    await save(world, course("01-10T09:30"));
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-03T08:00", "01-10T09:30", "01-11T09:30"]);
  });

  test("a new course that starts at the next occurrence is sent in full", async () => {
    const world = await calendarWorld();
    const course = (next_fire_at) =>
      reminder({ recurrence: "FREQ=DAILY;COUNT=3", timezone: "Europe/Berlin", next_fire_at });
    await save(world, course("2090-01-03T08:00"));
    await world.goTo("01-04T12:00");
    await save(world, course("2090-01-05T08:00"));
    await world.goTo("02-01T00:00");
    expect(world.sentAt().map((time) => time.slice(3, 5))).toEqual(["03", "04", "05", "06", "07"]);
  });

  test("a course that has just ended does not send its last dose again in a new zone", async () => {
    const world = await calendarWorld();
    const course = reminder({ recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: "2090-01-03T08:00" });
    await save(world, { ...course, timezone: "Europe/Berlin" });
    await world.goTo("01-04T10:00");
    await save(world, { ...course, timezone: "America/New_York" });
    await world.goTo("02-01T00:00");
    expect([world.sentAt(), await world.rows()]).toEqual([["01-03T07:00", "01-04T07:00"], []]);
  });

  test.each(["UTC", "America/New_York"])(
    "a course whose last dose was moved earlier does not send that dose again in %s",
    async (timezone) => {
      const world = await calendarWorld();
      const course = reminder({ recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: "2090-01-03T20:00" });
      await save(world, { ...course, timezone: "UTC" });
      await world.client.move("s", "2090-01-04T20:00", "2090-01-04T18:00");
      await world.goTo("01-04T19:00");
      await save(world, { ...course, timezone });
      await world.goTo("02-01T00:00");
      expect([world.sentAt(), await world.rows()]).toEqual([["01-03T20:00", "01-04T18:00"], []]);
    },
  );

  test("an interval with a local start stays where it is in a new zone, however often it is saved", async () => {
    const world = await calendarWorld();
    const course = reminder({ recurrence: "every 8h", next_fire_at: "2090-01-03T08:00" });
    await save(world, { ...course, timezone: "Europe/Berlin" });
    for (const time of ["01-03T08:00", "01-03T09:00", "01-03T23:30"]) {
      await world.goTo(time);
      await save(world, { ...course, timezone: "America/New_York" });
    }
    expect(world.sentAt()).toEqual(["01-03T07:00", "01-03T15:00", "01-03T23:00"]);
  });

  test("what it still owes is cancelled only if its destinations change", async () => {
    const world = await calendarWorld();
    const channels = [hook(), hook("status/500", "other.example.com")];
    const series = reminder({ recurrence: "every 1d", on_partial: "retry", channels });
    await save(world, series);
    await world.tick();
    await save(world, series);
    expect(await world.rows()).toHaveLength(2);
    await save(world, { ...series, channels: [hook()] });
    expect(await world.rows()).toHaveLength(1);
    expect(await world.notSent()).toContain("01-02T09:00 cancelled series_replaced");
  });
});

test("an edit answers with the next occurrence as it now is", async () => {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ recurrence: "0 8 * * *" }));
  await world.goTo("01-02T10:00");
  const edited = await world.client.update("s", { timezone: "America/New_York" });
  expect(edited).toMatchObject({ state: "scheduled", next_fire_at: new Date(utc("01-03T13:00")) });
  await world.goTo("01-02T10:05");
  expect(await world.client.get("s")).toMatchObject({ state: "scheduled", next_fire_at: edited.next_fire_at });
});

test("an occurrence that is being retried is finished after a new zone, and is not sent twice", async () => {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ recurrence: "0 9 * * *", backoff: "30m" }));
  world.onFetch = () => status(500);
  await world.goTo("01-02T09:10");
  world.onFetch = (_, proceed) => proceed();
  await world.client.setTimezone("s", "America/New_York");
  await world.goTo("01-04T00:00");
  expect(world.sentAt()).toEqual(["01-02T09:00", "01-02T09:30", "01-03T14:00"]);
});

test("an ends_at that is a date includes that day, in a new zone too", async () => {
  const world = await calendarWorld();
  const course = { recurrence: "0 20 * * *", timezone: "Europe/Berlin", ends_at: "2090-01-03" };
  await world.client.schedule(reminder(course));
  expect((await world.client.preview(course)).occurrences).toHaveLength(2);
  await world.goTo("01-02T21:00");
  await world.client.setTimezone({ user_id: "ada" }, "America/Los_Angeles");
  await world.goTo("01-10T00:00");
  expect([world.sentAt(), await world.rows()]).toEqual([["01-02T19:00", "01-04T04:00"], []]);
});

test("setTimezone covers a user's pending rows, and changes nothing the second time", async () => {
  const world = await calendarWorld();
  await world.insert(
    { id: "daily", user_id: "ada", recurrence: "0 12 * * *" },
    { id: "dead", user_id: "ada", recurrence: "never" },
    { id: "other", user_id: "bob", recurrence: "0 12 * * *" },
  );
  await world.tick();
  expect(await world.client.setTimezone({ user_id: "ada" }, " asia/tokyo")).toBe(1);
  expect(await world.client.setTimezone({ user_id: "ada" }, "Asia/Tokyo")).toBe(0);
  expect((await world.rows()).map(({ timezone }) => timezone)).toEqual(["Asia/Tokyo", "UTC", "UTC"]);
  expect(await refusalOf(() => world.client.setTimezone("daily", "EST"))).toMatch(/^InvalidInput timezone/);
});

test("a new rule is checked against the stored start", async () => {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ recurrence: "FREQ=DAILY", next_fire_at: utc("03-01T08:00") }));
  expect(await refusalOf(() => world.client.update("s", { recurrence: "FREQ=DAILY;UNTIL=20900201" }))).toContain(
    "UNTIL is before the first occurrence",
  );
});

test("a reschedule that is repeated after its message has gone loses no occurrence", async () => {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ recurrence: "0 15 * * *" }));
  for (const until of ["01-02T12:00", "01-04T00:00"]) {
    await world.client.reschedule("s", utc("01-02T11:00"));
    await world.goTo(until);
  }
  expect(world.sentAt()).toEqual(["01-02T11:00", "01-03T15:00"]);
});

test("an overdue occurrence that a new rule lacks leaves a record that says so", async () => {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ recurrence: "0 10 * * *", send_window: "12:00-13:00" }));
  await world.goTo("01-02T09:30");
  world.time.jumpTo(utc("01-02T10:05"));
  await world.setSqlClock();
  await world.client.update("s", { recurrence: "0 12 * * *" });
  await world.tick(utc("01-02T10:06"));
  expect(await world.notSent()).toEqual(["01-02T10:00 skipped rule_changed"]);
});

test("a last dose that was moved earlier and left a leftover is not sent again when the course is saved", async () => {
  const world = await calendarWorld();
  const channels = [hook(), hook("ok", "flaky.example.com")];
  const course = reminder({
    recurrence: "FREQ=DAILY;COUNT=1",
    next_fire_at: utc("01-03T20:00"),
    channels,
    on_partial: "retry",
  });
  await world.client.replace(course);
  await world.client.move("s", "2090-01-03T20:00", "2090-01-03T18:00");
  once(
    world,
    "onFetch",
    ({ url }) => url.includes("flaky"),
    () => status(500),
  );
  await world.goTo("01-03T19:00");
  await world.client.replace(course);
  await world.goTo("02-01T00:00");
  expect([world.sentAt(), await world.rows()]).toEqual([["01-03T18:00", "01-03T18:00", "01-03T18:01"], []]);
});
