// A waiting destination is given up once it has waited MAX_WAIT and its lane has delivered nothing for as long. So a
// line that moves loses nobody, however long it is.

import { DAILY_QUOTA } from "../../channels/outcome.ts";
import type { Deferral, Failure } from "../../notification/destination-status.ts";
import type { Window } from "../../notification/timing.ts";
import type { LaneRecord } from "../../store/queue/lanes.ts";
import type { Occurrence } from "./occurrence.ts";

export interface Wait {
  since: number;
  /** Time outside it does not count. */
  window: Window;
  lane: Pick<LaneRecord, "error_code" | "refusal" | "held_since" | "not_before" | "succeeded_at">;
  maxWaitMs: number;
}

/** A row that has a backoff of its own may wait as long as what is left of that would take. */
export function waitOf(
  { row, backoff, waitingSince, window }: Occurrence,
  lane: Wait["lane"],
  maxWaitMs: number,
): Wait {
  const ownMs = row.backoff ? backoff.slice(row.error_count).reduce((sum, step) => sum + step, 0) : 0;
  return { since: waitingSince, window, lane, maxWaitMs: Math.max(maxWaitMs, ownMs) };
}

/** The earliest time at which the wait could be given up. */
export function waitLimit({ since, window, lane, maxWaitMs }: Wait): number {
  const quotaReset = lane.error_code === DAILY_QUOTA ? lane.not_before : 0;
  return window.afterOpenFor(Math.max(since, lane.succeeded_at, lane.held_since ?? 0, quotaReset), maxWaitMs);
}

/** The deferral, ending no later than the limit; or, past the limit, a failure for good. */
export function limitDeferral(deferral: Deferral, wait: Wait, now: number): Deferral | Failure {
  const limit = waitLimit(wait);
  if (now < limit) return { ...deferral, until: Math.min(deferral.until, limit) };

  // A lane that has refused nothing, as when ticks have been stopped, has yet to get its chance.
  const code = wait.lane.error_code;
  if (code === null || code === DAILY_QUOTA) {
    return { ...deferral, until: Math.min(deferral.until, now + wait.maxWaitMs) };
  }
  const message = `deferred for as long as MAX_WAIT allows (${code})`;
  return { kind: "failed", code, message, permanent: true, ...(!wait.lane.refusal && { waitedOut: true }) };
}
