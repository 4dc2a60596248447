import { nextWallTime, visitWallTimes } from "./rrule-search.ts";
import type { RRule } from "./rrule-syntax.ts";
import { DAY, LATEST_TIME, SECOND } from "./time.ts";
import { type NextWall, nextByWallClock } from "./wall-clock.ts";
import type { Zone } from "./zone.ts";

interface Start {
  start: number;
  wall: number;
}

/** `after` is `start - 1` or later. COUNT and UNTIL are not applied: see `lastRRuleInstant`. */
export function nextRRule(rule: RRule, zone: Zone, { start, wall }: Start, after: number): number | null {
  const nextWall: NextWall = (time) => nextWallTime(rule, wholeSecond(wall), time);
  // The rule sees neither the start's milliseconds nor which pass of a repeated hour it is in.
  if (after < start && nextWall(wholeSecond(wall) - 1) === wholeSecond(wall)) return start;
  return nextByWallClock(nextWall, zone, after);
}

/** The last instant that COUNT or UNTIL allows, given the first occurrence; null if the rule has neither. */
export function lastRRuleInstant(rule: RRule, zone: Zone, wall: number, first: number): number | null {
  const { count, until } = rule;
  if (until) return (until.utc ? until.time : zone.toInstant(until.time)) + SECOND - 1;
  return count === null ? null : (countOccurrences(rule, zone, wall, first, LATEST_TIME).at(-1) ?? first);
}

/** The occurrences that COUNT allows, in order, from `first` until `through`. */
export function countOccurrences(rule: RRule, zone: Zone, wall: number, first: number, through: number): number[] {
  const count = rule.count ?? Infinity;
  // Instants are counted rather than wall times, because around a gap two wall times can be one occurrence.
  const instants = new Set([first]);
  let latest = first;
  visitWallTimes(rule, wholeSecond(wall), through + DAY, (time) => {
    if (time > LATEST_TIME || (instants.size >= count && time > zone.toWall(latest))) return false;
    const instant = zone.toInstant(time);
    if (instant > first) instants.add(instant);
    if (instants.size <= count) latest = Math.max(latest, instant);
    return true;
  });
  return [...instants]
    .filter((instant) => instant <= through)
    .sort((a, b) => a - b)
    .slice(0, count);
}

function wholeSecond(time: number): number {
  return Math.floor(time / SECOND) * SECOND;
}
