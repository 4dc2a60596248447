// How a series moves from one occurrence to the next. What is still owed stays behind in a leftover, in just the state
// that a one-shot would have been in, so there is one set of rules for both.

import type { RowState } from "../notification/row.ts";
import { isSettled } from "../notification/send.ts";
import type { Series } from "../notification/timing.ts";
import { type DueRow, firstAcceptedAt, type Occurrence, type Send } from "./occurrence.ts";
import { type Decision, NO_ERROR, stateOf } from "./state.ts";

/** The occurrence straight after the one in hand, and the one to advance to. They differ if some have collapsed. */
export interface Position {
  following: number | null;
  next: number | null;
  firedAt: number;
}

/**
 * A new series is due at its start, and a resumed one at a time that it missed. Either may have to move to a later
 * occurrence, or end.
 */
export function findOtherOccurrence({ row, series }: Occurrence): Decision | undefined {
  if (!series) return undefined;
  const isNew = row.anchor === null && row.starts_at === null;
  const first = isNew ? series.after(row.occurrence_at - 1) : row.occurrence_at;
  const slept = first !== null && row.resumed_at !== null && first <= row.resumed_at;
  const next = slept ? series.after(row.resumed_at ?? first) : first;
  if (next === row.occurrence_at) return undefined;
  const code = slept ? "paused" : next === null ? "ended" : undefined;
  return { state: stateAt(next, row, series), sends: [], records: code ? [{ outcome: "skipped", code }] : [] };
}

/** Occurrences that passed before this one first reached anybody collapse into it. Later ones are still owed. */
export function positionOf(occurrence: Occurrence, series: Series): Position {
  const { row, moment, expiresAt } = occurrence;
  const acceptedAt = firstAcceptedAt(occurrence);
  const firedAt = acceptedAt ?? moment.now;
  const following = series.after(row.occurrence_at);
  if (following === null || following > firedAt) return { following, next: following, firedAt };
  // An expired occurrence is not sent, so it cannot count for those that were missed. The latest may still be in time.
  const isUnsent = acceptedAt === undefined && moment.now > expiresAt;
  return { following, next: isUnsent ? series.latest(following, firedAt) : series.after(firedAt), firedAt };
}

/** Moves a series on. If something is still owed, `owed` is what a one-shot would have become. */
export function advance(occurrence: Occurrence, series: Series, position: Position, owed?: Decision): Decision {
  const { row, parts } = occurrence;
  const { following, next, firedAt } = position;
  const acceptedAt = firstAcceptedAt(occurrence);
  const failedTypes = [
    ...new Set(parts.flatMap(({ send }) => (send?.failure && !isSettled(send) ? send.channel : []))),
  ];
  const isPartial = acceptedAt !== undefined && failedTypes.length > 0;
  const last_error = owed?.state ? (isPartial ? `partial: ${failedTypes.join(", ")}` : owed.state.last_error) : null;
  const state = stateAt(next, row, series);
  return {
    state: state && { ...state, last_error, last_fired_at: acceptedAt ?? row.last_fired_at },
    sends: [],
    records: [],
    leftover: owed?.state ? toLeftover(occurrence, owed.state, owed.sends) : undefined,
    collapsedUntil: following === next ? undefined : Math.min(firedAt, (next ?? Infinity) - 1),
  };
}

function toLeftover({ parts }: Occurrence, state: RowState, sends: Send[]): Decision["leftover"] {
  const slots = parts.flatMap(({ destination, send }) => (isSettled(send) ? [] : destination.slots));
  const renumber = (some: number[]) => some.map((slot) => slots.indexOf(slot)).filter((slot) => slot >= 0);
  return {
    slots,
    state: { ...state, anchor: null, last_fired_at: null },
    sends: sends
      .filter((send) => !isSettled(send))
      .map((send) => ({ ...send, slots: renumber(send.slots), replaces: send.replaces && renumber(send.replaces) })),
  };
}

/** The state in which a series starts the occurrence at `next`. Null if it has ended. */
function stateAt(next: number | null, row: DueRow, { anchor }: Series): RowState | null {
  if (next === null) return null;
  return {
    ...stateOf(row),
    ...NO_ERROR,
    anchor: JSON.stringify(anchor),
    next_fire_at: next,
    occurrence_at: null,
    replayed: 0,
  };
}
