import type { Cron } from "croner";
import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { boundedCache } from "./bounded-cache.ts";
import { WEEKDAYS } from "./calendar.ts";
import { loadCroner } from "./libraries.ts";
import { type NextWall, nextByRealTime, nextByWallClock } from "./wall-clock.ts";
import type { Zone } from "./zone.ts";

export interface CronRule {
  kind: "cron";
  /** Five fields, in lower case. */
  pattern: string;
}

const NICKNAMES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * sun"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
]);

const MONTHS = "january february march april may june july august september october november december".split(" ");
const FULL_NAMES = new Set([...WEEKDAYS, ...MONTHS]);

const FIELDS = [
  { key: "minute", name: "minute", values: "0-59" },
  { key: "hour", name: "hour", values: "0-23" },
  { key: "day", name: "day of month", values: "1-31 or L" },
  { key: "month", name: "month", values: "1-12 or jan-dec" },
  { key: "dayOfWeek", name: "day of week", values: "0-7 or sun-sat" },
];

/** The search for a pattern that never occurs goes on until the year 9999, so it starts close to that. */
const LAST_CENTURY = Date.UTC(9900, 0, 1);

// A compiled pattern holds a table of 10,000 years, so rows share them instead of each carrying its own.
const wallTimes = boundedCache(100, compile);

export function parseCron(text: string): CronRule {
  const typed = text.toLowerCase();
  const pattern = (typed.startsWith("@") ? expandNickname(typed) : typed)
    .replace(/ ?, ?/g, ",")
    .replace(/[a-z]+/g, (word) => (FULL_NAMES.has(word) ? word.slice(0, 3) : word));

  const fields = pattern.split(" ");
  if (fields.length !== FIELDS.length) {
    const cure =
      fields.length > FIELDS.length ? "leave out seconds and years" : "write * for a field that may have any value";
    throw refusal(`cron takes five fields (minute, hour, day, month, weekday), not ${fields.length}; ${cure}`);
  }
  // croner would read a pattern with ":" as a date, and "+" as "day of month AND day of week".
  const foreign = fields.findIndex((field) => /[:+]|^,|,,|,$/.test(field));
  if (foreign >= 0) throw badField(pattern, foreign);

  wallTimes(pattern);
  return { kind: "cron", pattern };
}

export function nextCron({ pattern }: CronRule, zone: Zone, after: number): number | null {
  const everyHour = pattern.split(" ")[1] === "*";
  return (everyHour ? nextByRealTime : nextByWallClock)(wallTimes(pattern), zone, after);
}

function expandNickname(nickname: string): string {
  const pattern = NICKNAMES.get(nickname);
  if (pattern === undefined) {
    throw refusal(`${quote(nickname)} is not a cron nickname; use one of ${[...NICKNAMES.keys()].join(", ")}`);
  }
  return pattern;
}

function compile(pattern: string): NextWall {
  const cron = createCron(pattern);
  const nextWall: NextWall = (after) => cron.nextRun(new Date(after))?.getTime() ?? null;
  if (nextWall(LAST_CENTURY) === null) {
    throw refusal(`${quote(pattern)} never occurs, as its months have no such day; use L for a month's last day`);
  }
  return nextWall;
}

function createCron(pattern: string): Cron {
  try {
    return new (loadCroner().Cron)(pattern, { utcOffset: 0, mode: "5-part" });
  } catch (error) {
    const key = error instanceof Error && "field" in error ? error.field : undefined;
    throw badField(
      pattern,
      FIELDS.findIndex((field) => field.key === key),
    );
  }
}

function badField(pattern: string, index: number): InvalidInput {
  const field = FIELDS[index];
  if (!field) return refusal(`${quote(pattern)} is not valid cron; write five fields, as in 0 9 * * mon-fri`);
  const value = quote(pattern.split(" ")[index] ?? "");
  return refusal(
    `${value} is not a valid cron ${field.name}; use ${field.values}, or *, lists (1,3), rising ranges (1-5) and steps (*/2, 1-5/2)`,
  );
}

function refusal(problem: string): InvalidInput {
  return new InvalidInput("recurrence", problem);
}
