// Dead letters are events, not a condition, so they are told in digests. A spell of them ends once it has been dealt
// with, or has gone quiet.

import { cureFor } from "../../notification/cures.ts";
import { HOUR, MINUTE } from "../../schedule/time.ts";
import type { CauseCount } from "../../store/monitoring/alerts.ts";
import type { Alert } from "./alert.ts";

const DIGEST_GAP_MS = 15 * MINUTE;
const QUIET_MS = HOUR;
export const MAX_DIGEST_ROWS = 10_000;

export interface DeadLettersState {
  /** Dead letters up to this time are old news. */
  toldUpTo: number;
  toldAt: number;
  /** The spell under way is of the dead letters after this time. */
  spellAfter: number | null;
}

export function digestIsDue({ toldUpTo, toldAt }: DeadLettersState, latestDeadAt: number, now: number): boolean {
  return latestDeadAt > toldUpTo && now - toldAt >= DIGEST_GAP_MS;
}

/** `causes` are those of the new dead letters, if a digest is due. */
export function trackDeadLetters(
  before: DeadLettersState,
  latestDeadAt: number,
  causes: CauseCount[] | undefined,
  now: number,
): { state: DeadLettersState; alerts: Alert[] } {
  const { toldUpTo, toldAt, spellAfter } = before;
  if (causes?.length) {
    return {
      state: { toldUpTo: latestDeadAt, toldAt: now, spellAfter: spellAfter ?? toldUpTo },
      alerts: [digest(causes)],
    };
  }

  const state = { ...before, toldUpTo: causes ? latestDeadAt : toldUpTo };
  const dealtWith = spellAfter !== null && latestDeadAt <= spellAfter;
  if (spellAfter === null || !(dealtWith || now - toldAt >= QUIET_MS)) return { state, alerts: [] };
  const line = dealtWith
    ? "The new dead letters have all been replayed or discarded."
    : "There has been no new dead letter for an hour. Those reported stay until they are replayed or discarded.";
  return {
    state: { ...state, spellAfter: null },
    alerts: [{ topic: "dead_letters", change: "cleared", title: "no more new dead letters", lines: [line] }],
  };
}

function digest(causes: CauseCount[]): Alert {
  const total = causes.reduce((sum, { count }) => sum + count, 0);
  return {
    topic: "dead_letters",
    change: "began",
    title: `${total}${total === MAX_DIGEST_ROWS ? " or more" : ""} new dead letter${total === 1 ? "" : "s"}`,
    lines: causes.map(
      ({ count, error_code, reason }) => `${count} × ${error_code} (${reason}). ${cureFor(error_code, reason)}`,
    ),
  };
}
