// Dead letters are events, not a condition, so they are reported in summaries. A spell of them ends once it has been
// dealt with, or has gone quiet.

import { cureFor } from "../../notification/cures.ts";
import { HOUR, MINUTE } from "../../schedule/time.ts";
import type { CauseCount } from "../../store/monitoring/alerts.ts";
import type { Alert } from "./alert.ts";

const SUMMARY_GAP_MS = 15 * MINUTE;
const QUIET_MS = HOUR;
export const MAX_SUMMARY_ROWS = 10_000;

export interface DeadLettersState {
  /** Dead letters up to this time have been reported. */
  toldUpTo: number;
  toldAt: number;
  /** The spell under way is of the dead letters after this time. */
  spellAfter: number | null;
}

export function summaryIsDue({ toldUpTo, toldAt }: DeadLettersState, latestDeadAt: number, now: number): boolean {
  return latestDeadAt > toldUpTo && now - toldAt >= SUMMARY_GAP_MS;
}

/** `causes` are those of the new dead letters, if a summary is due. */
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
      alerts: [summary(causes)],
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

function summary(causes: CauseCount[]): Alert {
  const total = causes.reduce((sum, { count }) => sum + count, 0);
  return {
    topic: "dead_letters",
    change: "began",
    title: `${total}${total === MAX_SUMMARY_ROWS ? " or more" : ""} new dead letter${total === 1 ? "" : "s"}`,
    lines: causes.map(
      ({ count, error_code, reason }) => `${count} × ${error_code} (${reason}). ${cureFor(error_code, reason)}`,
    ),
  };
}
