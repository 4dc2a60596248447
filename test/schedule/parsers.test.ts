import { describe, expect, it } from "vitest";
import { boundedCache } from "../../src/schedule/bounded-cache.ts";
import { parseBackoff, parseDuration } from "../../src/schedule/duration.ts";
import { parseInstant } from "../../src/schedule/instant.ts";
import { parseRecurrence } from "../../src/schedule/recurrence.ts";
import { nextOpening, parseSendWindow } from "../../src/schedule/send-window.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/schedule/time.ts";
import { parseZone } from "../../src/schedule/zone.ts";
import { refusalOf } from "./refusal.ts";

describe("durations", () => {
  it.each([
    ["15m", 15 * MINUTE],
    [" 2  Hours ", 2 * HOUR],
    ["1h30m", 90 * MINUTE],
    ["1 hour and 30 mins", 90 * MINUTE],
    ["1.5h", 90 * MINUTE],
    ["1w1d", 8 * DAY],
    ["1s500ms", 1500],
  ])("reads %j", (text, duration) => expect(parseDuration(text, "delay")).toBe(duration));

  it.each([
    ["", /^delay: "" is not a duration; give a number and a unit/],
    ["15", /give a number and a unit/],
    ["-5m", /give a number and a unit/],
    ["1h30", /give a number and a unit/],
    ["1 month", /"month" is not a unit of fixed length; use ms, s, m, h, d or w/],
    ["1m 5m", /each unit once, largest first/],
    ["9999d", /3660 days or less/],
  ])("refuses %j", (text, message) => expect(refusalOf(() => parseDuration(text, "delay"))).toMatch(message));

  it("reads backoff steps", () => {
    expect(parseBackoff("30s, 1H30M ,12 hours,", "backoff")).toEqual([30 * SECOND, 90 * MINUTE, 12 * HOUR]);
  });

  it.each([
    ["", /^BACKOFF: has an empty step/],
    ["1m,,5m", /empty step/],
    ["1m 5m 30m", /not one duration/],
    ["1m,31d", /"31d" is too long; use 30 days or less/],
    ["1m,".repeat(21), /21 steps; use 20 or fewer/],
  ])("refuses the backoff %j", (text, message) => {
    expect(refusalOf(() => parseBackoff(text, "BACKOFF"))).toMatch(message);
  });
});

describe("zones", () => {
  it.each([
    ["utc", "UTC", 0],
    [" GMT ", "UTC", 0],
    ["Etc/UTC", "UTC", 0],
    ["europe/BERLIN\n", "Europe/Berlin", 1],
    ["Europe/London", "Europe/London", 0],
    ["America / New York", "America/New_York", -5],
    ["Asia/Kolkata", "Asia/Kolkata", 5.5],
    ["Egypt", "Egypt", 2],
  ])("reads %j", (text, name, hours) => {
    const zone = parseZone(text);
    const time = Date.parse("2021-01-15T12:00:00.123Z");
    expect([zone.name, zone.toWall(time) - time]).toEqual([name, hours * HOUR]);
  });

  it.each([
    ...["EST", "pst", "CET", "BST", "IST", "AEST"].map((name) => [name, /is an abbreviation/] as const),
    ...["+02:00", "UTC+2", "GMT -5"].map((name) => [name, /is an offset/] as const),
    ...["", "Berlin", "Mars/Olympus"].map((name) => [name, /is not a known time zone/] as const),
  ])("refuses %j", (name, cause) => {
    const message = refusalOf(() => parseZone(name));
    expect(message).toMatch(cause);
    expect(message).toMatch(/^timezone: .*use an IANA name/);
  });

  it("are cached up to a limit", () => {
    const cached = boundedCache(2, (key) => ({ key }));
    const [a, , c] = ["a", "b", "c"].map(cached);
    expect(cached("c")).toBe(c);
    expect(cached("a")).not.toBe(a);
  });
});

describe("recurrences", () => {
  it.each([
    ["  0\t9  * *  MON-FRI\n", "0 9 * * mon-fri"],
    ["0, 30 9 * January Monday, Friday;", "0,30 9 * jan mon,fri"],
    ["@Daily", "0 0 * * *"],
    ["@hourly", "0 * * * *"],
    ["Every 2 Hours", "every 120m"],
    ["every hour", "every 60m"],
    ["@every 1h30m", "every 90m"],
    ["rrule:freq=weekly;byday=mo,we;", "FREQ=WEEKLY;BYDAY=MO,WE"],
    ["RRULE: FREQ = WEEKLY ; BYDAY = MO, WE, MO ; ", "FREQ=WEEKLY;BYDAY=MO,WE"],
  ])("reads %j as %j", (typed, plain) => expect(parseRecurrence(typed)).toEqual(parseRecurrence(plain)));

  it.each([
    ["", /^recurrence: "" is not a rule; use cron .* an interval .* or an RRULE/],
    ["daily", /is not a rule/],
    ["2027-01-01T09:00:00", /is not a rule/],
    ["0 0 9 * * *", /five fields .* not 6; leave out seconds/],
    ["0 9 * *", /not 4; write \*/],
    ["60 * * * *", /"60" is not a valid cron minute; use 0-59/],
    ["*/0 * * * *", /cron minute/],
    ["0 9:30 * * *", /"9:30" is not a valid cron hour/],
    ["0 9 32 * *", /cron day of month/],
    ["0 9 * 13 *", /cron month/],
    ["0 9 1 * +mon", /cron day of week/],
    ["0 9 * * fri-mon", /cron day of week; .*rising ranges/],
    ["0 9 30 2 *", /never occurs.*use L/],
    ["@reboot", /not a cron nickname; use one of @hourly/],
    ["every 30s", /use every 1m or longer/],
    ["every 15", /give a number and a unit/],
    ["every month", /not a fixed length of time; use cron/],
    ["every day at 9", /not a fixed length of time/],
    ["every monday", /not a fixed length of time/],
    ["BYDAY=MO", /needs a frequency/],
    ["FREQ=SECONDLY", /use one of MINUTELY/],
    ["FREQ=DAILY;BYHOUR=25", /"BYHOUR=25" is not allowed; use a number from 0 to 23/],
    ["FREQ=DAILY;BYSECOND=0,30", /a single number/],
    ["FREQ=DAILY;INTERVAL=0", /from 1 to 100000/],
    ["FREQ=DAILY;COUNT=1001", /or UNTIL for a longer series/],
    ["FREQ=DAILY;UNTIL=20270230", /a real date/],
    ["FREQ=DAILY;COUNT=2;UNTIL=20270101", /keep one/],
    ["FREQ=DAILY;FREQ=WEEKLY", /FREQ appears twice/],
    ["FREQ=DAILY;BYHOURS=9", /"BYHOURS" is not a supported RRULE part/],
    ["RSCALE=HEBREW;FREQ=YEARLY", /"RSCALE" is not a supported/],
    ["FREQ=WEEKLY;BYDAY=MON", /a day such as MO/],
    ["FREQ=WEEKLY;BYDAY=2MO", /use FREQ=MONTHLY/],
    ["FREQ=WEEKLY;BYMONTHDAY=1", /no meaning with FREQ=WEEKLY; use FREQ=MONTHLY/],
    ["FREQ=MONTHLY;BYMONTHDAY=0", /from 1 to 31/],
    ["FREQ=MONTHLY;BYSETPOS=1", /nothing to choose from/],
    ["FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", /never occurs.*use BYMONTHDAY=-1/],
    ["DTSTART:20270101T090000Z\nRRULE:FREQ=DAILY", /give the start in next_fire_at/],
    ["RRULE:FREQ=DAILY\nEXDATE:20270101T090000Z", /only a single RRULE/],
  ])("refuses %j", (text, message) => expect(refusalOf(() => parseRecurrence(text))).toMatch(message));
});

describe("send windows", () => {
  // 1 January 2024 is a Monday.
  const january = (time: string) => Date.parse(`2024-01-${time}+01:00`);

  it.each([
    ["08:00-21:00", "01T07:59:59.999", "01T08:00"],
    ["08:00-21:00", "01T08:00", "01T08:00"],
    ["08:00-21:00", "01T21:00:59.999", "01T21:00:59.999"],
    ["08:00-21:00", "01T21:01", "02T08:00"],
    ["09:00-09:00", "01T09:01", "02T09:00"],
    ["18:00-24:00", "01T23:59:30", "01T23:59:30"],
    ["18:00-24:00", "02T00:00", "02T18:00"],
    ["22:00-06:00", "02T06:00:30", "02T06:00:30"],
    ["22:00-06:00", "02T06:01", "02T22:00"],
    ["mon-fri 09:00-17:00", "05T17:01", "08T09:00"],
    ["mon 09:00-17:00", "01T17:01", "08T09:00"],
    ["fri-mon 09:00-17:00", "02T10:00", "05T09:00"],
    ["fri-mon 09:00-17:00", "07T10:00", "07T10:00"],
    ["fri 22:00-06:00", "06T05:00", "06T05:00"],
    ["fri 22:00-06:00", "05T05:00", "05T22:00"],
    [" Monday, Thurs – SAT  9:00 - 17:00 ", "02T10:00", "04T09:00"],
  ])("%j at %s is open at %s", (text, time, opening) => {
    expect(nextOpening(parseSendWindow(text), parseZone("Europe/Berlin"), january(time))).toBe(january(opening));
  });

  it.each([
    ["", /^send_window: "" is not a window/],
    ["9am-5pm", /24-hour times, as in 08:00-21:00/],
    ["mon-fri", /is not a window/],
    ["09:00-12:00,13:00-17:00", /one range/],
    ["09:00-25:00", /25:00 is not a time of day; use 00:00 to 23:59/],
    ["09:60-17:00", /not a time of day/],
    ["weekdays 09:00-17:00", /"weekdays" is not a day or a range of days; use names/],
    ["mon-wed-fri 09:00-17:00", /not a day or a range/],
  ])("refuses %j", (text, message) => expect(refusalOf(() => parseSendWindow(text))).toMatch(message));
});

describe("times", () => {
  const instant = Date.parse("2024-01-02T09:00Z");

  it.each([
    instant,
    new Date(instant),
    "2024-01-02T09:00:00.000Z",
    " 2024-01-02 09:00z ",
    "2024-01-02t14:30:00+05:30",
    "2024-01-02 04:00:00 -0500",
    "2024-01-02 10:00:00.000999+01",
  ])("reads %j whatever the zone", (value) => {
    expect(parseInstant(value, "at", parseZone("Asia/Tokyo"))).toEqual({ instant });
  });

  it.each([
    ["2021-07-01T09:00:00.25", "2021-07-01T13:00:00.250Z", "2021-07-01T09:00:00.250Z"],
    ["2021-07-01", "2021-07-01T04:00Z", "2021-07-01T00:00Z"],
    ["2021-03-14T02:30", "2021-03-14T07:30Z", "2021-03-14T02:30Z"],
    ["2021-11-07T01:30", "2021-11-07T05:30Z", "2021-11-07T01:30Z"],
  ])("reads %s in the zone", (text, instant, wall) => {
    expect(parseInstant(text, "at", parseZone("America/New_York"))).toEqual({
      instant: Date.parse(instant),
      wall: Date.parse(wall),
    });
  });

  it.each([
    [instant / 1000, /^at: 1704186000 looks like seconds; multiply by 1000/],
    [instant * 1000, /microseconds; divide by 1000 /],
    [instant * 1e6, /nanoseconds/],
    [instant + 0.5, /round it/],
    [Number.NaN, /not a time/],
    [-1, /not a time/],
    [new Date(Number.NaN), /invalid Date/],
    [new Date(instant / 1000), /make the Date from epoch milliseconds/],
    [String(instant), /without quotes/],
    ["01/02/2024", /not an ISO 8601 time; write it as/],
    ["2024-02-30T09:00Z", /does not exist/],
    ["2023-02-29T09:00Z", /does not exist/],
    ["2024-01-02T24:00Z", /does not exist/],
    ["2024-01-02T09:00+25:00", /impossible offset/],
    ["0024-01-02T09:00Z", /check the year/],
    ["2024-01-02T09:00", /has no offset; add one.*or set timezone/],
  ])("refuses %s", (value, message) => expect(refusalOf(() => parseInstant(value, "at", undefined))).toMatch(message));
});
