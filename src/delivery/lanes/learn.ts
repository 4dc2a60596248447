// What the answer to a request means for the lanes that it went through: pure functions.

import type { Deferred, Failed, Outcome } from "../../channels/outcome.ts";
import { describeError } from "../../runtime/log.ts";
import type { Subject } from "../../store/records.ts";
import type { Lane } from "./lane.ts";
import { afterFailedProbe, held, isFailing, isHeld, isInDoubt, type LaneState, opened, paused } from "./state.ts";

/** How one request ended. */
export interface Answer {
  outcome: Outcome;
  durationMs: number;
  isProbe: boolean;
  /** The request's first send. */
  subject: Subject;
  /** As in `Place`. */
  destination: string;
  /** For each row in the request, when it had failed before, if it had. */
  failedAt: (number | null)[];
}

/** The new state of each lane in `own.path`. */
export function learn(own: Lane, answer: Answer, now: number): LaneState[] {
  const [inner, outer] = own.path.map((lane) => {
    const state = stateAfter(lane, own, answer, now);
    return answer.isProbe && lane.isFailing && isFailing(state) ? afterFailedProbe(state, now) : state;
  }) as [LaneState, LaneState?];
  if (!outer) return [inner];
  // If the inner lane is now in doubt for these failures, they stop counting against its provider.
  const isInnerFault = isInDoubt(inner) && !own.isFailing && !own.provider.isFailing;
  return [inner, isInnerFault ? { ...outer, failures: 0, error_code: null } : outer];
}

function stateAfter(lane: Lane, own: Lane, answer: Answer, now: number): LaneState {
  const { state } = lane;
  const { outcome } = answer;
  if (outcome.kind === "delivered") {
    // A request that was already in flight when a quota ran out does not show that it has been reset.
    return { ...(lane.isPaused(now) ? state : opened(state)), failures: 0, pauses: 0, succeeded_at: now };
  }
  if (outcome.kind === "failed") {
    // A probe says nothing new about a lane that works. An outage counts against the provider, and not one credential.
    const isNews = (!answer.isProbe || lane.isFailing) && (!lane.spec.credentialOnly || lane.isFailing);
    return isNews && !lane.isPaused(now) ? afterFailure(state, outcome, answer) : state;
  }
  if (outcome.hold)
    return lane === (outcome.hold === "own" ? own : own.provider) ? afterRefusal(state, outcome, now) : state;

  // A 429 is about the narrowest lane that has a pace, and pauses it. Without one, it may be about one URL alone.
  const paced = own.path.find(({ spec }) => spec.spacingMs);
  if (lane !== (paced ?? own)) return state;
  const throttled = afterThrottle(state, outcome, answer, now);
  return paced || lane.isPaused(now) ? paused(throttled, now) : throttled;
}

function afterFailure(state: LaneState, { cause, code }: Failed, { failedAt, destination }: Answer): LaneState {
  const failed = { ...state, error_code: code, refusal: null, failed_for: destination };
  // What keeps a lane held can change: its secret may have been set, and its host be down.
  if (isHeld(state)) return cause === "permanent" ? state : failed;
  if (cause !== "lane") return opened(state);
  if (isInDoubt(state)) return failed;
  // If the lane has delivered since a row first failed, the fault is the row's, so its failure is not counted.
  const isRowsFault = failedAt.every((at) => at !== null && at <= state.succeeded_at);
  return isRowsFault ? state : { ...failed, failures: state.failures + 1, probes: 0 };
}

function afterRefusal(state: LaneState, { code, message, retryAfterMs }: Deferred, now: number): LaneState {
  const not_before = Math.max(state.not_before, now + retryAfterMs);
  return { ...held(state, now), error_code: code, refusal: describeError(message), not_before };
}

function afterThrottle(state: LaneState, { code, retryAfterMs }: Deferred, answer: Answer, now: number): LaneState {
  const asked_until = Math.max(state.asked_until, now + retryAfterMs);
  const cause = isFailing(state) ? {} : { error_code: code, probes: 0 };
  return { ...state, ...cause, throttles: state.throttles + 1, asked_until, failed_for: answer.destination };
}
