// How a row moves along its calendar. What a series still owes stays behind in a leftover, in just the state that a
// one-shot would have been in, so there is one set of rules for both.

import {
  type Calendar,
  firstToGoAfter,
  type Position,
  positionAfter,
  skips,
  timeOf,
  toColumns,
} from "../notification/calendar.ts";
import type { RowState } from "../notification/row.ts";
import { isSettled } from "../notification/send.ts";
import { type DueRow, firstAcceptedAt, type Occurrence, type Send } from "./occurrence.ts";
import { type Decision, NO_CALENDAR, NO_ERROR, type Notice, stateOf } from "./state.ts";

/** After an outage, this many skipped occurrences get their records in one write. */
const MOST_SKIPPED_AT_ONCE = 100;

/**
 * Undefined if the row is at the occurrence that it is to send. It may not be if it is new or has been edited, if it
 * was paused when that occurrence came due, or if that occurrence is skipped.
 */
export function findOtherOccurrence(occurrence: Occurrence): Decision | undefined {
  const { row, calendar } = occurrence;
  if (!calendar) return undefined;
  const { due, time, isSeries, isExtra, dropsOverdue } = calendar;
  const goTo = (next: number | null, ...codes: string[]): Decision => ({
    state: stateAt(next, row, calendar),
    sends: [],
    records: codes.map((code) => ({ outcome: "skipped", code })),
  });

  if (due === null || time === null) return goTo(null, "ended");
  if (isSeries && time <= (row.resumed_at ?? -Infinity))
    return goTo(firstToGoAfter(calendar, due, row.resumed_at ?? time), "paused");
  if (time !== row.occurrence_at || (row.edit !== null && !row.has_begun))
    return dropsOverdue ? goTo(due, "rule_changed") : goTo(due);
  // It has been moved to an instant at which an earlier one was delivered, as when `reschedule` is called twice. There it
  // would be taken for a repeat and never sent, so the move is dropped.
  if (isSeries && !isExtra && !row.has_begun && timeOf(calendar, due) !== due && Object.keys(row.markers).length > 0) {
    const exceptions = calendar.exceptions.filter((one) => !("to" in one && one.to === time));
    return { state: stateAt(due, row, { ...calendar, exceptions, time: due }), sends: [], records: [] };
  }
  const isSkipped = !isExtra && skips(calendar, due) && firstAcceptedAt(occurrence) === undefined;
  return isSkipped ? skip(occurrence, calendar, due) : undefined;
}

/** A skipped occurrence stays in hand until its time, so that it can be restored. Then it leaves a record. */
function skip({ row, moment }: Occurrence, calendar: Calendar, first: number): Decision {
  const records: Notice[] = [{ outcome: "skipped", code: "skipped" }];
  let [last, next] = [first, calendar.after(first)];
  while (next !== null && next <= moment.now && skips(calendar, next) && records.length < MOST_SKIPPED_AT_ONCE) {
    records.push({ outcome: "skipped", code: "skipped", occurrence_at: next });
    [last, next] = [next, calendar.after(next)];
  }
  return { state: stateAt(next, row, calendar, last), sends: [], records };
}

export interface Step extends Position {
  firedAt: number;
}

/** Where a series goes once its occurrence in hand has ended. */
export function stepOf(occurrence: Occurrence, series: Calendar): Step {
  const { row, moment, expiresAt } = occurrence;
  const acceptedAt = firstAcceptedAt(occurrence);
  const firedAt = acceptedAt ?? moment.now;
  const hasExpired = acceptedAt === undefined && moment.now > expiresAt;
  return { ...positionAfter(series, series.due ?? row.occurrence_at, firedAt, hasExpired), firedAt };
}

/** Moves a series on. If something is still owed, `owed` is what a one-shot would have become. */
export function advance(occurrence: Occurrence, series: Calendar, step: Step, owed?: Decision): Decision {
  const { row, parts } = occurrence;
  const { following, next, firedAt } = step;
  const acceptedAt = firstAcceptedAt(occurrence);
  const failedTypes = [
    ...new Set(parts.flatMap(({ send }) => (send?.failure && !isSettled(send) ? send.channel : []))),
  ];
  const isPartial = acceptedAt !== undefined && failedTypes.length > 0;
  const last_error = owed?.state ? (isPartial ? `partial: ${failedTypes.join(", ")}` : owed.state.last_error) : null;
  const state = stateAt(next, row, series, series.due ?? row.occurrence_at);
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
    state: { ...state, ...NO_CALENDAR, last_fired_at: null },
    sends: sends
      .filter((send) => !isSettled(send))
      .map((send) => ({ ...send, slots: renumber(send.slots), replaces: send.replaces && renumber(send.replaces) })),
  };
}

/** The state in which a row waits for the occurrence `due`. Null if it has ended. */
function stateAt(due: number | null, row: DueRow, calendar: Calendar, dealtWith?: number): RowState | null {
  if (due === null) return null;
  return {
    ...stateOf(row),
    ...NO_ERROR,
    ...toColumns(calendar, due, dealtWith),
    next_fire_at: (due === calendar.due && calendar.time) || timeOf(calendar, due),
    occurrence_at: null,
    replayed: 0,
  };
}
