// Which of a request's lanes an answer is about. What it then means for each is in holds.ts and pace.ts.

import type { Outcome } from "../../channels/outcome.ts";
import type { LaneState } from "../../store/queue/lanes.ts";
import {
  afterDelivery,
  afterFailedProbe,
  afterFailure,
  afterRefusal,
  isFailing,
  isHeld,
  isInDoubt,
  type Rejection,
} from "./holds.ts";
import type { Lane } from "./lane.ts";
import { afterAnswer, type Pace, pauseAfterThrottle } from "./pace.ts";

export interface Probe {
  /** Its destination was chosen as the next in turn. */
  inTurn: boolean;
}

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
  // A run of failures that one lane explains no longer counts against its provider.
  if (first && second && isInDoubt(first.state) && !isFailing(own.state) && !isFailing(own.provider.state)) {
    second.state = { ...second.state, failures: 0, error_code: null };
  }
  return lessons;
}

function learnOne(lane: Lane, own: Lane, answer: Answer, now: number): Lesson {
  const { outcome, durationMs, probe } = answer;
  const unchanged = { lane, state: lane.state, pace: lane.pace };
  const lesson = { ...unchanged, pace: afterAnswer(lane.pace, outcome, durationMs) };
  if (outcome.kind === "delivered") return { ...lesson, state: afterDelivery(lane.state, lane.isPaused(now), now) };

  if (outcome.kind === "failed") {
    // A failed probe says nothing new about a lane that works, and an outage is no fault of a credential.
    if (probe && !isFailing(lane.state)) return unchanged;
    if (lane.spec.credentialOnly && !isHeld(lane.state)) return lesson;
    return lane.isPaused(now) ? lesson : { ...lesson, state: afterFailure(lane.state, { ...answer, outcome }) };
  }

  if (outcome.hold) {
    const refused = outcome.hold === "own" ? own : own.provider;
    return lane === refused ? { ...unchanged, state: afterRefusal(lane.state, outcome, now) } : unchanged;
  }

  // A 429 is for the narrowest paced lane to sit out.
  if (lane !== (own.path.find(({ spec }) => spec.spacingMs) ?? own)) return unchanged;
  const until = pauseAfterThrottle(lane.spec, lesson.pace, outcome.retryAfterMs, now);
  if (until === undefined) return lesson;
  const error_code = isFailing(lane.state) ? lane.state.error_code : outcome.code;
  const state = { ...lane.state, error_code, not_before: Math.max(lane.state.not_before, until) };
  return { lane, state, pace: { ...lesson.pace, width: 1 } };
}

function countProbe(lesson: Lesson, { probe, destination }: Answer, now: number): Lesson {
  if (!probe || !isFailing(lesson.lane.state) || !isFailing(lesson.state)) return lesson;
  return { ...lesson, state: afterFailedProbe(lesson.state, now, probe.inTurn ? destination : undefined) };
}
