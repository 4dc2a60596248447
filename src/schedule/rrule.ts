import { RRuleTemporal } from "rrule-temporal";
import { InvalidInput } from "../input/invalid-input.ts";
import type { RRule } from "./rrule-syntax.ts";
import { LATEST_TIME, SECOND, toIso } from "./time.ts";
import { type NextWall, nextByWallClock } from "./wall-clock.ts";
import type { Zone } from "./zone.ts";

interface Start {
  start: number;
  wall: number;
}

interface Search {
  caps: { maxIterations: number; maxCandidateEvaluations: number };
  problem: string;
}

const NEXT: Search = {
  // Enough periods for a daily rule to get from one February 29 to the next.
  caps: { maxIterations: 1500, maxCandidateEvaluations: 5000 },
  problem:
    "the search for the rule's next occurrence reached its limit; check that its parts can all hold at once, " +
    "and use the FREQ closest to how often it occurs",
};

const COUNT: Search = {
  caps: { maxIterations: 10_000, maxCandidateEvaluations: 20_000 },
  problem: "the rule occurs too rarely to reach its COUNT; lower COUNT, or use UNTIL",
};

/** `after` is `start - 1` or later. COUNT and UNTIL are not applied: see `lastRRuleInstant`. */
export function nextRRule(rule: RRule, zone: Zone, { start, wall }: Start, after: number): number | null {
  const nextWall = wallTimes(rule, wall);
  // The rule sees neither the start's milliseconds nor which pass of a repeated hour it is in.
  if (after < start && nextWall(wholeSecond(wall) - 1) === wholeSecond(wall)) return start;
  return nextByWallClock(nextWall, zone, after);
}

/** The last instant that COUNT or UNTIL allows, given the first occurrence; null if the rule has neither. */
export function lastRRuleInstant(rule: RRule, zone: Zone, wall: number, first: number): number | null {
  const { count, until } = rule;
  if (until) return (until.utc ? until.time : zone.toInstant(until.time)) + SECOND - 1;
  if (count === null) return null;

  // Instants are counted rather than wall times, because around a gap two wall times can be one occurrence.
  const instants = new Set([first]);
  let latest = first;
  search(COUNT, () =>
    expand(rule, wall, COUNT).all(({ epochMilliseconds: time }) => {
      if (time > LATEST_TIME || (instants.size >= count && time > zone.toWall(latest))) return false;
      const instant = zone.toInstant(time);
      if (instant > first) instants.add(instant);
      if (instants.size <= count) latest = Math.max(latest, instant);
      return true;
    }),
  );
  return [...instants].sort((a, b) => a - b)[count - 1] ?? latest;
}

function wallTimes(rule: RRule, wall: number): NextWall {
  const expansion = search(NEXT, () => expand(rule, wall, NEXT));
  return (after) => search(NEXT, () => expansion.next(new Date(after))?.epochMilliseconds ?? null);
}

/** The library works in UTC on wall times: given the real zone, it drops the occurrences that fall in a gap. */
function expand({ pattern }: RRule, wall: number, { caps }: Search): RRuleTemporal {
  const dtstart = toIso(wall).replace(/[-:]|\.\d+/g, "");
  return new RRuleTemporal({ rruleString: `DTSTART:${dtstart}\nRRULE:${pattern}`, ...caps });
}

/** A search that gives up is a refusal, never the end of the series. */
function search<Result>({ problem }: Search, run: () => Result): Result {
  try {
    return run();
  } catch {
    throw new InvalidInput("recurrence", problem);
  }
}

function wholeSecond(time: number): number {
  return Math.floor(time / SECOND) * SECOND;
}
