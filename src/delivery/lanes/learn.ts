// Which of a request's lanes an answer is about. What it then means for each is in holds.ts and pace.ts.

import type { Deferred, Outcome } from "../../channels/outcome.ts";
import type { LaneState } from "../../store/queue/lanes.ts";
import type { Lane, Probe } from "./lane.ts";
import { afterAnswer, afterFalseAlarm, type Pace, pauseAfterThrottle } from "./pace.ts";
import {
  afterDelivery,
  afterFailedProbe,
  afterFailure,
  afterRefusal,
  isFailing,
  isHeld,
  isInDoubt,
  type Rejection,
} from "./state.ts";

/** How one request ended. */
export interface Answer extends Omit<Rejection, "outcome"> {
  outcome: Outcome;
  durationMs: number;
  probe: Probe | undefined;
}

export interface Lesson {
  lane: Lane;
  state: LaneState;
  pace: Pace;
}

/** The new state and pace of each lane that a request on `own` went through. */
export function learn(own: Lane, answer: Answer, now: number): Lesson[] {
  const lessons = own.path.map((lane) => countProbe(learnOne(lane, own, answer, now), answer, now));
  const [first, second] = lessons;
  // The inner lane is now in doubt for these failures, so they stop counting against its provider.
  if (first && second && isInDoubt(first.state) && !isFailing(own.state) && !isFailing(own.provider.state)) {
    second.state = { ...second.state, failures: 0, error_code: null };
  }
  return lessons;
}

function learnOne(lane: Lane, own: Lane, answer: Answer, now: number): Lesson {
  const { outcome, durationMs } = answer;
  const unchanged = { lane, state: lane.state, pace: lane.pace };
  const answered = { ...unchanged, pace: afterAnswer(lane.pace, outcome, durationMs) };
  if (outcome.kind === "delivered") {
    const pace = isInDoubt(lane.state) ? afterFalseAlarm(answered.pace) : answered.pace;
    return { lane, pace, state: afterDelivery(lane.state, lane.isPaused(now), now) };
  }
  if (outcome.kind === "failed") {
    // A failed probe says nothing new about a lane that works.
    const isNews = answer.probe?.of !== "failure" || isFailing(lane.state);
    return isNews ? learnFailure(answered, { ...answer, outcome }, now) : unchanged;
  }
  if (outcome.hold) {
    const refused = outcome.hold === "own" ? own : own.provider;
    return lane === refused ? { ...unchanged, state: afterRefusal(lane.state, outcome, now) } : unchanged;
  }
  // A 429 pauses the narrowest lane that has a pace.
  const throttled = own.path.find(({ spec }) => spec.spacingMs) ?? own;
  return lane === throttled ? learnThrottle(answered, outcome, answer.destination, now) : unchanged;
}

function learnFailure({ lane, state, pace }: Lesson, rejection: Rejection, now: number): Lesson {
  // An outage counts against the provider, and not against the lane of one credential.
  if (lane.isPaused(now) || (lane.spec.credentialOnly && !isHeld(state))) return { lane, state, pace };
  const isExcused = pace.excuses > 0 && rejection.outcome.cause === "lane" && !isFailing(state);
  if (isExcused) return { lane, state, pace: { ...pace, excuses: pace.excuses - rejection.failedAt.length } };
  return { lane, pace, state: afterFailure(state, rejection) };
}

function learnThrottle(lesson: Lesson, { code, retryAfterMs }: Deferred, destination: string, now: number): Lesson {
  const { lane, state } = lesson;
  if (lane.takesOtherDestinations(now)) {
    const probes = state.probes + Number(destination !== state.probed);
    return { ...lesson, state: { ...state, probes, probed: destination } };
  }
  const until = pauseAfterThrottle(lane.spec, lesson.pace, retryAfterMs, now);
  if (until === undefined) return lesson;
  const isNewPause = !isFailing(state) && !lane.isPaused(now);
  const cause = isNewPause ? { error_code: code, probes: 0, probed: destination } : {};
  const paused = { ...state, ...cause, not_before: Math.max(state.not_before, until) };
  return { lane, state: paused, pace: { ...lesson.pace, width: 1 } };
}

function countProbe(lesson: Lesson, { probe, destination }: Answer, now: number): Lesson {
  if (probe?.of !== "failure" || !isFailing(lesson.lane.state) || !isFailing(lesson.state)) return lesson;
  return { ...lesson, state: afterFailedProbe(lesson.state, now, probe.inTurn ? destination : undefined) };
}
