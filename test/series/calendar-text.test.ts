import fc from "fast-check";
import ICAL from "ical.js";
import { expect, test } from "vitest";
import { calendarWorld, refusalOf, reminder } from "./calendar-world.ts";

const LINES = [
  "DTSTART;TZID=Europe/Berlin:20900103T080000",
  "RRULE:FREQ=DAILY;COUNT=4",
  "EXDATE;TZID=Europe/Berlin:20900104T080000,20900105T080000",
];
const TEXT = LINES.join("\n");

test.each([
  ["as it is", TEXT],
  ["with Windows line ends", `${LINES.join("\r\n")}\r\n`],
  ["on one line", LINES.join(" ")],
  ["with written line breaks", LINES.join("\\n")],
  ["indented", `\n    ${LINES.join("\n    ")}\n  `],
  ["in another order", LINES.toReversed().join("\n")],
  ["in lower case", TEXT.toLowerCase()],
  ["with a folded line", TEXT.replace("20900105", "209\r\n 00105")],
  ["with an EXDATE after its end", `${TEXT},20900120T080000`],
  ["with EXDATEs in UTC", [...LINES.slice(0, 2), "EXDATE:20900104T070000Z", "EXDATE:20900105T070000Z"].join("\n")],
])("calendar text %s is stored as the start, the zone and the exceptions", async (_, recurrence) => {
  const { client } = await calendarWorld();
  const stored = await client.schedule(reminder({ recurrence }));
  expect({ ...stored, recurrence: stored.recurrence.toUpperCase() }).toMatchObject({
    recurrence: "FREQ=DAILY;COUNT=4",
    timezone: "Europe/Berlin",
    next_fire_at: new Date("2090-01-03T07:00Z"),
    exceptions: [{ skip: "2090-01-04T08:00" }, { skip: "2090-01-05T08:00" }],
  });
  expect((await client.preview({ recurrence })).occurrences).toEqual([
    new Date("2090-01-03T07:00Z"),
    new Date("2090-01-06T07:00Z"),
  ]);
});

test.each([
  [{ recurrence: TEXT, timezone: "Asia/Tokyo" }, "timezone: differs from the TZID"],
  [{ recurrence: TEXT, next_fire_at: "2090-01-04T08:00" }, "next_fire_at: differs from the DTSTART"],
  [{ recurrence: `${TEXT}\nRDATE:20900109T080000` }, 'has the line "RDATE"'],
  [{ recurrence: LINES[0] }, "needs one RRULE line"],
  [{ recurrence: TEXT.replace("20900104T08", "20900104T09") }, "is not an occurrence"],
  [{ recurrence: TEXT.replace("20900103", "20900230") }, "which is not a time"],
  [{ recurrence: TEXT.replaceAll("Europe/Berlin", "W. Europe Standard Time") }, "TZID"],
])("%j is refused", async (fields, cause) => {
  const { client } = await calendarWorld();
  expect(await refusalOf(() => client.schedule(reminder(fields)))).toContain(cause);
});

test.each(["schedule", "replace", "update"])(
  "by %s, a calendar that has begun sends nothing from its past",
  async (how) => {
    const world = await calendarWorld("01-03T15:00");
    if (how === "update") await world.client.schedule(reminder({ recurrence: "@yearly" }));
    const save = () =>
      how === "update"
        ? world.client.update("s", { recurrence: TEXT })
        : world.client[how](reminder({ recurrence: TEXT }));
    await save();
    await world.goTo("01-04T15:00");
    await save();
    await world.goTo("02-01T00:00");
    expect(world.sentAt()).toEqual(["01-06T07:00"]);
  },
);

test("plain SQL is told where the lines go", async () => {
  const world = await calendarWorld();
  await world.insert({ recurrence: TEXT });
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([
    { reason: "invalid", last_error: expect.stringContaining("next_fire_at") },
  ]);
});

/** The local times that ical.js gives for an event. */
function expand(event) {
  const expansion = new ICAL.RecurExpansion({ component: event, dtstart: event.getFirstPropertyValue("dtstart") });
  const times = [];
  for (let time = expansion.next(); time; time = expansion.next()) times.push(time.toString().slice(0, 16));
  return times;
}

test("for what ical.js writes, upcoming and the ticks give the occurrences that it does", async () => {
  const calendars = fc.record({
    // Each of these has the start, which is a Wednesday. ical.js counts a start that its rule does not have.
    rule: fc.constantFrom(
      "DAILY",
      "DAILY;INTERVAL=3",
      "WEEKLY;BYDAY=MO,WE",
      "WEEKLY;INTERVAL=2;BYDAY=WE,SU",
      "MONTHLY;BYDAY=2WE",
    ),
    count: fc.integer({ min: 3, max: 9 }),
    time: fc.constantFrom("02:30", "08:00", "23:45"),
    zone: fc.constantFrom("Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Pacific/Kiritimati"),
    left: fc.uniqueArray(fc.integer({ min: 1, max: 8 }), { maxLength: 6 }),
  });
  for (const { rule, count, time, zone, left } of fc.sample(calendars, { seed: 1, numRuns: 25 })) {
    const event = new ICAL.Component("vevent");
    const inZone = (name, local) =>
      event.addPropertyWithValue(name, ICAL.Time.fromDateTimeString(`${local}:00`)).setParameter("tzid", zone);
    inZone("dtstart", `2090-03-08T${time}`);
    event.addPropertyWithValue("rrule", ICAL.Recur.fromString(`FREQ=${rule};COUNT=${count}`));
    for (const local of expand(event).filter((_, index) => left.includes(index))) inZone("exdate", local);
    const recurrence = event.getAllProperties().map((property) => property.toICALString());

    const world = await calendarWorld("03-01T00:00");
    await world.client.schedule(reminder({ recurrence: recurrence.join("\r\n") }));
    const going = (await world.client.upcoming("s", { limit: 20 })).filter(({ at }) => at);
    expect(going.map(({ occurrence }) => occurrence)).toEqual(expand(event));
    await world.goTo("12-31T00:00");
    expect(world.receiver.events.map(({ body }) => new Date(body.timestamp))).toEqual(going.map(({ at }) => at));
  }
});
