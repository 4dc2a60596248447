// From a verdict to column values. A series that advances leaves behind a leftover in just the state that a one-shot
// would have been in, so there is one state machine.

import type { InvalidInput } from "../../input/invalid-input.ts";
import type { DestinationStatus, Failure } from "../../notification/destination-status.ts";
import { withdrawn } from "../../notification/destination-status.ts";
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
import type { Run } from "../../runtime/run.ts";
import { MINUTE, startOfMinute } from "../../schedule/time.ts";
import { decide, type Verdict } from "./decide.ts";
import { type Destination, laneOf } from "./destinations.ts";
import { callFallbacks, isFallback, NOT_NEEDED } from "./fallback.ts";
import type { Occurrence, SeriesPosition } from "./occurrence.ts";

const NOT_WAITING = { waiting_on: null, waiting_for: null, wait_reason: null, waiting_since: null };
const NO_ERROR = { error_count: 0, last_error: null, error_code: null, failed_at: null, error_lane: null };

export interface Moment {
  tickStart: number;
  now: number;
  /** Ticks poll between minutes, so a row can be taken up again within seconds. */
  polls: boolean;
}

export function momentOf({ clock, settings }: Pick<Run, "clock" | "settings">): Moment {
  return { tickStart: clock.startedAt, now: clock.now(), polls: settings.pollIntervalMs !== undefined };
}

/**
 * Applies the partial-success rule to an occurrence whose every destination has a status, or is a fallback that stands
 * by.
 */
export function conclude(given: Occurrence, moment: Moment): Transition {
  const { called, nextCallAt } = callFallbacks(given, moment.now);
  const occurrence = { ...given, statuses: statusesToJudge(given, called, moment.now) };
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
  // `claimed_by` keeps a run from claiming a row twice. It is cleared for a fallback, and for a retry that may come due
  // in this run. Either happens only a few times, so the run cannot loop on the row.
  const comesBack = called.length > 0 || (moment.polls && (state.next_fire_at ?? 0) > moment.now);
  if (comesBack) state.claimed_by = null;
  if (verdict.kind === "wait") return waitOrSplit(occurrence, state);
  const seriesMovesOn = series && (verdict.kind === "dead" || reached.size > 0);
  return seriesMovesOn ? advance(occurrence, series, state) : { state };
}

/**
 * With the fallbacks that are called now. Once one has delivered, a failure that was waiting for its retry counts as it
 * is.
 */
function statusesToJudge({ statuses, reached, row }: Occurrence, called: Destination[], now: number) {
  const endsRetries = reached.size > 0 && row.on_partial === "advance";
  return new Map<string, DestinationStatus>([
    ...[...statuses].map(
      ([id, status]) => [id, (endsRetries && status.kind === "deferred" && status.after) || status] as const,
    ),
    ...called.map(({ id }) => [id, withdrawn(now, "fallback")] as const),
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

/** Counting from the start of the minute makes a step of `1m` mean the next tick. */
export function retryTime(stepMs: number, failures: { status: Failure }[], { tickStart, now, polls }: Moment): number {
  const from = polls && stepMs < MINUTE ? now : startOfMinute(tickStart);
  return Math.max(from + stepMs, ...failures.map(({ status }) => status.notBefore ?? 0));
}

/** Ends an expired occurrence with no dead letter. */
export function discard(occurrence: Occurrence): Transition {
  return occurrence.series ? advance(occurrence, occurrence.series) : { state: null };
}

/** Lets a digest go on at once without the items that have expired. Each then ends as any expired row does. */
export function dropItems(row: ClaimedRow, expiredItems: string[], now: number): Transition {
  return { state: { ...stateOf(row), next_fire_at: Math.min(row.next_fire_at, now), claimed_by: null }, expiredItems };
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

/**
 * Dead-letters a row that cannot be used as it is stored. A time that is not one is cleared, so that it can be
 * replayed.
 */
export function refuse(row: ClaimedRow, { message }: InvalidInput, now: number): Transition {
  const occurrence_at = isTime(row.occurrence_at) ? row.occurrence_at : null;
  const { state } = deadLetter(row, "invalid", "invalid", message, now);
  return { state: state && { ...state, occurrence_at } };
}

/** Leaves a row for a later tick to look at. Its occurrence stays as it is. */
export function putOff(row: ClaimedRow, until: number): Transition {
  return { state: { ...stateOf(row), next_fire_at: until } };
}

/**
 * Starts a series' occurrence at `next`, or ends the series. Nothing has been tried for it, so any run may claim it.
 */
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
  moment: Moment,
  nextCallAt: number,
): RowState {
  const { now } = moment;
  const failures = withStatus(occurrence, "failed");
  const failedBefore = occurrence.row.failed_at ?? (failures.length > 0 ? now : null);
  const failed_at = occurrence.failedAsProbe ? now : failedBefore;
  const state = { ...inProgress(occurrence), failed_at };
  if (verdict.kind === "wait") return { ...state, ...waiting(occurrence, nextCallAt, now) };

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

  // The next attempt forgets these failures, except those that no retry would mend. If a fallback wakes the row
  // before then, the others must still know when they are due.
  const retryAt = retryTime(verdict.afterMs, failures, moment);
  const kept = failures.filter(({ status }) => status.permanent || nextCallAt < retryAt);
  return {
    ...failed,
    standings: toJson(new Map(kept.map(({ id, status }) => [id, awaitingRetry(status, retryAt)]))),
    wait_reason: "retry",
    next_fire_at: Math.min(retryAt, nextCallAt, occurrence.expiresAt + 1),
  };
}

/**
 * Puts the row in the line of the lanes that it waits for. Its time is set for whatever else may need it first, such as
 * its expiry.
 */
function waiting(occurrence: Occurrence, nextCallAt: number, now: number): Partial<RowState> {
  const deferred = withStatus(occurrence, "deferred");
  const lanes = deferred.flatMap(({ status }) => status.lane ?? []);
  const until = Math.min(...deferred.map(({ status }) => status.until), nextCallAt, occurrence.expiresAt + 1);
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

  const unreached = occurrence.destinations.filter(({ id }) => isOwed(id, occurrence));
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

function isOwed(id: string, { reached, statuses }: Pick<Occurrence, "reached" | "statuses">): boolean {
  const status = statuses.get(id);
  return !reached.has(id) && !(status?.kind === "skipped" && status.code === NOT_NEEDED);
}

function inProgress({ row, series, destinations, reached, statuses, firedAt }: Occurrence): RowState {
  const slots = destinations.flatMap(({ id, slots }) => (isOwed(id, { reached, statuses }) ? [] : slots));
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
