import { InvalidInput } from "../input/invalid-input.ts";
import { quote, tidy } from "../input/text.ts";
import { type CronRule, parseCron } from "./cron.ts";
import { type Interval, parseInterval } from "./interval.ts";
import { parseRRule, type RRule } from "./rrule-syntax.ts";

export type Recurrence = CronRule | Interval | RRule;

/** Reads cron, an interval or an RRULE, as people type them. */
export function parseRecurrence(text: string): Recurrence {
  const rule = tidy(text, "recurrence", 1000).replace(/ ?;$/, "");

  const interval = /^@?every ?(.+)$/i.exec(rule)?.[1];
  if (interval !== undefined) return parseInterval(interval);
  if (/^(rrule|dtstart|[a-z]+ ?=)/i.test(rule)) return parseRRule(rule);
  if (/^(@|[\d*?]\S* [\d*?])/.test(rule.replace(/ ?, ?/g, ","))) return parseCron(rule);

  throw new InvalidInput(
    "recurrence",
    `${quote(rule)} is not a rule; use cron (0 9 * * mon-fri), an interval (every 15m) or an RRULE (FREQ=WEEKLY;BYDAY=MO)`,
  );
}
