// From a verdict to column values. A series that advances leaves behind a leftover in just the state that a one-shot
// would have been in, so there is one state machine.

import type { InvalidInput } from "../../input/invalid-input.ts";
import type { DestinationStatus, Failure } from "../../notification/destination-status.ts";
import { lineName } from "../../notification/line.ts";
import {
  type ClaimedRow,
  type DeadReason,
  type Progress,
  type RowState,
  STATE_COLUMNS,
  type Transition,
} from "../../notification/row.ts";
import { isTime } from "../../notification/stored-values.ts";
import { cut } from "../../notification/text.ts";
import { startOfMinute } from "../../schedule/time.ts";
import { decide, type Verdict } from "./decide.ts";
import { type Destination, laneOf } from "./destinations.ts";
import type { Occurrence, SeriesPosition } from "./occurrence.ts";

const NOT_WAITING = { waiting_on: null, waiting_for: null, wait_reason: null, waiting_since: null };
const NO_ERROR = { error_count: 0, last_error: null, error_code: null, failed_at: null, error_lane: null };

/** Applies the partial-success rule to an occurrence whose every destination has a status. */
export function conclude(occurrence: Occurrence, tickStart: number, now: number): Transition {
  const { row, series, reached, statuses, backoff } = occurrence;
  // A skip by `prepare` is for the whole occurrence, also for destinations that were waiting and never asked it.
  const isSettled = (status: DestinationStatus) =>
    status.kind === "delivered" || (status.kind === "failed" && status.permanent);
  const counted = [...statuses.values()].filter((status) => occurrence.prepared !== "skipped" || isSettled(status));
  const verdict = decide(counted, { onPartial: row.on_partial, backoff, errorCount: row.error_count });
  if (verdict.kind === "done") return series ? advance(occurrence, series) : { state: null };

  const state = stateAfter(verdict, occurrence, tickStart, now);
  if (verdict.kind === "wait") return waitOrSplit(occurrence, state);
  const seriesMovesOn = series && (verdict.kind === "dead" || reached.size > 0);
  return seriesMovesOn ? advance(occurrence, series, state) : { state };
}

export function expire(occurrence: Occurrence): Transition {
  const { row, series, claimedAt } = occurrence;
  const late = `not sent within expires_after_ms (${row.expires_after_ms})`;
  const state = {
    ...inProgress(occurrence),
    error_lane: null,
    ...dead("expired", "expired", row.last_error ? cut(`${late}; ${row.last_error}`, 1000) : late, claimedAt),
  };
  return series ? advance(occurrence, series, state) : { state };
}

export function waitForWindow(occurrence: Occurrence, opening: number): Transition {
  const next_fire_at = Math.min(opening, occurrence.expiresAt + 1);
  const { waiting_since } = occurrence.row;
  return { state: { ...inProgress(occurrence), next_fire_at, wait_reason: "window", waiting_since } };
}

/** Takes a row out of any line and leaves it due, for another run to look at. */
export function leaveDue(row: ClaimedRow, now: number): Transition {
  return putOff(row, Math.min(row.next_fire_at, now));
}

/** Dead-letters the row itself, series or not. */
export function deadLetter(
  row: ClaimedRow,
  reason: DeadReason,
  code: string,
  message: string,
  now: number,
): Transition {
  return { state: { ...stateOf(row), error_lane: null, ...dead(reason, code, message, now) } };
}

/** Dead-letters a row that cannot be used as it is stored. A time that is not one is cleared, so that it can be replayed. */
export function refuse(row: ClaimedRow, { message }: InvalidInput, now: number): Transition {
  const occurrence_at = isTime(row.occurrence_at) ? row.occurrence_at : null;
  return { state: { ...stateOf(row), error_lane: null, occurrence_at, ...dead("invalid", "invalid", message, now) } };
}

/** Leaves a row for a later tick to look at. Its occurrence stays as it is. */
export function putOff(row: ClaimedRow, until: number): Transition {
  return { state: { ...stateOf(row), next_fire_at: until } };
}

/** Starts a series' occurrence at `next`, or ends the series. Nothing has been tried for it, so any run may claim it. */
export function moveTo(row: ClaimedRow, anchor: string, next: number | null): Transition {
  if (next === null) return { state: null };
  const fresh = {
    occurrence_at: null,
    reached: null,
    reached_slots: null,
    standings: null,
    replayed: 0,
    claimed_by: null,
  };
  return { state: { ...stateOf(row), ...NO_ERROR, ...fresh, takeovers: 0, strikes: 0, anchor, next_fire_at: next } };
}

function stateAfter(
  verdict: Exclude<Verdict, { kind: "done" }>,
  occurrence: Occurrence,
  tickStart: number,
  now: number,
): RowState {
  const failures = withStatus(occurrence, "failed");
  const failedBefore = occurrence.row.failed_at ?? (failures.length > 0 ? now : null);
  const failed_at = occurrence.failedAsProbe ? now : failedBefore;
  const state = { ...inProgress(occurrence), failed_at };
  if (verdict.kind === "wait") return { ...state, ...waiting(occurrence, now) };

  const cause = failures.find(({ status }) => !status.permanent) ?? failures[0];
  const code = cause?.status.code ?? "";
  const message = cut(failures.map(({ type, status }) => `${type}: ${status.message}`).join("; "), 1000);
  const failed = {
    ...state,
    error_count: verdict.errorCount,
    error_code: code,
    error_lane: cause ? laneOf(cause) : null,
    last_error: message,
    takeovers: 0,
    strikes: 0,
  };
  if (verdict.kind === "dead") return { ...failed, ...dead(verdict.reason, code, message, now) };

  // The next attempt starts with a clean slate, but for the failures that no retry would mend.
  const lasting = failures.filter(({ status }) => status.permanent).map(({ id, status }) => [id, status] as const);
  const retryAt = Math.max(
    startOfMinute(tickStart) + verdict.afterMs,
    ...failures.map(({ status }) => askedFor(status)),
  );
  return {
    ...failed,
    standings: toJson(new Map(lasting)),
    wait_reason: "retry",
    next_fire_at: Math.min(retryAt, occurrence.expiresAt + 1),
  };
}

function askedFor(failure: Failure): number {
  return failure.notBefore ?? 0;
}

/** The row is woken by any lane that it waits for, and by time only for what no lane would wake it for. */
function waiting(occurrence: Occurrence, now: number): Partial<RowState> {
  const deferred = withStatus(occurrence, "deferred");
  const lanes = deferred.flatMap(({ status }) => status.lane ?? []);
  const until = Math.min(...deferred.map(({ status }) => status.until), occurrence.expiresAt + 1);
  const timed = {
    // A row that merely missed its turn keeps its place among the due rows.
    next_fire_at: until > now ? until : Math.min(occurrence.row.next_fire_at, until),
    waiting_since: occurrence.waitingSince,
  };
  const toldToWait = deferred.find(({ status }) => status.until === until && until > now) ?? deferred[0];
  if (lanes.length === 0 && until <= now) return timed;
  if (lanes.length === 0) return { ...timed, wait_reason: "provider", error_lane: toldToWait && laneOf(toldToWait) };
  const waiting_for = deferred.find(({ status }) => status.lane)?.id;
  return { ...timed, wait_reason: "lane", waiting_on: lineName(lanes), waiting_for };
}

/** A series that has reached somebody does not wait for the rest past its next occurrence. */
function waitOrSplit(occurrence: Occurrence, state: RowState): Transition {
  const { series, reached, claimedAt } = occurrence;
  if (!series || series.next === null || reached.size === 0) return { state };
  if (claimedAt >= series.next) return advance(occurrence, series, state);
  return { state: { ...state, next_fire_at: Math.min(state.next_fire_at ?? Infinity, series.next) } };
}

/** Moves a series on. If something is still owed, `owed` is the state in which a leftover takes it over. */
function advance(occurrence: Occurrence, series: SeriesPosition, owed?: RowState): Transition {
  const { state } = moveTo(occurrence.row, series.anchor, series.next);
  const advanced = state && { ...state, last_fired_at: inProgress(occurrence).last_fired_at };
  if (!owed) return { state: advanced };

  const unreached = occurrence.destinations.filter(({ id }) => !occurrence.reached.has(id));
  const failedTypes = [...new Set(withStatus(occurrence, "failed").map(({ type }) => type))];
  const partial = occurrence.reached.size > 0 && failedTypes.length > 0;
  return {
    state: advanced && { ...advanced, last_error: partial ? `partial: ${failedTypes.join(", ")}` : owed.last_error },
    leftover: {
      slots: unreached.flatMap(({ slots }) => slots),
      state: { ...owed, reached: null, reached_slots: null, anchor: null, last_fired_at: null },
    },
  };
}

function inProgress({ row, series, destinations, reached, statuses, firedAt }: Occurrence): RowState {
  const slots = destinations.flatMap(({ id, slots }) => (reached.has(id) ? slots : []));
  return {
    ...stateOf(row),
    anchor: series?.anchor ?? null,
    last_fired_at: reached.size > 0 ? firedAt : row.last_fired_at,
    reached: reached.size > 0 ? JSON.stringify([...reached]) : null,
    reached_slots: reached.size > 0 ? JSON.stringify(slots) : null,
    standings: toJson(statuses),
  };
}

/** What a row must remember of its deliveries even if an edit keeps its transition from being applied. */
export function progressOf(occurrence: Occurrence): Progress {
  const statuses = new Map([...occurrence.statuses].filter(([, { kind }]) => kind === "delivered"));
  const state = inProgress({ ...occurrence, statuses });
  return { reached: state.reached, standings: state.standings, last_fired_at: state.last_fired_at };
}

function stateOf(row: ClaimedRow): RowState {
  return { ...(Object.fromEntries(STATE_COLUMNS.map((column) => [column, row[column]])) as RowState), ...NOT_WAITING };
}

function dead(reason: DeadReason, code: string, message: string, now: number) {
  return {
    next_fire_at: null,
    standings: null,
    failed_at: null,
    dead_at: now,
    dead_reason: reason,
    error_code: code,
    last_error: message,
  };
}

function withStatus<Kind extends DestinationStatus["kind"]>({ destinations, statuses }: Occurrence, kind: Kind) {
  const all = destinations.map((destination) => ({ ...destination, status: statuses.get(destination.id) }));
  return all.filter(
    (one): one is Destination & { status: Extract<DestinationStatus, { kind: Kind }> } => one.status?.kind === kind,
  );
}

function toJson(statuses: Map<string, DestinationStatus>): string | null {
  return statuses.size > 0 ? JSON.stringify(Object.fromEntries(statuses)) : null;
}
