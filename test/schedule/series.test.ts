import { describe, expect, it } from "vitest";
import { parseInstant } from "../../src/schedule/instant.ts";
import { parseRecurrence } from "../../src/schedule/recurrence.ts";
import { nextOpening, parseSendWindow } from "../../src/schedule/send-window.ts";
import { anchorSeries, latestOccurrence, nextOccurrence, warmUp } from "../../src/schedule/series.ts";
import { DAY, HOUR, MINUTE, toIso } from "../../src/schedule/time.ts";
import { parseZone } from "../../src/schedule/zone.ts";
import { CLOCK_CHANGES, type Reading, STEP, watchClock } from "./clock-oracle.ts";
// Expected values come from python-dateutil and from brute force over zoneinfo.
import cases from "./fixtures/recurrence-cases.json" with { type: "json" };
import { refusalOf } from "./refusal.ts";

const NEW_YORK = "America/New_York";

function series(rule: string, start: string | number, timezone = "UTC") {
  const recurrence = parseRecurrence(rule);
  const zone = parseZone(timezone);
  const { instant, wall } = parseInstant(start, "next_fire_at", zone);
  const anchor = JSON.parse(JSON.stringify(anchorSeries(recurrence, zone, instant, wall)));
  const next = (after: number) => nextOccurrence(recurrence, zone, anchor, after);
  return {
    next,
    latest: (from: string, until: string) =>
      toIso(latestOccurrence(recurrence, zone, anchor, Date.parse(from), Date.parse(until))),
    take(count: number) {
      const times: number[] = [];
      for (let time = next(0); time !== null && times.length < count; time = next(time)) times.push(time);
      return times;
    },
  };
}

const times = (...texts: string[]) => texts.map(Date.parse);

describe("known series", () => {
  it.each(cases)("$name", ({ recurrence, timezone, start, expected, ends }) => {
    const { take } = series(recurrence, start, timezone);
    expect(take(expected.length)).toEqual(times(...expected));
    if (ends) {
      const all = take(ends.count + 1);
      expect([all.length, all.at(-1)]).toEqual([ends.count, Date.parse(ends.last)]);
    }
  });
});

describe.each(CLOCK_CHANGES)("the clock change in %s on %s", (timezone, date) => {
  const readings = watchClock(timezone, date);
  const [{ instant: start, wall: startWall }] = readings as [Reading];
  const minutes = (wall: number) => (wall % DAY) / MINUTE;

  /** Asks from every step near the change, not only from occurrences. */
  function expectNext(label: string, next: (after: number) => number | null, fires: (reading: Reading) => boolean) {
    const expected = readings.filter(fires).map(({ instant }) => instant);
    const probes = readings
      .map(({ instant }) => instant)
      .filter((instant, index) => index % 24 === 0 || Math.abs(instant - change) <= 2 * HOUR)
      .flatMap((instant) => [instant - 1, instant])
      .filter((after) => after < (expected.at(-1) ?? 0));
    expect(probes.length).toBeGreaterThan(0);
    expect(probes.map(next), label).toEqual(probes.map((after) => expected.find((instant) => instant > after)));
  }
  const change = readings.find(({ instant, wall }) => wall - instant !== startWall - start)?.instant ?? Number.NaN;

  it("is a real change", () => expect(change).not.toBeNaN());

  it("fires each wall time once", () => {
    const rules: [string, (wall: number) => boolean][] = [
      ["0 0 * * *", (wall) => minutes(wall) === 0],
      ["30 2 * * *", (wall) => minutes(wall) === 150],
      ["15,45 0-3,23 * * *", (wall) => minutes(wall) % 30 === 15 && (minutes(wall) + 60) % 1440 < 300],
      ["0 */2 * * *", (wall) => minutes(wall) % 120 === 0],
      ["FREQ=DAILY;BYHOUR=1,2;BYMINUTE=30", (wall) => [90, 150].includes(minutes(wall))],
      ["FREQ=HOURLY", (wall) => (wall - startWall) % HOUR === 0],
      ["FREQ=MINUTELY;INTERVAL=45", (wall) => (wall - startWall) % (3 * STEP) === 0],
    ];
    for (const [rule, matches] of rules) {
      expectNext(rule, series(rule, start, timezone).next, ({ due }) => due.some(matches));
    }
  });

  it("keeps the real-time cadence of intervals and of cron with * for the hour", () => {
    const rules: [string, (reading: Reading) => boolean][] = [
      ["0 * * * *", ({ wall }) => wall % HOUR === 0],
      ["*/15 * * * *", () => true],
      ["30 * * * fri,sun", ({ wall }) => minutes(wall) % 60 === 30 && [5, 0].includes(new Date(wall).getUTCDay())],
      ["every 45m", ({ instant }) => (instant - start) % (3 * STEP) === 0],
    ];
    for (const [rule, fires] of rules) expectNext(rule, series(rule, start, timezone).next, fires);
  });

  it("opens a send window when the clock first shows a time inside it", () => {
    const windows: [string, (minute: number) => boolean][] = [
      ["08:00-20:59", (minute) => minute >= 480 && minute < 1260],
      ["02:15-02:44", (minute) => minute >= 135 && minute < 165],
      ["01:00-01:29", (minute) => minute >= 60 && minute < 90],
      ["02:30-04:59", (minute) => minute >= 150 && minute < 300],
      ["23:30-00:29", (minute) => minute >= 1410 || minute < 30],
    ];
    for (const [text, isOpen] of windows) {
      const opening = (after: number) =>
        nextOpening(parseSendWindow(text), parseZone(timezone), (Math.floor(after / STEP) + 1) * STEP);
      expectNext(text, opening, ({ wall }) => isOpen(minutes(wall)));
    }
  });
});

describe("the start of a series", () => {
  it("is an interval's first occurrence, and sets its phase", () => {
    expect(series("every 90m", "2024-01-01T09:00:07.250Z").take(2)).toEqual(
      times("2024-01-01T09:00:07.250Z", "2024-01-01T10:30:07.250Z"),
    );
  });

  it("is a matching RRULE's first occurrence, whose later ones fall on whole seconds", () => {
    expect(series("FREQ=DAILY;COUNT=2", "2024-01-01T09:00:00.250Z").take(3)).toEqual(
      times("2024-01-01T09:00:00.250Z", "2024-01-02T09:00:00Z"),
    );
    expect(series("FREQ=DAILY;UNTIL=20240101T090000Z", "2024-01-01T09:00:00.250Z").take(2)).toHaveLength(1);
  });

  it("is neither fired nor counted when the RRULE does not match it", () => {
    expect(series("FREQ=WEEKLY;BYDAY=WE;COUNT=1", "2024-01-01T09:00Z").take(2)).toEqual(times("2024-01-03T09:00Z"));
  });

  it("does not reach back to a cron minute that has begun", () => {
    expect(series("0 9 * * *", "2024-01-01T09:00:00.001Z").take(1)).toEqual(times("2024-01-02T09:00Z"));
  });

  it("keeps a time of day that was skipped on the first day", () => {
    expect(series("FREQ=DAILY", "2021-03-14T02:30", NEW_YORK).take(2)).toEqual(
      times("2021-03-14T03:30-04:00", "2021-03-15T02:30-04:00"),
    );
  });

  it("may be in the second pass of a repeated hour", () => {
    expect(series("FREQ=MINUTELY;INTERVAL=20;COUNT=2", "2021-11-07T01:30-05:00", NEW_YORK).take(3)).toEqual(
      times("2021-11-07T01:30-05:00", "2021-11-07T02:10-05:00"),
    );
  });
});

describe("the end of a series", () => {
  it.each([
    ["20240103", 3],
    ["2024-01-03", 3],
    ["20240103T210000", 3],
    ["20240103T205959", 2],
    ["20240103T210000Z", 2],
  ])("reads UNTIL=%s in the zone unless it ends in Z", (until, count) => {
    expect(series(`FREQ=DAILY;UNTIL=${until}`, "2024-01-01T21:00", NEW_YORK).take(9)).toHaveLength(count);
  });

  it.each(["FREQ=HOURLY", "FREQ=MINUTELY;INTERVAL=25"])("gives %s exactly COUNT occurrences across a gap", (rule) => {
    const take = (text: string) => series(text, "2021-03-14T01:00", NEW_YORK).take(9);
    for (let count = 1; count < 9; count++) expect(take(`${rule};COUNT=${count}`)).toEqual(take(rule).slice(0, count));
  });

  it("reaches the largest COUNT", () => {
    const { next } = series("FREQ=WEEKLY;COUNT=1000", "2000-01-03T09:00Z");
    const last = Date.parse("2000-01-03T09:00Z") + 999 * 7 * DAY;
    expect([next(last - 1), next(last)]).toEqual([last, null]);
  });

  it.each(["0 9 * * *", "every 1d", "FREQ=DAILY", "FREQ=DAILY;COUNT=5"])("comes with the year 9999 for %s", (rule) => {
    expect(series(rule, "9999-12-30T09:00Z").take(5)).toHaveLength(2);
  });

  it.each([
    ["FREQ=DAILY;UNTIL=20231231", /UNTIL is before the first occurrence; move UNTIL later/],
    ["FREQ=DAILY;INTERVAL=7;BYDAY=TU", /never occurs at or after its start/],
    ["FREQ=HOURLY;INTERVAL=2;BYHOUR=10", /reached its limit; check that some date matches all of the rule's parts/],
    ["FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6", /reached its limit/],
    ["FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29;COUNT=1000", /too rarely to reach its COUNT; lower COUNT/],
  ])("refuses %s", (rule, message) => {
    expect(refusalOf(() => series(rule, "2024-01-01T09:00Z"))).toMatch(message);
  });

  it("is not assumed when the search gives up", () => {
    const { next } = series("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29;BYDAY=TH", "2024-02-29T09:00Z");
    expect(refusalOf(() => next(Date.parse("2024-03-01")))).toMatch(/reached its limit/);
  });
});

describe("the latest occurrence", () => {
  it.each(["* * * * *", "every 1m", "FREQ=MINUTELY"])("is found for %s after ten years", (rule) => {
    const { latest } = series(rule, "2014-01-01T00:00Z", NEW_YORK);
    expect(latest("2014-01-01T00:00Z", "2024-06-01T12:34:56Z")).toBe("2024-06-01T12:34:00.000Z");
  });

  it("includes the upper bound, and stops at the end of the series", () => {
    const { latest } = series("FREQ=DAILY;COUNT=5", "2024-01-01T09:00Z");
    expect(latest("2024-01-01T09:00Z", "2024-01-03T09:00Z")).toBe("2024-01-03T09:00:00.000Z");
    expect(latest("2024-01-01T09:00Z", "2025-01-01T00:00Z")).toBe("2024-01-05T09:00:00.000Z");
  });

  it("is a hand-moved time when nothing follows it", () => {
    const { latest } = series("0 9 * * *", "2024-01-01T09:00Z");
    expect(latest("2024-01-01T11:11Z", "2024-01-02T08:59Z")).toBe("2024-01-01T11:11:00.000Z");
  });
});

it("warms up", () => expect(warmUp).not.toThrow());
