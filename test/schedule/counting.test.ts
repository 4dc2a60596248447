import fc from "fast-check";
import { expect, test } from "vitest";
import { parseRecurrence } from "../../src/schedule/recurrence.ts";
import { anchorLazily, anchorSeries, countPast, nextOccurrence } from "../../src/schedule/series.ts";
import { DAY, HOUR, toIso } from "../../src/schedule/time.ts";
import { parseZone } from "../../src/schedule/zone.ts";

const UTC = parseZone("UTC");
const DAYS = ["SU", "MO", "TU", "WE", "TH", "FR", "SA"];

test("a COUNT that is counted as the series goes gives what counting it at once does, however time jumps", () => {
  const rules = fc.constantFrom("HOURLY", "MINUTELY;INTERVAL=25", "DAILY", "WEEKLY;BYDAY=MO,SU", "MONTHLY;BYDAY=-1FR");
  const starts = fc.integer({ min: 0, max: 200 }).map((hours) => Date.parse("2021-03-08T00:30Z") + hours * HOUR);
  const jumps = fc.array(fc.constantFrom("next", "next", HOUR, 3 * DAY, 90 * DAY), { minLength: 8, maxLength: 8 });
  const zone = parseZone("America/New_York");
  const property = fc.property(rules, fc.integer({ min: 1, max: 9 }), starts, jumps, (text, count, start, steps) => {
    const rule = parseRecurrence(`FREQ=${text};COUNT=${count}`);
    const whole = anchorSeries(rule, zone, start);
    let [anchor, time] = [anchorLazily(rule, zone, start), start - 1];
    for (const step of steps) {
      anchor = JSON.parse(JSON.stringify(countPast(rule, zone, anchor, time)));
      const next = nextOccurrence(rule, zone, anchor, time);
      expect(next).toBe(nextOccurrence(rule, zone, whole, time));
      time = step === "next" ? (next ?? time) : time + step;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

/** ISO 8601: a week belongs to the year of its Thursday. */
function weekOf(time) {
  const thursday = new Date(time + (3 - ((new Date(time).getUTCDay() + 6) % 7)) * DAY);
  return Math.floor((thursday.getTime() - Date.UTC(thursday.getUTCFullYear(), 0, 1)) / (7 * DAY)) + 1;
}

test.each([1, 52, 53])("BYWEEKNO=%i finds every such day, from any start around New Year", (week) => {
  for (const from of ["2026-12-27", "2027-12-27", "2029-12-27"]) {
    for (let offset = 0; offset < 10; offset++) {
      const start = Date.parse(`${from}T09:00Z`) + offset * DAY;
      for (const days of [["SU"], ["MO", "FR", "SA"], []]) {
        const wanted = days.length > 0 ? days : [DAYS[new Date(start).getUTCDay()]];
        const expected = [];
        for (let day = start; expected.length < 3; day += DAY) {
          if (weekOf(day) === week && wanted.includes(DAYS[new Date(day).getUTCDay()])) expected.push(toIso(day));
        }
        const text = `FREQ=YEARLY;BYWEEKNO=${week};COUNT=3${days.length > 0 ? `;BYDAY=${days}` : ""}`;
        const rule = parseRecurrence(text);
        const anchor = anchorSeries(rule, UTC, start);
        const found = [];
        for (let at = nextOccurrence(rule, UTC, anchor, 0); at !== null; at = nextOccurrence(rule, UTC, anchor, at)) {
          found.push(toIso(at));
        }
        expect(found, `${text} from ${toIso(start)}`).toEqual(expected);
      }
    }
  }
});
