import { DAY, MINUTE } from "../../src/schedule/time.ts";

/** Every offset and every change of offset in these tests is a multiple of this. */
export const STEP = 15 * MINUTE;

/** A zone and a UTC date on which its clocks changed. All are past: runtimes disagree about future rules. */
export const CLOCK_CHANGES: [zone: string, date: string][] = Object.entries({
  "America/New_York": ["2021-03-14", "2021-11-07"],
  "America/St_Johns": ["2021-03-14", "2021-11-07"],
  "America/Havana": ["2021-03-14", "2021-11-07"],
  "America/Sao_Paulo": ["2018-02-18", "2018-11-04"],
  "America/Santiago": ["2021-04-04", "2021-09-05"],
  "America/Nuuk": ["2021-03-28", "2021-10-31"],
  "America/Caracas": ["2007-12-09", "2016-05-01"],
  "Europe/London": ["2021-03-28", "2021-10-31"],
  "Europe/Berlin": ["2021-03-28", "2021-10-31"],
  "Africa/Casablanca": ["2021-04-11", "2021-05-16"],
  "Africa/Cairo": ["2023-04-27", "2023-10-26"],
  "Asia/Tehran": ["2021-03-21", "2021-09-21"],
  "Asia/Pyongyang": ["2015-08-14", "2018-05-04"],
  "Australia/Sydney": ["2021-04-03", "2021-10-02"],
  "Australia/Lord_Howe": ["2021-04-03", "2021-10-02"],
  "Pacific/Chatham": ["2021-04-03", "2021-09-25"],
  "Antarctica/Troll": ["2021-03-28", "2021-10-31"],
  "Pacific/Apia": ["2011-12-30"],
}).flatMap(([zone, dates]) => dates.map((date): [string, string] => [zone, date]));

export interface Reading {
  instant: number;
  /** What the clock shows. */
  wall: number;
  /** The wall times that happen now if each happens once: none on a second pass, two just after a gap. */
  due: number[];
}

/** Watches a zone's clock for five days around `date`, step by step, sharing no logic with the code under test. */
export function watchClock(timeZone: string, date: string): Reading[] {
  const clock = new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });
  const readings: Reading[] = [];
  const skipped: number[] = [];
  let highest: number | undefined;

  for (let instant = Date.parse(date) - 2 * DAY; instant < Date.parse(date) + 3 * DAY; instant += STEP) {
    const wall = Date.parse(`${clock.format(instant).replace(" ", "T")}Z`);
    highest ??= wall - STEP;
    for (let missed = highest + STEP; missed < wall; missed += STEP) skipped.push(missed);
    readings.push({ instant, wall, due: [...skipped.splice(0, 1), ...(wall > highest ? [wall] : [])] });
    highest = Math.max(highest, wall);
  }
  return readings;
}
