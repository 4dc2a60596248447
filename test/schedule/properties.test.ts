import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { InvalidInput } from "../../src/input/invalid-input.ts";
import { parseBackoff, parseDuration } from "../../src/schedule/duration.ts";
import { parseInstant } from "../../src/schedule/instant.ts";
import { parseRecurrence } from "../../src/schedule/recurrence.ts";
import { nextOpening, parseSendWindow } from "../../src/schedule/send-window.ts";
import { anchorSeries, latestOccurrence, nextOccurrence } from "../../src/schedule/series.ts";
import { DAY, EARLIEST_TIME, HOUR, LATEST_TIME, MINUTE, toIso } from "../../src/schedule/time.ts";
import { parseZone } from "../../src/schedule/zone.ts";
import { CLOCK_CHANGES } from "./clock-oracle.ts";
import { attempt, refusalOf } from "./refusal.ts";

fc.configureGlobal({ seed: 5545, numRuns: 300 });

const berlin = parseZone("Europe/Berlin");

const PARSERS: [name: string, parse: (text: string) => unknown, samples: string[]][] = [
  ["duration", (text) => parseDuration(text, "delay"), ["1h30m", "2 hours and 1.5 minutes"]],
  ["backoff", (text) => parseBackoff(text, "backoff"), ["5m,1h,12h"]],
  ["zone", parseZone, ["America/New_York", "Etc/GMT+5", "UTC"]],
  ["time", (text) => parseInstant(text, "at", berlin), ["2024-02-29T09:00:00.250+05:30", "9999-12-31 23:59"]],
  ["window", (text) => nextOpening(parseSendWindow(text), berlin, EARLIEST_TIME), ["mon,fri-sun 22:00-06:00"]],
  [
    "recurrence",
    (text) => anchorSeries(parseRecurrence(text), berlin, EARLIEST_TIME),
    [
      "*/5 9-17 1,15W,L jan-jun mon#2",
      "@daily",
      "every 1h30m",
      "RRULE:FREQ=MONTHLY;INTERVAL=2;BYDAY=1MO,-1FR;BYSETPOS=1;COUNT=10",
      "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYHOUR=9;UNTIL=20300101T000000Z",
    ],
  ],
];

/** Near misses get much further into a parser than random text does. */
function mistyped(samples: string[]): fc.Arbitrary<string> {
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", ..."0123456789 ,;:=-+*/#?.@LWTZé\n"));
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { maxLength: 3 })).map(([sample, edits]) =>
    edits.reduce((text, [position, removed, inserted]) => {
      const at = position % (text.length + 1);
      return text.slice(0, at) + inserted + text.slice(at + removed);
    }, sample),
  );
}

describe.each(PARSERS)("the %s parser", (_name, parse, samples) => {
  it("answers or refuses, and throws nothing else", () => {
    const text = fc.oneof({ arbitrary: mistyped(samples), weight: 4 }, fc.string({ unit: "binary" }));
    fc.assert(
      fc.property(text, (input) => void attempt(() => parse(input))),
      { numRuns: 1500 },
    );
  });

  it("refuses over-long input without repeating it", () => {
    expect(refusalOf(() => parse("1".repeat(1_000_000)))).toMatch(
      /^\w+: is 1000000 characters long; shorten it to \d+/,
    );
  });
});

it("reads any number or Date as a plausible whole time, or refuses it", () => {
  fc.assert(
    fc.property(fc.oneof(fc.double(), fc.maxSafeInteger(), fc.date()), (value) => {
      const parsed = attempt(() => parseInstant(value, "at", undefined));
      if (parsed instanceof InvalidInput) return true;
      return Number.isInteger(parsed.instant) && parsed.instant >= EARLIEST_TIME && parsed.instant <= LATEST_TIME;
    }),
  );
});

it("reads back any time written as ISO 8601", () => {
  const anyTime = fc.integer({ min: EARLIEST_TIME, max: LATEST_TIME });
  fc.assert(fc.property(anyTime, (time) => parseInstant(toIso(time), "at", undefined).instant === time));
});

describe("near a clock change", () => {
  const moment = fc
    .tuple(fc.constantFrom(...CLOCK_CHANGES), fc.integer({ min: -DAY, max: DAY }))
    .map(([[name, date], shift]) => ({ zone: parseZone(name), time: Date.parse(date) + shift }));

  const joined = (separator: string, ...choices: string[][]) =>
    fc.tuple(...choices.map((values) => fc.constantFrom(...values))).map((parts) => parts.join(separator));
  const rule = fc.oneof(
    joined(" ", ["*", "0", "*/25"], ["*", "2", "*/2", "0-3"], ["*", "L", "1,15"], ["*", "3,10"], ["*", "sun", "1-5"]),
    fc.integer({ min: 60, max: 200_000 }).map((seconds) => `every ${seconds}s`),
    joined(
      ";",
      ["FREQ=MINUTELY", "FREQ=HOURLY", "FREQ=DAILY", "FREQ=WEEKLY", "FREQ=MONTHLY", "FREQ=YEARLY"],
      ["", "INTERVAL=11"],
      ["", "BYDAY=SA,SU"],
      ["", "BYHOUR=1,2,3"],
      ["", "COUNT=3"],
    ),
  );

  it("occurrences rise strictly, and are the same from wherever they are asked for", () => {
    fc.assert(
      fc.property(rule, moment, fc.nat(), (text, { zone, time }, jitter) => {
        const recurrence = parseRecurrence(text);
        const anchor = anchorSeries(recurrence, zone, time);
        const next = (after: number) => nextOccurrence(recurrence, zone, anchor, after);

        let previous = time - 1;
        for (let step = 0; step < 5; step++) {
          const occurrence = next(previous);
          expect(occurrence === null).toBe(text.includes("COUNT=3") && step === 3);
          if (occurrence === null) return;
          expect(occurrence).toBeGreaterThan(previous);
          const between = previous + (jitter % (occurrence - previous));
          expect(next(between)).toBe(occurrence);
          expect(latestOccurrence(recurrence, zone, anchor, time - 1, between)).toBe(previous);
          previous = occurrence;
        }
      }),
    );
  });

  it("a window opens at the first minute that is inside it", () => {
    const minuteOfDay = fc.nat(24 * 60 - 1).map((minute) => minute * MINUTE);
    const clock = (time: number) => toIso(time).slice(11, 16);
    fc.assert(
      fc.property(minuteOfDay, minuteOfDay, moment, (first, last, { zone, time }) => {
        const isOpen = (instant: number) => {
          const [now, from, to] = [clock(zone.toWall(instant)), clock(first), clock(last)];
          return from <= to ? now >= from && now <= to : now >= from || now <= to;
        };
        const opening = nextOpening(parseSendWindow(`${clock(first)}-${clock(last)}`), zone, time);
        expect(isOpen(opening)).toBe(true);
        expect(opening).toBeGreaterThanOrEqual(time);
        for (let earlier = opening - 1; earlier >= time; earlier -= HOUR / 4) expect(isOpen(earlier)).toBe(false);
      }),
    );
  });
});
