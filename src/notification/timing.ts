import { parseBackoff } from "../schedule/duration.ts";
import type { Effort } from "../schedule/effort.ts";
import { parseRecurrence } from "../schedule/recurrence.ts";
import { afterOpenFor, lastOpen, nextOpening, parseSendWindow } from "../schedule/send-window.ts";
import { type Anchor, anchorLazily, countPast, latestOccurrence, nextOccurrence } from "../schedule/series.ts";
import { parseZone, type Zone } from "../schedule/zone.ts";
import type { CurrentRow, ItemFacts } from "./row.ts";

/** A row's rule, zone, start and end, as questions that can be asked of them. */
export interface Series {
  /** Read it last: asking a question can add to it. */
  readonly anchor: Anchor;
  /** The first occurrence after `time`, or null if the series is over by then. */
  after(time: number): number | null;
  /** The last occurrence from `from` to `until`, or `from` if there is none. */
  latest(from: number, until: number): number;
}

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
  series: Series | null;
  backoff: number[] | null;
  /** The last moment at which the occurrence in hand may be sent. */
  expiresAt: number;
  window: Window;
}

type Timed = Expiring &
  Pick<
    CurrentRow,
    "timezone" | "send_window" | "backoff" | "recurrence" | "starts_at" | "start_wall" | "anchor" | "ends_at"
  > & {
    items?: ItemFacts[];
  };

const ALWAYS_OPEN: Window = {
  opening: (time) => time,
  lastOpen: () => Infinity,
  afterOpenFor: (time, ms) => time + ms,
};

/** @throws InvalidInput naming the column that cannot be read. */
export function readTiming(row: Timed, effort?: Effort): Timing {
  const zone = parseZone(row.timezone);
  return {
    window: readWindow(row, zone),
    series: row.recurrence === null ? null : readSeries(row, String(row.recurrence), zone, effort),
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

function readSeries(row: Timed, text: string, zone: Zone, effort: Effort | undefined): Series {
  const rule = { ...parseRecurrence(text), effort };
  const start = Math.floor(row.starts_at ?? row.occurrence_at);
  // `start_wall` outlives a restart of the series, and then no longer describes its start.
  const wall = row.start_wall !== null && zone.toInstant(row.start_wall) === start ? row.start_wall : undefined;
  let anchor: Anchor = row.anchor === null ? anchorLazily(rule, zone, start, wall) : JSON.parse(row.anchor);
  const endsAt = row.ends_at ?? Infinity;
  return {
    get anchor() {
      return anchor;
    },
    after(time) {
      anchor = countPast(rule, zone, anchor, time);
      const next = nextOccurrence(rule, zone, anchor, time);
      return next !== null && next <= endsAt ? next : null;
    },
    latest(from, until) {
      anchor = countPast(rule, zone, anchor, until);
      return latestOccurrence(rule, zone, anchor, from, Math.min(until, endsAt));
    },
  };
}
