// A send is given up once it has waited MAX_WAIT and its lane has delivered nothing for as long. So a line that moves
// loses nobody, however long it is.

import { DAILY_QUOTA } from "../channels/outcome.ts";
import { isHeld } from "../notification/send.ts";
import { MINUTE } from "../schedule/time.ts";
import { changeSends, isIn, type Occurrence, type Send } from "./occurrence.ts";

export function giveUpWaiting(occurrence: Occurrence): Occurrence {
  const { now } = occurrence.moment;
  return changeSends(occurrence, ({ send }) => {
    if (!isIn(send, "owed", "waiting", "deferred") || send.waiting_since === null) return undefined;
    // One that has waited for as long as it was told to gets its next try.
    if (send.state === "deferred" && (send.not_before ?? Infinity) <= now) return undefined;
    const code = refusalOf(send);
    if (code === null || now < limitOf(send, occurrence)) return undefined;
    const failure = laneOf(send)?.refusal ? "permanent" : "exhausted";
    const error = `deferred for as long as MAX_WAIT allows (${code})`;
    return { ...send, state: "failed", failure, error_code: code, error };
  });
}

/** When to see whether a send that waits is to be given up. */
export function nextWaitCheck(send: Send, occurrence: Occurrence): number {
  const { now, maxWaitMs } = occurrence.moment;
  const limit = limitOf(send, occurrence);
  return limit > now ? limit : now + (refusalOf(send) === null ? maxWaitMs : MINUTE);
}

/** A row that has a backoff of its own may wait as long as what is left of that would take. */
function limitOf(send: Send, { row, backoff, window, moment }: Occurrence): number {
  const ownMs = row.backoff ? backoff.slice(row.error_count).reduce((sum, step) => sum + step, 0) : 0;
  const waitMs = Math.max(moment.maxWaitMs, ownMs);
  const lane = laneOf(send);
  const quotaReset = lane?.error_code === DAILY_QUOTA ? lane.not_before : 0;
  const since = Math.max(send.waiting_since ?? moment.now, lane?.succeeded_at ?? 0, lane?.held_since ?? 0, quotaReset);
  // Time outside the window does not count. Working that out is slow, so it is left until it can matter.
  return moment.now < since + waitMs ? since + waitMs : window.afterOpenFor(since, waitMs);
}

/** Null if its lane has refused nothing, as when ticks have been stopped, or waits for a quota that will be reset. */
function refusalOf(send: Send): string | null {
  const code = send.state === "deferred" ? send.error_code : (laneOf(send)?.error_code ?? null);
  return code === DAILY_QUOTA ? null : code;
}

/** The lane that keeps it waiting. */
function laneOf({ lanes }: Send) {
  return lanes.findLast(isHeld) ?? lanes.findLast(({ error_code }) => error_code !== null) ?? lanes.at(-1);
}
