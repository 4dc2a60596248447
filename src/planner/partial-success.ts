// The partial-success rule: what becomes of an occurrence, given how each destination fared in this attempt.

import type { DeadReason } from "../notification/row.ts";
import { cut } from "../notification/text.ts";
import { SECOND, startOfMinute } from "../schedule/time.ts";
import { fallbackMsOf } from "../sends/destinations.ts";
import { changeSends, isIn, isPending, type Moment, type Occurrence, type Part, type Send } from "./occurrence.ts";

/** A tick that starts later than this counts as one of the minute in which it starts. */
const USUALLY_LATE_MS = 30 * SECOND;

/** How an occurrence ends. */
export type Verdict = "done" | DeadReason;

/** There is no verdict while something is still to be sent. The occurrence comes back with its retries and its errors. */
export function applyPartialSuccess(given: Occurrence): { occurrence: Occurrence; verdict?: Verdict } {
  const isPartial = given.parts.some(({ send }) => send?.state === "delivered" && !send.before_replay);
  const endsRetries = isPartial && given.row.on_partial === "advance";
  const occurrence = endsRetries ? stopRetrying(given) : given;
  const { parts, row } = occurrence;
  const failures = parts.filter(({ send }) => send?.state === "failed");
  const retryable = failures.filter(({ send }) => send?.failure === "retryable");

  // Failures are judged once every send has ended. But a fallback cannot wait for the send that it stands in for.
  if (parts.some(({ send }) => isPending(send))) {
    const fallbacks = retryable.filter(({ destination }) => fallbackMsOf(destination) !== undefined);
    const retries = fallbacks.length > 0 && !isPartial && hasRetries(occurrence);
    return { occurrence: retries ? retry(occurrence, fallbacks, fallbacks) : occurrence };
  }

  if (failures.length === 0) return { occurrence, verdict: "done" };
  const isInvalid = failures.every(({ send }) => send?.error_code === "invalid");
  if (endsRetries)
    return { occurrence: withErrors(occurrence, failures, 0), verdict: isInvalid ? "invalid" : "partial" };
  if (retryable.length > 0 && hasRetries(occurrence)) return { occurrence: retry(occurrence, retryable, failures) };

  const isPermanent = failures.every(({ send }) => send?.failure === "permanent");
  const verdict = isInvalid ? "invalid" : isPermanent ? "permanent" : "exhausted";
  return { occurrence: withErrors(occurrence, failures, row.error_count + 1), verdict };
}

export function hasRetries({ backoff, row }: Occurrence): boolean {
  return row.error_count < backoff.length;
}

/**
 * Without polling, a step counts from the run's minute, so that `1m` means the next tick. However short it is, the
 * retry is then for a later run.
 */
export function timeOfRetry(stepMs: number, { now, scheduledTime, startedAt, polls }: Moment): number {
  if (polls) return now + stepMs;
  const minute = startOfMinute(startedAt - scheduledTime > USUALLY_LATE_MS ? startedAt : scheduledTime);
  return Math.max(minute + stepMs, startedAt + 1);
}

/** The retries that this run may make are those that are due by this time. */
export function retriesUpTo({ now, startedAt, polls }: Moment): number {
  return polls ? now : startedAt;
}

/** Once a fallback has delivered, a failure that was waiting for its retry counts as it is. */
function stopRetrying(occurrence: Occurrence): Occurrence {
  return changeSends(occurrence, ({ send }) => (isIn(send, "retrying") ? { ...send, state: "failed" } : undefined));
}

/** The retry waits for the next step of the backoff, or for as long as any receiver has asked. */
function retry(occurrence: Occurrence, retried: Part[], failures: Part[]): Occurrence {
  const { row, backoff, moment } = occurrence;
  const asked = retried.map(({ send }) => send?.not_before ?? 0);
  const not_before = Math.max(timeOfRetry(backoff[row.error_count] ?? 0, moment), ...asked);
  const ids = retried.map(({ destination }) => destination.id);
  const retrying = changeSends(occurrence, ({ destination, send }) =>
    send && ids.includes(destination.id) ? { ...send, state: "retrying", not_before, waiting_since: null } : undefined,
  );
  return withErrors({ ...retrying, row: { ...row, next_fire_at: not_before } }, failures, row.error_count + 1);
}

function withErrors(occurrence: Occurrence, failures: Part[], error_count: number): Occurrence {
  const sends = failures.map(({ send }) => send as Send);
  const cause = sends.find(({ failure }) => failure === "retryable") ?? sends[0];
  const row = {
    ...occurrence.row,
    error_count,
    error_code: cause?.error_code ?? null,
    error_lane: cause?.shown_lane ?? null,
    last_error: cut(sends.map(({ channel, error }) => `${channel}: ${error}`).join("; "), 1000),
  };
  return { ...occurrence, row };
}
