// Puts the sends of an occurrence in line, or takes them out, and says when the planner must look at it again.

import type { RowState } from "../notification/row.ts";
import type { Window } from "../notification/timing.ts";
import { LATEST_TIME, SECOND } from "../schedule/time.ts";
import { describeFallback, timeOfCall } from "./fallbacks.ts";
import { nextWaitCheck } from "./max-wait.ts";
import { addressOf, changeSends, isBusy, isIn, type Moment, type Occurrence, type Send } from "./occurrence.ts";
import { retriesUpTo, timeOfRetry } from "./partial-success.ts";

/** How soon a row is looked at again if a claimed send keeps it from being changed. */
export const RECHECK_MS = 2 * SECOND;

/** A window that had closed before a late run could start is open to it for as long as it would have been. */
export function isOpen(window: Window, moment: Moment): boolean {
  return openUntil(window, moment) !== undefined;
}

function openUntil(window: Window, { now, scheduledTime, startedAt }: Moment): number | undefined {
  const isOpenAt = (time: number) => window.opening(time) === time;
  if (isOpenAt(now)) return window.lastOpen(now);
  const lateMs = startedAt - scheduledTime;
  return isOpenAt(now - lateMs) && !isOpenAt(startedAt) ? window.lastOpen(now - lateMs) + lateMs : undefined;
}

/** Puts each send in line whose time has come. */
export function lineUp(occurrence: Occurrence): Occurrence {
  const { row, moment, expiresAt, window } = occurrence;
  const lastStart = Math.min(expiresAt, openUntil(window, moment) ?? moment.now);
  const start_by = lastStart === Infinity ? null : Math.floor(lastStart);
  return changeSends(timeDeferrals(occurrence), (part) => {
    const { destination, send } = part;
    if (isIn(send, "owed", "deferred", "retrying") && hasWaited(send, moment)) {
      return {
        ...send,
        ...addressOf(row, destination),
        ...describeFallback(part, occurrence),
        state: "waiting",
        start_by,
        not_before: null,
        waiting_since: send.waiting_since ?? moment.now,
      };
    }
    return isIn(send, "waiting", "deferred") && send.start_by !== start_by ? { ...send, start_by } : undefined;
  });
}

export function takeOutOfLine(occurrence: Occurrence): Occurrence {
  return changeSends(timeDeferrals(occurrence), ({ send }) =>
    isIn(send, "waiting") ? { ...send, state: "owed" } : undefined,
  );
}

/** A send whose batch has failed waits as long as a retry would, and spends no attempt. */
function timeDeferrals(occurrence: Occurrence): Occurrence {
  const { row, backoff, moment } = occurrence;
  const stepMs = backoff[Math.min(row.error_count, backoff.length - 1)] ?? 0;
  return changeSends(occurrence, ({ send }) =>
    isIn(send, "deferred") && send.not_before === null
      ? { ...send, not_before: timeOfRetry(stepMs, moment) }
      : undefined,
  );
}

function hasWaited({ state, not_before }: Send, moment: Moment): boolean {
  return (not_before ?? 0) <= (state === "owed" ? moment.now : retriesUpTo(moment));
}

/** The first time at which something could change without a send ending. `latest` is one more such time. */
export function nextReview(occurrence: Occurrence, latest = Infinity): Pick<RowState, "review_at" | "wait_reason"> {
  const { row, parts, moment, expiresAt, window } = occurrence;
  const { now } = moment;
  const isClosed = !isOpen(window, moment);
  const times = [expiresAt + 1, latest, isClosed ? window.opening(now) : LATEST_TIME];
  let [retryAt, fallbackAt] = [Infinity, Infinity];
  for (const part of parts) {
    const { send } = part;
    if (isBusy(send, row)) times.push(now + RECHECK_MS);
    if (isClosed) continue;
    if (!send) fallbackAt = Math.min(fallbackAt, timeOfCall(part, occurrence));
    if (isIn(send, "owed")) times.push(send.not_before ?? now);
    if (isIn(send, "waiting")) times.push((send.start_by ?? Infinity) + 1);
    if (isIn(send, "waiting", "deferred")) times.push(nextWaitCheck(send, occurrence));
    if (isIn(send, "deferred", "retrying")) retryAt = Math.min(retryAt, send.not_before ?? now);
  }
  // A time that has passed was kept from taking effect, by a claim or by a skip.
  const other = Math.floor(Math.min(...[...times, fallbackAt].map((time) => (time > now ? time : now + RECHECK_MS))));
  if ((row.postponed_until ?? 0) > now) return { review_at: other, wait_reason: "prepare" };
  if (retryAt <= other) return { review_at: retryAt, wait_reason: "retry" };
  return { review_at: other, wait_reason: isClosed ? "window" : other === fallbackAt ? "fallback" : null };
}
