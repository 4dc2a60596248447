// Searches of an RRULE's wall times, each within limits. The library works in UTC on wall times: given the real zone,
// it drops the occurrences that fall in a gap.

import type { RRuleTemporal } from "rrule-temporal";
import { InvalidInput } from "../input/invalid-input.ts";
import { boundedCache } from "./bounded-cache.ts";
import { loadRRuleTemporal } from "./libraries.ts";
import { countingCostMs, searchCostMs } from "./rrule-cost.ts";
import type { RRule } from "./rrule-syntax.ts";
import { DAY, LATEST_TIME, toIso } from "./time.ts";

const YEAR = 366 * DAY;

interface Limits {
  periods: number;
  candidates: number;
}

/** Nearly every search ends within the first limits, which cost little. A yearly rule is limited by `years`. */
const SEARCHES = [
  { periods: 40, years: 2, candidates: 250 },
  // Enough for a daily rule to get from one February 29 to the next, and for any date to meet any weekday.
  { periods: 1500, years: 60, candidates: 5000 },
];
const COUNTING = { periods: 10_000, candidates: 20_000 };

const NOT_FOUND =
  "the search for the rule's next occurrence reached its limit; check that some date matches all of the rule's parts, " +
  "and use the FREQ closest to how often the rule occurs";
const TOO_RARE = "the rule occurs too rarely to reach its COUNT; lower COUNT, or use UNTIL";

/** Rows that were inserted together tend to ask the same. A search that gave up is remembered too. */
const memoOf = boundedCache<{ next?: number | null | "gave up" }>(500, () => ({}));

/** The rule's first wall time after `after`, for a series that starts at the wall time `start`. */
export function nextWallTime(rule: RRule, start: number, after: number): number | null {
  const memo = memoOf(`${rule.pattern} ${start} ${after}`);
  if (memo.next === undefined) memo.next = search(rule, start, after);
  // A search that gives up is a refusal, never the end of the series.
  if (memo.next === "gave up") throw new InvalidInput("recurrence", NOT_FOUND);
  return memo.next;
}

/** Calls `visit` with each wall time from `start` to `until`, for as long as it answers true. */
export function visitWallTimes(rule: RRule, start: number, until: number, visit: (wall: number) => boolean): void {
  rule.effort?.spend(searchCostMs(rule.pattern, 0, (until - start) / YEAR + 1));
  const pattern = until < LATEST_TIME ? `${rule.pattern};UNTIL=${compact(until)}` : rule.pattern;
  try {
    if (!lastYearsDays(rule, start, start - 1).every(visit)) return;
    expand(pattern, start, COUNTING).all(({ epochMilliseconds }) => {
      rule.effort?.add(countingCostMs(1));
      return visit(epochMilliseconds);
    });
  } catch {
    throw new InvalidInput("recurrence", TOO_RARE);
  }
}

function search(rule: RRule, start: number, after: number): number | null | "gave up" {
  const { pattern } = rule;
  const isYearly = pattern.includes("YEARLY");
  for (const { years, ...limits } of SEARCHES) {
    rule.effort?.spend(searchCostMs(pattern, limits.periods, years));
    // For some yearly rules the library ignores its limit on periods, and goes through 400 years.
    const horizon = Math.max(start, after) + years * intervalOf(pattern) * YEAR;
    try {
      const expansion = expand(
        isYearly ? `${pattern};UNTIL=${compact(Math.min(horizon, LATEST_TIME))}` : pattern,
        start,
        limits,
      );
      const next = lastYearsDays(rule, start, after)[0] ?? expansion.next(new Date(after))?.epochMilliseconds;
      if (next !== undefined || !isYearly || horizon >= LATEST_TIME) return next ?? null;
    } catch {
      // Try the longer search, if there is one.
    }
  }
  return "gave up";
}

/**
 * A year's last week can run until January 6. The library begins its search with the calendar year, and so misses those
 * days. These are the ones after `after`.
 */
function lastYearsDays({ pattern }: RRule, start: number, after: number): number[] {
  const from = Math.max(after, start - 1);
  const year = new Date(from + 1).getUTCFullYear();
  const newYear = Date.UTC(year, 0, 1);
  const yearsOn = year - new Date(start).getUTCFullYear();
  // With an INTERVAL, last year may not be one of the rule's years. A start within its last week makes it one.
  const ownsLastYear = yearsOn === 0 || (yearsOn - 1) % intervalOf(pattern) === 0;
  if (!pattern.includes("BYWEEKNO") || from >= newYear + 7 * DAY || !ownsLastYear) return [];

  // A start in the last days of December, on the same weekday and at the same time, keeps the rule's defaults.
  const inDecember = start + Math.floor((newYear - 1 - start) / (7 * DAY)) * 7 * DAY;
  // The next year of this rule lies beyond 9999, so it has only one.
  const lastYearAlone = `${pattern.replace(/;INTERVAL=\d+|INTERVAL=\d+;/, "")};INTERVAL=8000`;
  const times = expand(lastYearAlone, inDecember, COUNTING).between(
    new Date(inDecember),
    new Date(newYear + 7 * DAY),
    true,
  );
  return times.map(({ epochMilliseconds }) => epochMilliseconds).filter((time) => time > from);
}

function intervalOf(pattern: string): number {
  return Number(/INTERVAL=(\d+)/.exec(pattern)?.[1] ?? 1);
}

function compact(time: number): string {
  return toIso(time).replace(/[-:]|\.\d+/g, "");
}

function expand(pattern: string, start: number, { periods, candidates }: Limits): RRuleTemporal {
  const rruleString = `DTSTART:${compact(start)}\nRRULE:${pattern}`;
  return new (loadRRuleTemporal().RRuleTemporal)({
    rruleString,
    maxIterations: periods,
    maxCandidateEvaluations: candidates,
  });
}
