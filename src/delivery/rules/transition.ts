// From a verdict to column values. A series that advances leaves behind a leftover in just the state that a one-shot
// would have been in, so there is one state machine.

import type { InvalidInput } from "../../input/invalid-input.ts";
import type { DeadCause, DestinationStatus, Failure } from "../../notification/destination-status.ts";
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
import type { Run } from "../../runtime/run.ts";
import { LATEST_TIME, SECOND, startOfMinute } from "../../schedule/time.ts";
import { type Destination, laneOf, placesOf } from "../../sends/destinations.ts";
import { decide, type Verdict } from "./decide.ts";
import { callFallbacks, isFallback } from "./fallback.ts";
import type { Occurrence, SeriesPosition } from "./occurrence.ts";
import { isOwed, keepStandings, toStandings } from "./standings.ts";

const NOT_WAITING = { lines: null, wait_reason: null, waiting_since: null, resumed_at: null };
const NO_ERROR = { error_count: 0, last_error: null, error_code: null, failed_at: null, error_lane: null };

/** A tick that starts later than this counts as one of the minute in which it starts. */
const USUALLY_LATE_MS = 30 * SECOND;

export interface Moment {
  now: number;
  /** The start of the minute that the run belongs to. */
  minute: number;
  /** Ticks poll between minutes, so a row can be taken up again within seconds. */
  polls: boolean;
}

export function momentOf({ clock, scheduledTime, settings }: Run): Moment {
  const minute = startOfMinute(clock.startedAt - scheduledTime > USUALLY_LATE_MS ? clock.startedAt : scheduledTime);
  return { now: clock.now(), minute, polls: settings.pollIntervalMs !== undefined };
}

/**
 * Applies the partial-success rule to an occurrence whose every destination has a status, or is a fallback that stands
 * by.
 */
export function conclude(given: Occurrence, moment: Moment): Transition {
  const { called, nextCallAt } = callFallbacks(given, moment.now);
  const occurrence = { ...given, statuses: statusesToJudge(given, called) };
  const { row, series, reached, statuses, backoff } = occurrence;
  // A skip by `prepare` is for the whole occurrence, also for destinations that were waiting and never asked it.
  const isSettled = (status: DestinationStatus) =>
    status.kind === "delivered" || (status.kind === "failed" && status.permanent);
  const counted = [...statuses.values()].filter((status) => occurrence.prepared !== "skipped" || isSettled(status));
  const verdict = decide(counted, { onPartial: row.on_partial, backoff, errorCount: row.error_count });
  if (verdict.kind === "done") return series ? advance(occurrence, series) : { state: null };

  const state = stateAfter(
    verdict,
    verdict.kind === "wait" ? backOffFallbacks(occurrence, moment) : occurrence,
    moment,
    nextCallAt,
  );
  if (verdict.kind === "wait") return waitOrSplit(occurrence, state);
  const seriesMovesOn = series && (verdict.kind === "dead" || reached.size > 0);
  return seriesMovesOn ? advance(occurrence, series, state) : { state };
}

/**
 * With the fallbacks that are called now. Once one has delivered, a failure that was waiting for its retry counts as it
 * is.
 */
function statusesToJudge({ statuses, reached, row }: Occurrence, called: (readonly [string, DestinationStatus])[]) {
  const endsRetries = reached.size > 0 && row.on_partial === "advance";
  return new Map<string, DestinationStatus>([
    ...[...statuses].map(
      ([id, status]) => [id, (endsRetries && status.kind === "deferred" && status.after) || status] as const,
    ),
    ...called,
  ]);
}

/**
 * A failure is normally retried once no destination is deferred. A fallback cannot wait for the one that it stands in
 * for.
 */
function backOffFallbacks(occurrence: Occurrence, moment: Moment): Occurrence {
  const { row, backoff, reached, statuses } = occurrence;
  const failures = withStatus(occurrence, "failed").filter((one) => isFallback(one) && !one.status.permanent);
  const step = backoff[row.error_count];
  if (failures.length === 0 || step === undefined || reached.size > 0) return occurrence;
  const until = retryTime(step, failures, moment);
  return {
    ...occurrence,
    row: { ...row, error_count: row.error_count + 1 },
    statuses: new Map([...statuses, ...failures.map(({ id, status }) => [id, awaitingRetry(status, until)] as const)]),
  };
}

function awaitingRetry(failure: Failure, until: number): DestinationStatus {
  return failure.permanent ? failure : { kind: "deferred", code: failure.code, until, after: failure };
}

/** Without polling a row waits for a tick. A step then counts from the run's minute, so that `1m` means the next tick. */
export function retryTime(stepMs: number, failures: { status: Failure }[], { now, minute, polls }: Moment): number {
  const due = (polls ? now : minute) + stepMs;
  return Math.max(due, ...failures.map(({ status }) => status.notBefore ?? 0));
}

/** Ends an expired occurrence with no dead letter. */
export function discard(occurrence: Occurrence): Transition {
  return occurrence.series ? advance(occurrence, occurrence.series) : { state: null };
}

/** Lets a digest go on at once without the items that have expired. Each then ends as any expired row does. */
export function dropItems(row: ClaimedRow, expiredItems: string[], now: number): Transition {
  return { state: { ...stateOf(row), next_fire_at: Math.min(row.next_fire_at, now) }, expiredItems };
}

export function expire(occurrence: Occurrence): Transition {
  const { row, series, claimedAt } = occurrence;
  const late = `not sent within expires_after_ms (${row.expires_after_ms})`;
  const state = {
    ...dead(
      inProgress(occurrence),
      "expired",
      "expired",
      row.last_error ? cut(`${late}; ${row.last_error}`, 1000) : late,
      claimedAt,
    ),
    error_lane: null,
  };
  return series ? advance(occurrence, series, state) : { state };
}

export function waitForWindow(occurrence: Occurrence, opening: number): Transition {
  const next_fire_at = Math.min(opening, occurrence.expiresAt + 1);
  const { waiting_since } = occurrence.row;
  return { state: { ...inProgress(occurrence), next_fire_at, wait_reason: "window", waiting_since } };
}

/** Dead-letters the row itself, series or not. */
export function deadLetter(
  row: ClaimedRow,
  reason: DeadReason,
  code: string,
  message: string,
  now: number,
): Transition {
  return { state: { ...dead(stateOf(row), reason, code, message, now), error_lane: null } };
}

/**
 * Dead-letters a row that cannot be used as it is stored. A time that is not one is cleared, so that it can be
 * replayed.
 */
export function refuse(row: ClaimedRow, { message }: InvalidInput, now: number): Transition {
  const occurrence_at = isTime(row.occurrence_at) ? row.occurrence_at : null;
  const { state } = deadLetter(row, "invalid", "invalid", message, now);
  return { state: state && { ...state, occurrence_at } };
}

/** Takes a row out of its lines, to be looked at again at `until`. Its occurrence stays as it is. */
export function putOff(row: ClaimedRow, until: number): Transition {
  return { state: { ...stateOf(row), resumed_at: row.resumed_at, next_fire_at: until } };
}

/**
 * Starts a series' occurrence at `next`, or ends the series.
 */
export function moveTo(row: ClaimedRow, anchor: string, next: number | null): Transition {
  if (next === null) return { state: null };
  const fresh = { occurrence_at: null, standings: null, replayed: 0, claimed_by: null };
  return { state: { ...stateOf(row), ...NO_ERROR, ...fresh, takeovers: 0, strikes: 0, anchor, next_fire_at: next } };
}

function stateAfter(
  verdict: Exclude<Verdict, { kind: "done" }>,
  occurrence: Occurrence,
  moment: Moment,
  nextCallAt: number,
): RowState {
  const { now } = moment;
  const failures = withStatus(occurrence, "failed");
  const failedBefore = occurrence.row.failed_at ?? (failures.length > 0 ? now : null);
  const failed_at = occurrence.failedFreely ? now : failedBefore;
  const state = { ...inProgress(occurrence), failed_at };
  if (verdict.kind === "wait") return { ...state, ...waiting(occurrence, nextCallAt) };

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
  if (verdict.kind === "dead") {
    return { ...dead(failed, verdict.reason, code, message, now), causes: JSON.stringify(failures.map(toDeadCause)) };
  }

  // The next attempt forgets these failures, except those that no retry would mend. If a fallback wakes the row
  // before then, the others must still know when they are due.
  const retryAt = retryTime(verdict.afterMs, failures, moment);
  const kept = failures.filter(({ status }) => status.permanent || nextCallAt < retryAt);
  return {
    ...failed,
    standings: toStandings({
      ...occurrence,
      statuses: new Map(kept.map(({ id, status }) => [id, awaitingRetry(status, retryAt)])),
    }),
    wait_reason: "retry",
    next_fire_at: Math.min(retryAt, nextCallAt, occurrence.expiresAt + 1),
  };
}

/**
 * Puts the row in the lines of the lanes that it waits for. Its time is set for whatever else may need it first, such as
 * its expiry.
 */
function waiting(occurrence: Occurrence, nextCallAt: number): Partial<RowState> {
  const deferred = withStatus(occurrence, "deferred");
  const until = Math.min(...deferred.map(({ status }) => status.until), nextCallAt, occurrence.expiresAt + 1);
  const timed = { next_fire_at: Math.min(until, LATEST_TIME - 1), waiting_since: occurrence.waitingSince };
  const lines = placesOf(deferred.filter(({ status }) => status.inLine));
  if (lines) return { ...timed, lines };
  const toldToWait = deferred.find(({ status }) => status.until === until) ?? deferred[0];
  return { ...timed, wait_reason: "provider", error_lane: toldToWait && laneOf(toldToWait) };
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

  const unreached = occurrence.destinations.filter(({ id }) => isOwed(id, occurrence));
  const failedTypes = [...new Set(withStatus(occurrence, "failed").map(({ type }) => type))];
  const partial = occurrence.reached.size > 0 && failedTypes.length > 0;
  return {
    state: advanced && { ...advanced, last_error: partial ? `partial: ${failedTypes.join(", ")}` : owed.last_error },
    leftover: {
      slots: unreached.flatMap(({ slots }) => slots),
      state: { ...owed, standings: keepStandings(owed, (one) => !one.slots), anchor: null, last_fired_at: null },
    },
  };
}

function inProgress(occurrence: Occurrence): RowState {
  const { row, series, reached, firedAt } = occurrence;
  return {
    ...stateOf(row),
    anchor: series?.anchor ?? null,
    last_fired_at: reached.size > 0 ? firedAt : row.last_fired_at,
    standings: toStandings(occurrence),
  };
}

/**
 * What a row must remember of its deliveries even if an edit keeps its transition from being applied. The edit may have
 * moved its destinations, so this has no `slots`.
 */
export function progressOf(occurrence: Occurrence): Progress | undefined {
  const { reached, statuses, firedAt } = occurrence;
  const delivered = [...reached].filter((id) => statuses.has(id)).map((id) => [id, { kind: "delivered" }]);
  if (delivered.length === 0) return undefined;
  return { standings: JSON.stringify(Object.fromEntries(delivered)), last_fired_at: firedAt };
}

function stateOf(row: ClaimedRow): RowState {
  return { ...(Object.fromEntries(STATE_COLUMNS.map((column) => [column, row[column]])) as RowState), ...NOT_WAITING };
}

function dead(state: RowState, reason: DeadReason, code: string, message: string, now: number): RowState {
  return {
    ...state,
    next_fire_at: null,
    standings: keepStandings(state, (one) => one.kind === "delivered" || one.slots !== undefined),
    failed_at: null,
    dead_at: now,
    dead_reason: reason,
    error_code: code,
    last_error: message,
  };
}

function toDeadCause(failed: Destination & { status: Failure }): DeadCause {
  const { id, type, address, status } = failed;
  const url = type === "webhook" && address !== null ? address : undefined;
  return { id, code: status.code, message: cut(`${type}: ${status.message}`, 1000), lane: laneOf(failed), url };
}

function withStatus<Kind extends DestinationStatus["kind"]>({ destinations, statuses }: Occurrence, kind: Kind) {
  const all = destinations.map((destination) => ({ ...destination, status: statuses.get(destination.id) }));
  return all.filter(
    (one): one is Destination & { status: Extract<DestinationStatus, { kind: Kind }> } => one.status?.kind === kind,
  );
}
