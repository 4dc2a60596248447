// A job's life as pure functions: each takes its row and gives the row that should replace it.

import type { Anchor } from "../../schedule/series.ts";
import { startOfMinute } from "../../schedule/time.ts";
import type { JobRow } from "../../store/jobs/jobs.ts";
import type { JobSchedule } from "../job.ts";
import type { Ending } from "./ending.ts";
import type { Timetable } from "./timetable.ts";

export type StartedRow = JobRow & { period: number };

const NEVER_RUN = {
  period: null,
  attempts: 0,
  phase: "settled",
  revision: 0,
  last_started_at: null,
  last_completed_at: null,
  last_success_at: null,
  outcome: null,
  detail: null,
} as const;

/** Whether a tick has nothing to do for this job. It parses no rule, so an idle tick stays cheap. */
export function isIdle(job: JobSchedule, row: JobRow | undefined, time: number): boolean {
  return row?.schedule === fingerprint(job) && (row.due_at === null || row.due_at > time);
}

/** Starts a new or changed schedule at this minute. A period that is in hand is still finished. */
export function adopt(job: JobSchedule, stored: JobRow | undefined, timetable: Timetable, time: number): JobRow {
  const schedule = fingerprint(job);
  if (stored?.schedule === schedule) return stored;
  const anchor = JSON.stringify(timetable.anchorAt(startOfMinute(time)));
  const row = { ...NEVER_RUN, due_at: null, ...stored, name: job.name, schedule, anchor };
  const settled = settle(row, timetable);
  const retryComesFirst = row.phase === "retrying" && (row.due_at ?? 0) < (settled.due_at ?? Infinity);
  return retryComesFirst || isInHand(row) ? row : settled;
}

/** The first period that has not been started, or null if the schedule has ended. */
export function nextPeriod(row: JobRow, timetable: Timetable): number | null {
  const anchor: Anchor | null = JSON.parse(row.anchor);
  return anchor && timetable.periodAfter(anchor, row.period ?? 0);
}

/** A crash leaves the row `running`. This one has used the last attempt. */
export function hasCrashedForGood(row: JobRow, timetable: Timetable): boolean {
  return row.phase === "running" && row.attempts > timetable.backoff.length;
}

export function giveUp(row: JobRow, timetable: Timetable): JobRow {
  return settle({ ...row, outcome: "failed", detail: `the run crashed on attempt ${row.attempts}` }, timetable);
}

/**
 * Begins a run. A period that crashed or has more to do comes first; then the latest that has come, which overtakes
 * a retry; and if none has, the last one again.
 */
export function begin(row: JobRow, timetable: Timetable, time: number, now: number): StartedRow {
  const next = nextPeriod(row, timetable);
  const started = { ...row, phase: "running", due_at: time, last_started_at: now } as const;
  if (!isInHand(row) && next !== null && next <= time) {
    return { ...started, period: timetable.latestPeriod(JSON.parse(row.anchor), next, time), attempts: 1 };
  }
  const attempts = row.phase === "settled" ? 1 : row.attempts + 1;
  return { ...started, period: row.period ?? startOfMinute(time), attempts };
}

export function end(row: JobRow, timetable: Timetable, ending: Ending, time: number, now: number): JobRow {
  const { outcome, detail, more } = ending;
  const last_success_at = outcome === "ok" ? now : row.last_success_at;
  const ended = { ...row, outcome, detail, last_completed_at: now, last_success_at };
  if (more) return { ...ended, phase: "continuing", attempts: row.attempts - 1, due_at: time };

  const settled = settle(ended, timetable);
  const step = outcome === "failed" ? timetable.backoff[row.attempts - 1] : undefined;
  if (step === undefined) return settled;
  const retryAt = timetable.opensAt(startOfMinute(time) + step);
  return retryAt < (settled.due_at ?? Infinity) ? { ...ended, phase: "retrying", due_at: retryAt } : settled;
}

function isInHand({ phase }: JobRow): boolean {
  return phase === "running" || phase === "continuing";
}

function settle(row: JobRow, timetable: Timetable): JobRow {
  const next = nextPeriod(row, timetable);
  return { ...row, phase: "settled", due_at: next === null ? null : timetable.opensAt(next) };
}

function fingerprint({ schedule, timezone = "UTC", window }: JobSchedule): string {
  return [schedule, timezone, window].filter(Boolean).join(" | ");
}
