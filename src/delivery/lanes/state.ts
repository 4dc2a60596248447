// A lane's state, and how it changes with time: pure functions. What an answer does to it is in learn.ts.
//
//   open ──five failures in a row──> in doubt ──four probes fail, or no other row is left──> held
//     ├───────────────────── a missing or refused credential, or a quota ─────────────────────┘
//     ├──three 429s in a row──> in doubt ──the same──> paused
//     └──one 429, if the lane has a pace─────────────────┘
//
// Any delivery opens it again. A hold or a pause stops every row of the lane, and a few rows cannot show that it should:
// the receiver may refuse just those. So a lane in doubt first tries others, one at a time, and nobody is told.

import { DAILY_QUOTA } from "../../channels/outcome.ts";
import { MINUTE, SECOND, startOfMinute } from "../../schedule/time.ts";
import type { LaneRecord } from "../../store/queue/lanes.ts";

/** A run waits for a pause of up to this length. A longer one closes the lane. */
export const SHORT_PAUSE_MS = 5 * SECOND;
const FAILURES_BEFORE_DOUBT = 5;
const THROTTLES_BEFORE_DOUBT = 3;
const PROBES_IN_DOUBT = 4;
/** A lane that has answered nothing else is then left until the next minute. */
const SHORT_PAUSES = 2;
const LONGEST_PROBE_GAP_MINUTES = 10;
/** Rows whose failures caused a hold are in backoff, and need a tick or two to come back and join the line. */
const IDLE_HOLD_MINUTES = 2;

/** The fields that `LaneRecord` lacks last for one run. */
export interface LaneState extends LaneRecord {
  /** How many 429s have come in a row, and the latest time that they asked to wait for. */
  throttles: number;
  asked_until: number;
  /** How many pauses it has had since it last delivered. */
  pauses: number;
}

export const NEW_LANE: LaneState = {
  failures: 0,
  held_since: null,
  error_code: null,
  refusal: null,
  failed_for: "",
  probes: 0,
  probe_by: null,
  not_before: 0,
  tried_at: 0,
  succeeded_at: 0,
  last_tenants: null,
  tenant: null,
  told_since: null,
  told_at: 0,
  throttles: 0,
  asked_until: 0,
  pauses: 0,
};

export function isHeld({ held_since }: LaneRecord): boolean {
  return held_since !== null;
}

export function isInDoubt(state: LaneState): boolean {
  return !isHeld(state) && (state.failures >= FAILURES_BEFORE_DOUBT || isThrottling(state));
}

export function isThrottling(state: LaneState): boolean {
  return !isHeld(state) && state.throttles >= THROTTLES_BEFORE_DOUBT;
}

/** Only probes go out on such a lane. */
export function isFailing(state: LaneState): boolean {
  return isHeld(state) || isInDoubt(state);
}

export function held(state: LaneState, now: number): LaneState {
  return { ...state, held_since: state.held_since ?? now };
}

export function paused(state: LaneState, now: number): LaneState {
  const nextMinute = state.pauses >= SHORT_PAUSES ? startOfMinute(now + SHORT_PAUSE_MS) + MINUTE : 0;
  const not_before = Math.max(state.not_before, state.asked_until, nextMinute);
  return { ...state, not_before, throttles: 0, pauses: state.pauses + 1 };
}

export function opened(state: LaneState): LaneState {
  const cleared = { held_since: null, error_code: null, refusal: null, probe_by: null };
  return { ...state, ...cleared, failures: 0, throttles: 0, probes: 0 };
}

/** Ends a doubt that no probe has cleared. */
export function doubtConfirmed(state: LaneState, now: number): LaneState {
  return isThrottling(state) ? paused(state, now) : held(state, now);
}

export function afterFailedProbe(state: LaneState, now: number): LaneState {
  const counted = { ...state, probes: state.probes + 1, probe_by: null };
  return counted.probes >= PROBES_IN_DOUBT ? doubtConfirmed(counted, now) : counted;
}

/**
 * A hold is probed every tenth of its age, from one to ten minutes. Each lane counts its minutes from an offset of its
 * own, so that lanes which failed together are not all probed in the same tick. It is probed at once for a row that has
 * joined it since the last probe, and that could expire before the next.
 */
export function isProbeDue(name: string, { held_since, tried_at, probe_by }: LaneRecord, now: number): boolean {
  if (probe_by !== null && probe_by <= now + (LONGEST_PROBE_GAP_MINUTES + 1) * MINUTE) return true;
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

/** What becomes of a hold that no row waits for. After an outage the lane is in doubt, so its next row goes as a probe. */
export function withNoRows(state: LaneState, now: number): LaneState {
  const idleMinutes = minuteOf(now) - minuteOf(Math.max(state.tried_at, state.held_since ?? now));
  if (idleMinutes < IDLE_HOLD_MINUTES || state.not_before > now) return state;
  const { refusal, error_code } = state;
  return refusal === null ? { ...opened(state), failures: FAILURES_BEFORE_DOUBT, error_code } : opened(state);
}

function minuteOf(time: number): number {
  return Math.floor(time / MINUTE);
}
