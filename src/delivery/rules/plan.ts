// The rules of delivery, as pure functions. `plan` says what to do with a row that is due, or has been claimed: send it, put
// it in a digest, let it wait, or give it up. Once its sends have ended, decide.ts applies the partial-success rule,
// and transition.ts turns that verdict into the row's new column values.

import { InvalidInput } from "../../input/invalid-input.ts";
import {
  type DestinationStatus,
  reachedBy,
  type Standing,
  standingsOf,
} from "../../notification/destination-status.ts";
import type { ClaimedRow, Transition } from "../../notification/row.ts";
import { expiryOfItem, readTiming, type Series, type Timing, type Window } from "../../notification/timing.ts";
import type { Run } from "../../runtime/run.ts";
import { type Effort, EffortSpent } from "../../schedule/effort.ts";
import type { Destination } from "../../sends/destinations.ts";
import { standsBy } from "./fallback.ts";
import type { Occurrence, SeriesPosition } from "./occurrence.ts";
import { discard, dropItems, expire, moveTo, refuse, waitForWindow } from "./transition.ts";

export type Plan =
  | { action: "send"; occurrence: Occurrence }
  /** It is an item whose time has come, and it goes in a digest. */
  | { action: "gather" }
  | { action: "settle"; transition: Transition; skipped?: "paused" | "ended" | "expired"; occurrence?: Occurrence };

const DELIVERED: Standing = { kind: "delivered" };
const UNTRIED: Standing = { kind: "deferred", code: "", until: 0 };

export interface Circumstances {
  now: number;
  /** When the run was meant to start, and when it did. */
  scheduledTime: number;
  startedAt: number;
  defaultBackoff: number[];
  effort?: Effort;
}

export function circumstancesOf({ clock, scheduledTime, settings }: Run): Circumstances {
  return { now: clock.now(), scheduledTime, startedAt: clock.startedAt, defaultBackoff: settings.backoff };
}

/** @throws EffortSpent if the run has no time left for this row's rule. */
export function plan(row: ClaimedRow, destinations: Destination[], circumstances: Circumstances): Plan {
  try {
    return planReadable(row, destinations, readTiming(row, circumstances.effort), circumstances);
  } catch (error) {
    if (error instanceof EffortSpent) throw error;
    return { action: "settle", transition: refuse(row, InvalidInput.from(error, "row"), circumstances.now) };
  }
}

function planReadable(
  row: ClaimedRow,
  destinations: Destination[],
  timing: Timing,
  circumstances: Circumstances,
): Plan {
  const { now, defaultBackoff } = circumstances;
  const { series, expiresAt, window } = timing;

  // With nothing valid to send to, a series would leave a dead letter at every occurrence.
  const firstRoute = destinations[0]?.route;
  if (destinations.every(({ route }) => route instanceof InvalidInput)) throw firstRoute;

  const elsewhere = series && findOtherOccurrence(row, series);
  if (elsewhere) return elsewhere;
  if (row.occurrence_at > (row.ends_at ?? Infinity))
    return { action: "settle", transition: { state: null }, skipped: "ended" };

  const firedAt = (reachedBy(row).length === 0 ? row.marked_at : row.last_fired_at) ?? now;
  const occurrence: Occurrence = {
    row,
    claimedAt: now,
    firedAt,
    destinations,
    ...recall(row, destinations, now),
    backoff: timing.backoff ?? defaultBackoff,
    expiresAt,
    window,
    waitingSince: row.waiting_since ?? now,
    series: series && position(row, series, firedAt, now > expiresAt),
  };
  if (destinations.every(({ id }) => occurrence.reached.has(id))) return { action: "send", occurrence };
  if (now > expiresAt) return planExpiry(occurrence, now);

  if (!isOpen(window, circumstances))
    return { action: "settle", transition: waitForWindow(occurrence, window.opening(now)) };
  // An item that some destination has had goes to the others by itself, or a digest would repeat it.
  const isUnsent = row.markers === "[]" && occurrence.reached.size === 0;
  return row.digest !== null && isUnsent ? { action: "gather" } : { action: "send", occurrence };
}

/** A window that had closed before a late run could start is open to it for as long as it would have been. */
export function isOpen(window: Window, { now, scheduledTime, startedAt }: Circumstances): boolean {
  const isOpenAt = (time: number) => window.opening(time) === time;
  return isOpenAt(now) || (isOpenAt(scheduledTime + now - startedAt) && !isOpenAt(startedAt));
}

/** The destinations that are to be sent to in this attempt. */
export function owedBy(occurrence: Occurrence): Destination[] {
  const { destinations, reached, statuses } = occurrence;
  return destinations.filter((one) => !reached.has(one.id) && !statuses.has(one.id) && !standsBy(one, occurrence));
}

function planExpiry(occurrence: Occurrence, now: number): Plan {
  const { row } = occurrence;
  const expiredItems = (row.items ?? []).filter((item) => now > expiryOfItem(item, row)).map(({ id }) => id);
  if (expiredItems.length > 0) return { action: "settle", transition: dropItems(row, expiredItems, now) };
  if (row.on_expiry !== "discard") return { action: "settle", transition: expire(occurrence), occurrence };
  return {
    action: "settle",
    transition: discard(occurrence),
    skipped: "expired",
    occurrence: { ...occurrence, discarded: true },
  };
}

/**
 * A new series is claimed at its start, and a resumed one at a time that it missed. Either may have to move to a later
 * occurrence.
 */
function findOtherOccurrence(row: ClaimedRow, series: Series): Plan | undefined {
  const isNew = row.anchor === null && row.starts_at === null;
  const first = isNew ? series.after(row.occurrence_at - 1) : row.occurrence_at;
  const slept = first !== null && row.resumed_at !== null && first <= row.resumed_at;
  const next = slept ? series.after(row.resumed_at ?? first) : first;
  if (next === row.occurrence_at) return undefined;
  const skipped = slept ? "paused" : next === null ? "ended" : undefined;
  return { action: "settle", transition: moveTo(row, JSON.stringify(series.anchor), next), skipped };
}

/** Occurrences that passed before this one first reached anybody collapse into it. Later ones are still owed. */
function position(row: ClaimedRow, series: Series, firedAt: number, expired: boolean): SeriesPosition {
  const following = series.after(row.occurrence_at);
  // An expired occurrence is not sent, so it cannot count for those that were missed. The latest of them may still be
  // in time.
  const catchUp = (from: number) => (expired ? series.latest(from, firedAt) : series.after(firedAt));
  const next = following === null || following > firedAt ? following : catchUp(following);
  return { anchor: JSON.stringify(series.anchor), following, next };
}

/**
 * What earlier attempts achieved. The row has its own list, and the markers add any delivery that a crash or a REPLACE
 * left off it.
 */
function recall(row: ClaimedRow, destinations: Destination[], now: number): Pick<Occurrence, "reached" | "statuses"> {
  const reached = new Set(reachedBy(row));
  const markers = new Set<string>(JSON.parse(row.markers));
  const stored = standingsOf(row);
  const statuses = new Map<string, DestinationStatus>();
  for (const { id } of destinations) {
    const { earlier, slots: _, ...status } = markers.has(id) && !reached.has(id) ? DELIVERED : (stored[id] ?? UNTRIED);
    if (status.kind === "delivered") reached.add(id);
    if (!earlier && !(status.kind === "deferred" && status.until <= now)) statuses.set(id, status);
  }
  return { reached, statuses };
}
