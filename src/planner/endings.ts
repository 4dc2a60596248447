// The ways in which an occurrence goes on or ends, each as the decision that says so.

import type { InvalidInput } from "../input/invalid-input.ts";
import { timeOf, toColumns } from "../notification/calendar.ts";
import type { DeadReason, RowState } from "../notification/row.ts";
import { isSettled } from "../notification/send.ts";
import { isTime } from "../notification/stored-values.ts";
import { cut } from "../notification/text.ts";
import { isAppsFault } from "../outcomes/tenant-failure.ts";
import { LATEST_TIME } from "../schedule/time.ts";
import { nextReview, RECHECK_MS } from "./line-up.ts";
import {
  type DueRow,
  firstAcceptedAt,
  isBusy,
  isIn,
  isPending,
  isTenantsOwn,
  type Occurrence,
  type Send,
} from "./occurrence.ts";
import { eventOf, eventOfDeadRow } from "./outcome-event.ts";
import type { Verdict } from "./partial-success.ts";
import { advance, stepOf } from "./series.ts";
import { asDead, asItWas, type Decision, stateOf } from "./state.ts";

/**
 * Something is still to be sent. A series that has reached somebody leaves the rest to a leftover: at once if that is
 * only to be retried, and otherwise when its next occurrence comes.
 */
export function goOn(occurrence: Occurrence): Decision {
  const { row, series, parts, moment } = occurrence;
  const waiting = (latest?: number): Decision => ({
    state: { ...inProgress(occurrence), ...nextReview(occurrence, latest) },
    sends: sendsOf(occurrence),
    records: [],
  });
  if (!series || firstAcceptedAt(occurrence) === undefined) return waiting();

  const step = stepOf(occurrence, series);
  const nextAt = step.next === null ? Infinity : timeOf(series, step.next);
  const isOnlyRetried = parts.every(({ send }) => !isPending(send) || isIn(send, "retrying"));
  const movesOn = (isOnlyRetried || moment.now >= nextAt) && !parts.some(({ send }) => isBusy(send, row));
  return movesOn ? advance(occurrence, series, step, waiting()) : waiting(nextAt);
}

/** Every send has ended. A dead letter keeps its failed sends, which are its causes. */
export function conclude(occurrence: Occurrence, verdict: Verdict): Decision {
  if (verdict === "done") return finish(occurrence);
  return leaveDeadLetter(
    occurrence,
    asDead(inProgress(occurrence), verdict, occurrence.moment.now),
    sendsOf(occurrence),
  );
}

export function expire(occurrence: Occurrence): Decision {
  const { row, moment } = occurrence;
  if (row.on_expiry === "discard") return skipByRule(occurrence, "expired");
  const late = `not sent within expires_after_ms (${row.expires_after_ms})`;
  const last_error = row.last_error ? cut(`${late}; ${row.last_error}`, 1000) : late;
  const state = { ...inProgress(occurrence), error_code: "expired", error_lane: null, last_error };
  return leaveDeadLetter(occurrence, asDead(state, "expired", moment.now), sendsOf(occurrence).filter(isSettled));
}

export function skipByRule(occurrence: Occurrence, code: string): Decision {
  return { ...finish(occurrence, code), records: [{ outcome: "skipped", code }] };
}

/** Makes the row itself a dead letter, whether or not it is a series. */
export function deadLetter(
  row: DueRow,
  sends: Send[],
  { reason, code, message }: { reason: DeadReason; code: string; message: string },
  now: number,
): Decision {
  // A time that is not one is cleared, so that the row can be replayed. A row that was looked at only for an edit is at
  // no occurrence, and once it is replayed it waits for its time again.
  const isAhead = row.edit !== null && !row.has_begun;
  const occurrence_at = isTime(row.occurrence_at) && !isAhead ? row.occurrence_at : null;
  const starts_at = row.starts_at ?? (isAhead && row.anchor === null ? row.occurrence_at : null);
  const errors = { error_code: code, error_lane: null, last_error: message, tenants_own: 0 };
  const state = asDead({ ...stateOf(row), ...errors, occurrence_at, starts_at }, reason, now);
  const kept = sends.filter((send) => send.row_id === row.id && isSettled(send));
  return { state, sends: kept, records: [], event: eventOfDeadRow(row, kept, state) };
}

/** The row cannot be used as it is stored. */
export function refuse(row: DueRow, sends: Send[], { message }: InvalidInput, now: number): Decision {
  const destinations = row.destinations.length > 0 ? row.destinations : [undefined];
  return {
    ...deadLetter(row, sends, { reason: "invalid", code: "invalid", message }, now),
    records: destinations.map((destination) => ({ outcome: "failed", code: "invalid", detail: message, destination })),
  };
}

/**
 * `prepare` has named a later time, before anything was sent. The occurrence begins afresh then, so it keeps no sends, no
 * follow-ups and no place under a limit.
 */
export function postpone(waiting: Decision, row: DueRow): Decision {
  const sends = waiting.sends.filter((send) => isBusy(send, row) || send.state === "delivered");
  return { ...waiting, sends, dropsFollowUps: row.follow_ups !== null };
}

/** Changes nothing but the time at which the row is looked at again. */
export function leaveAlone(row: DueRow, sends: Send[], now: number, review_at = now + RECHECK_MS): Decision {
  return { state: { ...asItWas(row), review_at }, sends, records: [] };
}

/** The row waits, with no send in line, until its tenant's pause ends. `store/tenants.ts` does the same to many at once. */
export function waitForTenant(row: DueRow, sends: Send[]): Decision {
  const outOfLine = (send: Send): Send =>
    isIn(send, "waiting", "deferred") && !isBusy(send, row) ? { ...send, state: "owed", waiting_since: null } : send;
  const state = { ...asItWas(row), review_at: LATEST_TIME };
  return { state: { ...state, wait_reason: "tenant" }, sends: sends.map(outOfLine), records: [] };
}

/** The occurrence ends with nothing owed. `rule` is what kept it from being sent, if something did. */
function finish(occurrence: Occurrence, rule?: string): Decision {
  const { series } = occurrence;
  const finished = series
    ? advance(occurrence, series, stepOf(occurrence, series))
    : { state: null, sends: [], records: [] };
  return { ...finished, event: eventOf(occurrence, undefined, rule) };
}

function leaveDeadLetter(occurrence: Occurrence, dead: RowState, sends: Send[]): Decision {
  const { series, parts } = occurrence;
  const owed = parts.filter(({ send }) => !isSettled(send));
  const isOwn =
    owed.length > 0 && owed.every((part) => isTenantsOwn(part, occurrence)) && !isAppsFault(dead.error_code);
  const state = { ...dead, tenants_own: Number(isOwn) };
  const oneShot: Decision = { state, sends, records: [] };
  const decision = series ? advance(occurrence, series, stepOf(occurrence, series), oneShot) : oneShot;
  return { ...decision, event: eventOf(occurrence, state) };
}

function inProgress(occurrence: Occurrence): RowState {
  const { row, calendar } = occurrence;
  const due = calendar?.due ?? row.occurrence_at;
  return {
    ...stateOf(row),
    ...(calendar && toColumns(calendar, calendar.isExtra ? undefined : due, due)),
    last_fired_at: firstAcceptedAt(occurrence) ?? row.last_fired_at,
  };
}

function sendsOf({ parts, unlisted }: Occurrence): Send[] {
  return [...parts.flatMap(({ send }) => send ?? []), ...unlisted];
}
