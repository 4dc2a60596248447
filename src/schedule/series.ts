// When things happen, with no I/O. The other files here read rules, zones, windows and times as people type them. This
// one answers the question that they serve: given a rule and the start of its series, when is the next occurrence? A
// wall time is what a local clock shows, stored as if it were UTC. Rules are worked out in wall time, and then turned
// into instants by the zone.

import { InvalidInput } from "../input/invalid-input.ts";
import { nextCron } from "./cron.ts";
import { nextInterval } from "./interval.ts";
import { parseRecurrence, type Recurrence } from "./recurrence.ts";
import { countOccurrences, lastRRuleInstant, nextRRule } from "./rrule.ts";
import { EARLIEST_TIME, LATEST_TIME } from "./time.ts";
import { parseZone, type Zone } from "./zone.ts";

/** What ties a rule to the calendar. It is plain JSON, worked out once and stored on the row. */
export interface Anchor {
  start: number;
  /** The start as a wall time: an RRULE's DTSTART. */
  wall: number;
  /** The last instant that COUNT or UNTIL allows; null if the rule has no end. */
  last: number | null;
  /**
   * How far a COUNT has been counted, if its end is not known yet: occurrence `number` is at `at`. `last` is then null.
   */
  counted?: { number: number; at: number };
}

/** Starts a series, refusing one that would never occur. Pass `wall` when the start was given as a local time. */
export function anchorSeries(recurrence: Recurrence, zone: Zone, start: number, wall = zone.toWall(start)): Anchor {
  const first = nextOccurrence(recurrence, zone, { start, wall, last: null }, start - 1);
  if (first === null) {
    throw new InvalidInput("recurrence", "the rule never occurs at or after its start; check it against next_fire_at");
  }
  const last = recurrence.kind === "rrule" ? lastRRuleInstant(recurrence, zone, wall, first) : null;
  if (last !== null && last < first) {
    throw new InvalidInput("recurrence", "UNTIL is before the first occurrence; move UNTIL later, or start earlier");
  }
  return { start, wall, last };
}

/**
 * The same, but a COUNT is left to `countPast`, which must then be called before each search for an occurrence.
 * Counting all of it takes a hundred times as long as finding one occurrence, which is too slow for a tick that meets
 * many new series.
 */
export function anchorLazily(recurrence: Recurrence, zone: Zone, start: number, wall = zone.toWall(start)): Anchor {
  if (recurrence.kind !== "rrule" || recurrence.count === null) return anchorSeries(recurrence, zone, start, wall);
  const anchor = anchorSeries({ ...recurrence, count: null }, zone, start, wall);
  return { ...anchor, counted: { number: 0, at: start - 1 } };
}

/** Counts on until the first occurrence after `time`, or the series' last, is known. */
export function countPast(recurrence: Recurrence, zone: Zone, { counted, ...anchor }: Anchor, time: number): Anchor {
  if (!counted || recurrence.kind !== "rrule") return anchor;
  if (counted.at > time) return { ...anchor, counted };
  const after = (instant: number) => nextOccurrence(recurrence, zone, anchor, instant);
  let { number, at } = counted;
  let next = after(at);
  if (next !== null && next <= time && number + 1 !== recurrence.count && (after(next) ?? Infinity) <= time) {
    // Several have passed, as in an outage, and the library goes through those far faster in one search.
    const passed = countOccurrences(recurrence, zone, anchor.wall, after(anchor.start - 1) ?? next, time);
    [number, at] = [passed.length, passed.at(-1) ?? at];
    next = after(at);
  }
  for (; next !== null && number !== recurrence.count; next = after(at)) {
    [number, at] = [number + 1, next];
    if (at > time && number !== recurrence.count) return { ...anchor, counted: { number, at } };
  }
  return { ...anchor, last: at };
}

/** The first occurrence strictly after `after`, or null once the series has ended. */
export function nextOccurrence(recurrence: Recurrence, zone: Zone, anchor: Anchor, after: number): number | null {
  const from = Math.max(after, anchor.start - 1);
  const last = Math.min(anchor.last ?? LATEST_TIME, LATEST_TIME);
  if (from >= last) return null;
  const next = nextByRule(recurrence, zone, anchor, from);
  return next !== null && next <= last ? next : null;
}

/** The last occurrence from `from` to `until`, both inclusive, or `from` if there is none. */
export function latestOccurrence(
  recurrence: Recurrence,
  zone: Zone,
  anchor: Anchor,
  from: number,
  until: number,
): number {
  const nextInRange = (after: number) => {
    const next = nextOccurrence(recurrence, zone, anchor, after);
    return next !== null && next <= until ? next : null;
  };

  // Each round halves the stretch from `latest` to `ceiling`, beyond which there is known to be nothing.
  let latest = from;
  let ceiling = until;
  for (let next = nextInRange(latest); next !== null; next = nextInRange(latest)) {
    const middle = Math.floor((next + ceiling) / 2);
    const beyondMiddle = nextInRange(middle);
    if (beyondMiddle === null) ceiling = middle;
    latest = beyondMiddle ?? next;
  }
  return latest;
}

/** The first use of Intl and of each library is slow. Called at module scope, this keeps that out of a tick. */
export function warmUp(): void {
  const zone = parseZone("America/New_York");
  for (const rule of ["0 9 * * mon", "FREQ=WEEKLY;BYDAY=MO;COUNT=2"]) {
    anchorSeries(parseRecurrence(rule), zone, EARLIEST_TIME);
  }
}

function nextByRule(recurrence: Recurrence, zone: Zone, anchor: Anchor, after: number): number | null {
  switch (recurrence.kind) {
    case "interval":
      return nextInterval(recurrence, anchor.start, after);
    case "cron":
      return nextCron(recurrence, zone, after);
    case "rrule":
      return nextRRule(recurrence, zone, anchor, after);
  }
}
