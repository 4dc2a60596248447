// Carries a series across its owner's edits. A trigger notes in the column `edit` what the rule and the zone were. From
// that and from what they are now, this file works out the start and the occurrence that comes next.

import type { Earlier } from "./exceptions.ts";
import { followsClock, type Occurrences, occurrencesOf } from "./occurrences.ts";
import type { Recurrence } from "./recurrence.ts";
import { type Anchor, anchorLazily } from "./series.ts";
import { DAY, HOUR, MINUTE, startOfMinute } from "./time.ts";
import type { Zone } from "./zone.ts";

/** No two clocks are further apart. */
const WIDEST_SHIFT_MS = 26 * HOUR;
/** A start of "now" has passed by the time that it is written. */
const JUST_NOW_MS = MINUTE;

export interface Definition {
  rule: Recurrence | null;
  zone: Zone;
}

/** Where a series has got to. */
export interface Place {
  /** The occurrence in hand, by the instant at which the rule has it. Null if there is none left. */
  due: number | null;
  /** The wall time of the latest occurrence that has been sent or skipped. */
  gone: number | undefined;
}

export interface Before extends Definition, Pick<Place, "gone"> {
  start: number;
  wall: number;
  /** Undefined if the planner has yet to find the first occurrence. */
  due: number | undefined;
  /** The occurrence in hand is under way, and is finished whatever the edit. */
  hasBegun: boolean;
  endsAt: number | null;
  /** When the rule was last changed, and when the series was given a new start. */
  ruleChangedAt: number | undefined;
  restartedAt: number | undefined;
}

export interface Carried extends Place {
  occurrences: Occurrences;
  endsAt: number | null;
  /** The new rule lacks an occurrence that was already due. */
  dropsOverdue: boolean;
  /** How to read an exception that was written before the edit. */
  earlier: Earlier;
}

export function carryOver(before: Before, { rule, zone }: Definition): Carried {
  const isNewZone = zone.name !== before.zone.name;
  const keepsLocalTimes = isNewZone && followsClock(before.rule);
  const onNewClock = (instant: number, wall?: number) =>
    keepsLocalTimes ? zone.toInstant(wall ?? before.zone.toWall(instant)) : instant;

  const start = onNewClock(before.start, before.wall);
  const wall = isNewZone && !keepsLocalTimes ? zone.toWall(start) : before.wall;
  const endsAt = isEndOfDay(before.endsAt, before.zone) ? onNewClock(before.endsAt + 1) - 1 : before.endsAt;
  const anchor = rule ? anchorLazily(rule, zone, start, wall) : { start, wall, last: null };
  const occurrences = occurrencesOf(rule, zone, anchor, endsAt ?? Infinity);

  const old = occurrencesOf(before.rule, before.zone, plainAnchor(before));
  const oldDue = before.due ?? old.after(before.start - 1);
  const kept = oldDue === null ? null : onNewClock(oldDue, keepsLocalTimes ? old.wallOf(oldDue) : undefined);
  const gone =
    before.gone === undefined || keepsLocalTimes ? before.gone : zone.toWall(before.zone.toInstant(before.gone));

  const earlier: Earlier = { zone: before.zone, due: kept, carry: (time) => onNewClock(time.instant, time.wall) };
  return { occurrences, endsAt, earlier, ...findPlace(before, occurrences, { due: kept, gone }, isNewZone) };
}

/** `kept` is where the series was, on the new clock. */
function findPlace(before: Before, occurrences: Occurrences, kept: Place, isNewZone: boolean) {
  const { hasBegun, ruleChangedAt, restartedAt } = before;
  const { start } = occurrences.anchor();
  const stays = { ...kept, dropsOverdue: false };
  if (hasBegun) return stays;
  if (restartedAt !== undefined) {
    const from = ruleChangedAt ?? (before.start >= restartedAt - JUST_NOW_MS ? start - 1 : restartedAt);
    return { ...goOnAfter(from, occurrences.followsClock ? kept.gone : undefined, occurrences), dropsOverdue: false };
  }

  // Where the rule is the same, an occurrence that is now past is late like any other.
  const sameOrNext = kept.due === null ? null : occurrences.after(kept.due - 1);
  if (ruleChangedAt === undefined) return isNewZone || before.due === undefined ? { ...stays, due: sameOrNext } : stays;

  const isOwed = kept.due !== null && kept.due <= Math.max(ruleChangedAt, endOfGone(kept.gone, occurrences));
  if (isOwed && sameOrNext === kept.due) return stays;
  return { ...goOnAfter(ruleChangedAt, kept.gone, occurrences), dropsOverdue: isOwed && before.due !== undefined };
}

/**
 * What has gone may lie ahead, after a flight to the west or a move to an earlier time. It is not sent again. But a
 * monthly occurrence that was sent weeks early must not silence a rule that has become daily.
 */
function goOnAfter(time: number, gone: number | undefined, occurrences: Occurrences): Place {
  const goneUntil = endOfGone(gone, occurrences);
  const next = occurrences.after(time);
  if (next === null || next > goneUntil) return { due: next, gone };
  const isSame = goneUntil - time <= WIDEST_SHIFT_MS + MINUTE || goneUntil - next < MINUTE;
  return isSame ? { due: occurrences.after(goneUntil), gone } : { due: next, gone: undefined };
}

/** The last instant in the minute of the occurrence that has gone. */
export function endOfGone(gone: number | undefined, { zone }: Pick<Occurrences, "zone">): number {
  return gone === undefined ? -Infinity : zone.toInstant(startOfMinute(gone)) + MINUTE - 1;
}

/** That is how a date is stored as an end, and a date stays the same in another zone. */
function isEndOfDay(time: number | null, zone: Zone): time is number {
  return time !== null && (zone.toWall(time) + 1) % DAY === 0;
}

function plainAnchor({ start, wall }: Before): Anchor {
  return { start, wall, last: null };
}
