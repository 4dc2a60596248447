// Rules 5 and 6: a lane is a circuit breaker. These are pure functions from what an answer was to what the lane becomes.
//
//   open ──a refused credential, or five failures in a row──> held ──a probe succeeds──> open

import type { LaneSpec } from "../channels/channel.ts";
import { DAILY_QUOTA, type Deferred, type Outcome } from "../channels/outcome.ts";
import { isHeld, type LaneState } from "../notification/send.ts";
import { ownerOf } from "../outcomes/tenant-failure.ts";
import { describeError } from "../runtime/log.ts";
import { DAY, MINUTE, SECOND, startOfMinute } from "../schedule/time.ts";

const FAILURES_TO_HOLD = 5;
/** A lane that has delivered in this run gets more, since the fault may then lie with a run of rows. */
const FAILURES_TO_HOLD_AFTER_DELIVERY = 50;
const PAUSE_AFTER_429_MS = SECOND;

export interface Breaker {
  state: LaneState;
  spec: LaneSpec;
  hasDelivered: boolean;
}

export interface Answer {
  outcome: Outcome;
  /** The request was made on a lane that was held. */
  isProbe: boolean;
  /** On a tenant's webhook lane: how many failures in a row its host had had before this answer. */
  hostFailures?: number;
}

/** `path` is the send's own lane, and then its provider's if that is another. Gives the new state of each. */
export function learn(path: Breaker[], answer: Answer, now: number): LaneState[] {
  const states = statesAfter(path, answer, now);
  return states.map((state, index) => {
    const { state: before, spec } = path[index] as Breaker;
    const waitsForProbe = isHeld(state) && (answer.isProbe || !isHeld(before));
    return waitsForProbe ? pausedUntil(state, nextProbe(state, spec, now)) : state;
  });
}

/** A host counts the failures of its tenants' lanes, but is never held for them. */
export function learnOfHost(state: LaneState, { outcome }: Answer): LaneState {
  if (outcome.kind === "deferred") return state;
  const failures = outcome.kind === "failed" && outcome.cause === "lane" ? state.failures + 1 : 0;
  return failures === state.failures ? state : { ...state, failures };
}

/** What time alone has done to a stored lane. */
export function asOf(state: LaneState, now: number): LaneState {
  if (state.held_since === null) return state;
  // A daily quota needs no probe, so the first request after it can carry the most urgent rows.
  if (state.error_code === DAILY_QUOTA && state.asked_until <= now) return opened(state);
  // A tenant's hold outlasts its rows. Once nothing has been tried for a day, its age says nothing about the endpoint.
  const isStale = ownerOf(state) !== null && Math.max(state.tried_at, state.held_since) < now - DAY;
  return isStale ? opened(state) : state;
}

function statesAfter(path: Breaker[], answer: Answer, now: number): LaneState[] {
  const { outcome, isProbe } = answer;
  // A request that was already in flight when a credential or a quota was refused does not show that it is mended.
  const isOutdated = ({ state }: Breaker) => isHeld(state) && state.refusal !== null && !isProbe;
  if (outcome.kind === "delivered")
    return path.map((lane) => ({ ...(isOutdated(lane) ? lane.state : opened(lane.state)), succeeded_at: now }));
  if (outcome.kind === "deferred") return afterDeferral(path, outcome, answer, now);
  if (outcome.cause === "lane") return afterFailure(path, outcome.code, answer, now);

  // Any other failure is about the message, and shows that the lane answers. It does not end a hold.
  if (!path.some(({ state }) => isHeld(state))) return path.map(({ state }) => opened(state));
  return outcome.cause === "permanent" ? path.map(({ state }) => state) : afterFailure(path, outcome.code, answer, now);
}

function afterDeferral(path: Breaker[], outcome: Deferred, answer: Answer, now: number): LaneState[] {
  const { code: error_code, message, retryAfterMs, hold } = outcome;
  const until = now + retryAfterMs;
  const changing = (lane: Breaker | undefined, change: (state: LaneState) => LaneState) =>
    path.map((one) => (one === lane ? change(one.state) : one.state));
  if (hold) {
    const refusal = { error_code, refusal: describeError(message), asked_until: retryAfterMs > 0 ? until : 0 };
    return changing(hold === "own" ? path[0] : path.at(-1), (state) =>
      pausedUntil({ ...held(state, now), ...refusal }, until),
    );
  }

  // A 429 is about the narrowest lane that has a pace. Without one, it may be about one URL alone.
  const paced = path.find(({ spec }) => spec.spacingMs);
  if (paced) return changing(paced, (state) => pausedUntil(isHeld(state) ? state : { ...state, error_code }, until));
  return afterFailure(path, error_code, { ...answer, hostFailures: undefined }, now).map((state, index) =>
    index === 0 ? pausedUntil(state, now + PAUSE_AFTER_429_MS) : state,
  );
}

function afterFailure(
  path: Breaker[],
  error_code: string,
  { isProbe, hostFailures }: Answer,
  now: number,
): LaneState[] {
  const counted = (state: LaneState) => ({ ...state, failures: state.failures + 1, error_code, refusal: null });
  // What keeps a lane held can change: its secret may have been set, and its host be down. Only a probe can tell.
  if (path.some(({ state }) => isHeld(state)))
    return path.map(({ state }) => (isHeld(state) && isProbe ? counted(state) : state));

  const hostIsFailing = hostFailures !== undefined && hostFailures + 1 >= FAILURES_TO_HOLD;
  const [own, provider] = path.map(({ state, spec, hasDelivered }) => {
    if (spec.credentialOnly) return state;
    const failed = counted(state);
    const most = hasDelivered ? FAILURES_TO_HOLD_AFTER_DELIVERY : FAILURES_TO_HOLD;
    return failed.failures >= most || hostIsFailing ? held(failed, now) : failed;
  }) as [LaneState, LaneState?];
  // Failures that hold one Slack conversation stop counting against its workspace.
  return provider ? [own, isHeld(own) ? { ...opened(provider), not_before: provider.not_before } : provider] : [own];
}

/** Where the gap may grow, it is a tenth of the hold's age. */
function nextProbe({ held_since }: LaneState, { longestProbeGapMs = MINUTE }: LaneSpec, now: number): number {
  const tenthOfAge = startOfMinute((now - (held_since ?? now)) / 10);
  return startOfMinute(now) + Math.min(Math.max(MINUTE, tenthOfAge), longestProbeGapMs);
}

function held(state: LaneState, now: number): LaneState {
  return { ...state, held_since: state.held_since ?? now };
}

/** A lane that was held no longer waits for its next probe. */
function opened(state: LaneState): LaneState {
  const not_before = isHeld(state) ? 0 : state.not_before;
  return { ...state, held_since: null, asked_until: 0, error_code: null, refusal: null, failures: 0, not_before };
}

function pausedUntil(state: LaneState, time: number): LaneState {
  return { ...state, not_before: Math.max(state.not_before, time) };
}
