// When a lane is held, probed and released: pure functions of its stored state, an answer and the time.
//
//   working ──five failures in a row──> in doubt ──four probes fail, or no other row is left───> held
//      └────────────────────── a missing or refused credential, or a quota ───────────────────────┘
//
// Any delivery makes it work again. A hold says that the lane fails for every row, which five rows cannot show: the
// receiver may reject just those. So a lane in doubt first tries others. It is closed meanwhile, and nobody is told.

import { DAILY_QUOTA, type Deferred, type Failed } from "../../channels/outcome.ts";
import { describeError } from "../../runtime/log.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { LaneState } from "../../store/queue/lanes.ts";

const FAILURES_BEFORE_DOUBT = 5;
const PROBES_BEFORE_HOLD = 4;
const LONGEST_PROBE_GAP_MINUTES = 10;
/** Rows whose failures caused a hold are in backoff, and need a tick or two to come back and join the line. */
const IDLE_HOLD_MINUTES = 2;

export const NEW_LANE: LaneState = {
  failures: 0,
  held_since: null,
  error_code: null,
  probed: "",
  probes: 0,
  latency_ms: 0,
  refusal: null,
  not_before: 0,
  tried_at: 0,
  succeeded_at: 0,
};

/**
 * How a lane remembers a destination: by the start of its id. That is enough to go on from, and too little to stand for
 * an address once its user has been erased.
 */
export function probeMark(destinationId: string): string {
  return destinationId.slice(0, 4);
}

export function isHeld(state: LaneState): boolean {
  return state.held_since !== null;
}

export function isInDoubt(state: LaneState): boolean {
  return !isHeld(state) && state.failures >= FAILURES_BEFORE_DOUBT;
}

/** Only probes go out on such a lane. */
export function isFailing(state: LaneState): boolean {
  return isHeld(state) || isInDoubt(state);
}

/** A request that was already in flight when a quota ran out does not show that it has been reset. */
export function afterDelivery(state: LaneState, paused: boolean, now: number): LaneState {
  return { ...(paused ? state : released(state)), failures: 0, succeeded_at: now };
}

export interface Rejection {
  outcome: Failed;
  /** For each row in the request, when it had failed before, if it had. */
  failedAt: (number | null)[];
  destination: string;
}

export function afterFailure(state: LaneState, { outcome, failedAt, destination }: Rejection): LaneState {
  const { cause, code } = outcome;
  // What keeps a lane held can change: its secret may have been set, and its host be down.
  if (isHeld(state)) return cause === "permanent" ? state : { ...state, error_code: code, refusal: null };
  if (cause !== "lane") return released(state);
  if (isInDoubt(state)) return { ...state, error_code: code };

  // If the lane has delivered since a row first failed, the fault is the row's, so its failure is not counted.
  if (!failedAt.some((at) => at === null || at > state.succeeded_at)) return state;
  return {
    ...state,
    failures: state.failures + 1,
    error_code: code,
    refusal: null,
    probes: 0,
    probed: destination,
  };
}

export function afterRefusal(state: LaneState, { code, message, retryAfterMs }: Deferred, now: number): LaneState {
  const not_before = Math.max(state.not_before, now + retryAfterMs);
  return { ...held(state, now), error_code: code, refusal: describeError(message), not_before };
}

/** `probed` is the probe's destination, if it was chosen as the next in turn. */
export function afterFailedProbe(state: LaneState, now: number, probed = state.probed): LaneState {
  const counted = { ...state, probed, probes: state.probes + 1 };
  return counted.probes >= PROBES_BEFORE_HOLD ? held(counted, now) : counted;
}

export function held(state: LaneState, now: number): LaneState {
  return { ...state, held_since: state.held_since ?? now };
}

export function released(state: LaneState): LaneState {
  return { ...state, held_since: null, error_code: null, refusal: null, failures: 0, probes: 0 };
}

/**
 * A hold is probed every tenth of its age, from one to ten minutes. Each lane counts its minutes from an offset of its
 * own, so that lanes which failed together are not all probed in the same tick.
 */
export function isProbeDue(name: string, { held_since, tried_at }: LaneState, now: number): boolean {
  const ageMinutes = (tried_at - (held_since ?? tried_at)) / MINUTE;
  const gap = Math.min(Math.max(1, Math.floor(ageMinutes / 10)), LONGEST_PROBE_GAP_MINUTES);
  const offset = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 65_521, 0);
  const period = (time: number) => Math.floor((minuteOf(time) + offset) / gap);
  return period(now) > period(tried_at);
}

/** A daily quota needs no probe, so the first request after it can carry the most urgent rows. */
export function quotaHasReset(state: LaneState, now: number): boolean {
  return isHeld(state) && state.error_code === DAILY_QUOTA && state.not_before <= now;
}

/** What becomes of a hold that no row waits for. It keeps its failures, so that the next row goes as a probe. */
export function withNoRows(state: LaneState, now: number): LaneState {
  const idleMinutes = minuteOf(now) - minuteOf(Math.max(state.tried_at, state.held_since ?? now));
  if (idleMinutes < IDLE_HOLD_MINUTES || state.not_before > now) return state;
  const { failures, error_code } = state;
  return failures >= FAILURES_BEFORE_DOUBT ? { ...released(state), failures, error_code } : released(state);
}

function minuteOf(time: number): number {
  return Math.floor(time / MINUTE);
}
