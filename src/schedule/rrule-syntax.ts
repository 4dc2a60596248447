import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { longestMonth, toWallTime } from "./calendar.ts";
import type { Effort } from "./effort.ts";

export interface RRule {
  kind: "rrule";
  /** The checked rule without COUNT and UNTIL, which a series resolves once into its last instant. */
  pattern: string;
  count: number | null;
  /** The last second allowed: an instant if `utc`, otherwise a wall time. */
  until: { time: number; utc: boolean } | null;
  /** What searches for its occurrences are charged to, if they are limited. */
  effort?: Effort;
}

type Parts = Map<string, string>;

interface ValueSyntax {
  accepts(value: string): boolean;
  expected: string;
}

const FREQUENCIES = ["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"];
const WEEKDAY = /^(MO|TU|WE|TH|FR|SA|SU)$/;
const NTH_WEEKDAY = /^([+-]?(0?[1-9]|[1-4]\d|5[0-3]))?(MO|TU|WE|TH|FR|SA|SU)$/;
const UNTIL = /^(\d{4})-?(\d\d)-?(\d\d)(?:T(\d\d):?(\d\d):?(\d\d)(Z)?)?$/;

// The library silently drops parts and values that it does not know, so each is checked here first.
const SYNTAX = new Map<string, ValueSyntax>([
  ["FREQ", { accepts: (value) => FREQUENCIES.includes(value), expected: `one of ${FREQUENCIES.join(", ")}` }],
  ["INTERVAL", number(1, 100_000)],
  ["COUNT", { ...number(1, 1000), expected: "a number from 1 to 1000, or UNTIL for a longer series" }],
  [
    "UNTIL",
    { accepts: (value) => readUntil(value) !== null, expected: "a real date, as 20270131 or 20270131T090000Z" },
  ],
  ["BYSECOND", { ...number(0, 59), expected: "a single number from 0 to 59, as the tick runs once a minute" }],
  ["BYMINUTE", listOf(number(0, 59))],
  ["BYHOUR", listOf(number(0, 23))],
  ["BYDAY", listOf({ accepts: (value) => NTH_WEEKDAY.test(value), expected: "a day such as MO, 2TU or -1FR" })],
  ["BYMONTHDAY", listOf(position(31))],
  ["BYYEARDAY", listOf(position(366))],
  ["BYWEEKNO", listOf(position(53))],
  ["BYMONTH", listOf(number(1, 12))],
  ["BYSETPOS", listOf(position(366))],
  ["WKST", { accepts: (value) => WEEKDAY.test(value), expected: "a day such as MO or SU" }],
]);

/** RFC 5545 §3.3.10 gives these parts a meaning at some frequencies only. */
const ONLY_WITH = new Map([
  ["BYWEEKNO", ["YEARLY"]],
  ["BYYEARDAY", ["YEARLY", "HOURLY", "MINUTELY"]],
  ["BYMONTHDAY", ["MONTHLY", "YEARLY", "DAILY", "HOURLY", "MINUTELY"]],
]);

export function parseRRule(text: string): RRule {
  const parts = readParts(text.toUpperCase());
  checkCombination(parts);
  checkMonthDays(parts);
  return {
    kind: "rrule",
    pattern: [...parts]
      .filter(([name]) => name !== "COUNT" && name !== "UNTIL")
      .map((part) => part.join("="))
      .join(";"),
    count: parts.has("COUNT") ? Number(parts.get("COUNT")) : null,
    until: readUntil(parts.get("UNTIL") ?? ""),
  };
}

function readParts(text: string): Parts {
  if (text.includes("DTSTART")) {
    throw refusal(
      "DTSTART does not belong in the stored rule; give the start in next_fire_at and its zone in timezone",
    );
  }
  if (/EXDATE|RDATE|EXRULE|.RRULE/.test(text)) {
    throw refusal(
      "only a single RRULE is supported, without EXDATE, RDATE or EXRULE; use a notification for each rule",
    );
  }

  const parts: Parts = new Map();
  const rule = text.replace(/ ?([:;,=]) ?/g, "$1").replace(/^RRULE:/, "");
  for (const part of rule.split(";").filter(Boolean)) {
    const [name = "", ...rest] = part.split("=");
    const value = rest.join("=");
    const syntax = SYNTAX.get(name);
    if (!syntax) throw refusal(`${quote(name)} is not a supported RRULE part; use ${[...SYNTAX.keys()].join(", ")}`);
    if (!syntax.accepts(value)) throw refusal(`${quote(part)} is not allowed; use ${syntax.expected}`);
    if (parts.has(name)) throw refusal(`${name} appears twice; give it once`);
    parts.set(name, [...new Set(value.split(","))].join(","));
  }
  return parts;
}

function checkCombination(parts: Parts): void {
  const frequency = parts.get("FREQ");
  if (frequency === undefined) throw refusal("an RRULE needs a frequency; add one, such as FREQ=WEEKLY");
  if (parts.has("COUNT") && parts.has("UNTIL")) throw refusal("COUNT and UNTIL exclude each other; keep one");

  for (const [name, frequencies] of ONLY_WITH) {
    if (parts.has(name) && !frequencies.includes(frequency)) {
      throw refusal(`${name} has no meaning with FREQ=${frequency}; use FREQ=${frequencies[0]}`);
    }
  }
  const canNumberDays = frequency === "MONTHLY" || (frequency === "YEARLY" && !parts.has("BYWEEKNO"));
  if (/\d/.test(parts.get("BYDAY") ?? "") && !canNumberDays) {
    throw refusal("a numbered BYDAY counts within a month or a year; use FREQ=MONTHLY, or YEARLY without BYWEEKNO");
  }
  if (parts.has("BYSETPOS") && [...parts.keys()].filter((name) => name.startsWith("BY")).length === 1) {
    throw refusal("BYSETPOS has nothing to choose from; add another part, such as BYDAY=MO,TU,WE,TH,FR");
  }
}

function checkMonthDays(parts: Parts): void {
  const months = parts.get("BYMONTH")?.split(",").map(Number);
  const days = parts.get("BYMONTHDAY")?.split(",").map(Number);
  if (months && days && Math.min(...days.map(Math.abs)) > Math.max(...months.map(longestMonth))) {
    throw refusal("the rule never occurs, as its months have no such day; use BYMONTHDAY=-1 for a month's last day");
  }
}

function readUntil(value: string): RRule["until"] {
  const match = UNTIL.exec(value);
  if (!match) return null;
  const [, year, month, day, hour = "23", minute = "59", second = "59", utc] = match;
  const time = toWallTime(`${year}-${month}-${day}T${hour}:${minute}:${second}`);
  return time === null ? null : { time, utc: utc !== undefined };
}

function number(min: number, max: number): ValueSyntax {
  return {
    accepts: (value) => /^\d+$/.test(value) && Number(value) >= min && Number(value) <= max,
    expected: `a number from ${min} to ${max}`,
  };
}

function position(max: number): ValueSyntax {
  const { accepts, expected } = number(1, max);
  return { accepts: (value) => accepts(value.replace(/^[+-]/, "")), expected: `${expected} (negative from the end)` };
}

function listOf({ accepts, expected }: ValueSyntax): ValueSyntax {
  return { accepts: (value) => value.split(",").every(accepts), expected: `${expected}, or a list of them` };
}

function refusal(problem: string): InvalidInput {
  return new InvalidInput("recurrence", problem);
}
