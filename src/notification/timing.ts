import { parseBackoff } from "../schedule/duration.ts";
import type { Effort } from "../schedule/effort.ts";
import { afterOpenFor, lastOpen, nextOpening, parseSendWindow } from "../schedule/send-window.ts";
import { parseZone, type Zone } from "../schedule/zone.ts";
import { type Calendar, type CalendarRow, readCalendar } from "./calendar.ts";
import { readFollowUps } from "./follow-ups.ts";
import type { CurrentRow, ItemFacts } from "./row.ts";

/** A row's send window. One that has none is always open. */
export interface Window {
  /** `time` if it is open then, or else when it next opens. */
  opening(time: number): number;
  /** For a time at which it is open: the last moment before it closes, or an earlier one at which to ask again. */
  lastOpen(time: number): number;
  /** When it will have been open for `ms` since `time`. */
  afterOpenFor(time: number, ms: number): number;
}

export interface Timing {
  /** Null on a one-shot that has no exceptions. */
  calendar: Calendar | null;
  /** The same, on a series alone. */
  series: Calendar | null;
  /** How long after the occurrence each follow-up goes. */
  followUps: number[];
  backoff: number[] | null;
  /** The last moment at which the occurrence in hand may be sent. */
  expiresAt: number;
  window: Window;
}

export type Timed = Expiring &
  CalendarRow &
  Pick<CurrentRow, "send_window" | "backoff" | "follow_ups" | "postponed_until"> & { items?: ItemFacts[] };

const ALWAYS_OPEN: Window = {
  opening: (time) => time,
  lastOpen: () => Infinity,
  afterOpenFor: (time, ms) => time + ms,
};

/** @throws InvalidInput naming the column that cannot be read. */
export function readTiming(row: Timed, now: number, effort?: Effort): Timing {
  const window = shutUntil(row.postponed_until, readWindow(row, parseZone(row.timezone)));
  const calendar = (row.recurrence ?? row.exceptions ?? row.edit) === null ? null : readCalendar(row, now, effort);
  return {
    window,
    calendar,
    series: calendar?.isSeries ? calendar : null,
    followUps: readFollowUps(row.follow_ups),
    backoff: readBackoff(row),
    expiresAt: Math.min(expiryOf(row), ...(row.items ?? []).map((item) => expiryOfItem(item, row))),
  };
}

export function readWindow({ send_window }: Pick<CurrentRow, "send_window">, zone: Zone): Window {
  if (send_window === null) return ALWAYS_OPEN;
  const window = parseSendWindow(String(send_window));
  return {
    opening: (time) => nextOpening(window, zone, time),
    lastOpen: (time) => lastOpen(window, zone, time),
    afterOpenFor: (time, ms) => afterOpenFor(window, zone, time, ms),
  };
}

/** A row that `prepare` has postponed waits just as it would for its window. */
function shutUntil(until: number | null, window: Window): Window {
  if (!until) return window;
  return {
    ...window,
    opening: (time) => window.opening(Math.max(time, until)),
    afterOpenFor: (time, ms) => window.afterOpenFor(Math.max(time, until), ms),
  };
}

function readBackoff({ backoff }: Pick<CurrentRow, "backoff">): number[] | null {
  return backoff === null ? null : parseBackoff(String(backoff), "backoff");
}

type Expiring = Pick<CurrentRow, "replayed" | "expires_after_ms" | "on_expiry" | "occurrence_at">;

/** A replay is exempt, unless the row is to be discarded once it has expired. */
export function expiryOf({ replayed, expires_after_ms, on_expiry, occurrence_at }: Expiring): number {
  const isExempt = replayed && on_expiry !== "discard";
  return isExempt || expires_after_ms === null ? Infinity : occurrence_at + expires_after_ms;
}

export function expiryOfItem(item: ItemFacts, digest: Pick<CurrentRow, "replayed">): number {
  return expiryOf({ ...item, replayed: item.replayed || digest.replayed });
}
