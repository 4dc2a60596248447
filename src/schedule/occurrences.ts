// The occurrences that a rule gives from its start, before any is skipped or moved. Each is known by the instant at which
// the rule has it, and is named by its local time.

import type { Recurrence } from "./recurrence.ts";
import { type Anchor, countPast, latestOccurrence, nextOccurrence } from "./series.ts";
import { DAY, startOfMinute, toIso } from "./time.ts";
import { parseZone, type Zone } from "./zone.ts";

export interface Occurrences {
  zone: Zone;
  /** True of cron and RRULE. An interval counts real time, and a one-shot has an instant. */
  followsClock: boolean;
  /** Read it last: asking a question can add to it. */
  anchor(): Anchor;
  /** The first occurrence after `time`, or null if there is none. */
  after(time: number): number | null;
  /** The last occurrence from `from` to `until`, or `from` if there is none. */
  latest(from: number, until: number): number;
  /** The local time that the rule gave for an occurrence. The clocks may have skipped it. */
  wallOf(occurrence: number): number;
}

export function followsClock(rule: Recurrence | null): boolean {
  return rule !== null && rule.kind !== "interval";
}

/** With no rule, the start is the only occurrence. */
export function occurrencesOf(rule: Recurrence | null, zone: Zone, given: Anchor, endsAt = Infinity): Occurrences {
  let anchor = given;
  return {
    zone,
    followsClock: followsClock(rule),
    anchor: () => anchor,
    after(time) {
      if (!rule) return time < anchor.start ? anchor.start : null;
      anchor = countPast(rule, zone, anchor, time);
      const next = nextOccurrence(rule, zone, anchor, time);
      return next !== null && next <= endsAt ? next : null;
    },
    latest(from, until) {
      if (!rule) return from <= anchor.start && anchor.start <= until ? anchor.start : from;
      anchor = countPast(rule, zone, anchor, until);
      return latestOccurrence(rule, zone, anchor, from, Math.min(until, endsAt));
    },
    wallOf(occurrence) {
      const shown = zone.toWall(occurrence);
      const unchanged = zone.toWall(occurrence - DAY) + DAY;
      if (!rule || !followsClock(rule) || unchanged === shown || zone.toInstant(unchanged) !== occurrence) return shown;
      const onPlainClock = { start: anchor.wall, wall: anchor.wall, last: null };
      return nextOccurrence(rule, parseZone("UTC"), onPlainClock, shown - 1) === shown ? shown : unchanged;
    },
  };
}

/** Such as `2027-01-11T08:00`. No two occurrences share a minute. On the second pass of a repeated hour, it is an instant. */
export function nameOf({ zone, wallOf }: Occurrences, occurrence: number): string {
  const wall = wallOf(occurrence);
  return zone.toInstant(wall) === occurrence
    ? formatWall(startOfMinute(wall))
    : formatInstant(startOfMinute(occurrence));
}

/** Leaves out seconds and milliseconds that are zero. */
export function formatWall(wall: number): string {
  return toIso(wall).replace(/((:00)?\.000)?Z$/, "");
}

export function formatInstant(instant: number): string {
  return `${formatWall(instant)}Z`;
}
