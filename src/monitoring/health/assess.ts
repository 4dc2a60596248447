// Judges the queue's health. read-health.ts reads a few recorded rows, and this pure function turns them into
// findings, each with a status. `/health`, `/metrics`, the console and alerts all go by those findings. Nothing here
// writes, so looking at health cannot change it.

import { MINUTE } from "../../schedule/time.ts";
import type { Hold, JobRecord, TickRecord, Vitals } from "../../store/monitoring/vitals.ts";
import { type Finding, roughly } from "./finding.ts";

const TICKS_STOPPED_MS = 5 * MINUTE;
const BACKLOG_OLD_MS = 10 * MINUTE;
const FAILURES_IN_A_ROW = 5;
const TRUNCATIONS_IN_A_ROW = 3;
const WORK_STUCK_MS = 15 * MINUTE;
const JOB_OVERDUE_MS = 5 * MINUTE;
/** Longer than the longest default backoff step, so that a queue does not seem well between two attempts. */
const FAILURES_FORGOTTEN_MS = 35 * MINUTE;
const NO_TICK_YET = "No scheduled tick has run yet. After a first deploy, that can take up to 15 minutes.";

export type CompletedTick = TickRecord & { finished_at: number };

export function assess(vitals: Vitals, now: number): Finding[] {
  return [
    ...assessTicks(vitals, now),
    ...assessBacklog(vitals, now),
    ...assessSends(vitals, now),
    ...vitals.holds.map(assessHold),
    ...assessJobs(vitals),
  ];
}

export function completedTicks({ ticks }: Vitals): CompletedTick[] {
  return ticks.filter((tick): tick is CompletedTick => tick.outcome === "completed");
}

function assessTicks(vitals: Vitals, now: number): Finding[] {
  const { ticks, runningTick } = vitals;
  const [latest, earliest] = [ticks[0], ticks.at(-1)];
  if (!latest || !earliest) {
    return [{ code: "no_tick", message: NO_TICK_YET }];
  }

  const [completed] = completedTicks(vitals);
  const quietSince = completed?.finished_at ?? earliest.started_at;
  // A long tick is not a stopped one. So while a tick still has its lease, the gap is measured only up to its start.
  const quietUntil = ticks.find(({ run_id }) => run_id === runningTick)?.started_at ?? now;
  const error = ticks.find(({ outcome }) => outcome !== null)?.error;
  if (quietUntil - quietSince <= TICKS_STOPPED_MS) {
    if (completed) return [];
    if (!error) return [{ code: "no_tick", message: "The first tick has started, and has not completed yet." }];
  }

  if (now - latest.started_at > TICKS_STOPPED_MS) {
    return [{ code: "ticks_stopped", message: `No tick has started for ${roughly(now - latest.started_at)}.` }];
  }
  const cause = error ? `The latest failed with: ${error}` : "They die before they can record why.";
  return [{ code: "ticks_failing", message: `No tick has completed for ${roughly(now - quietSince)}. ${cause}` }];
}

function assessBacklog(vitals: Vitals, now: number): Finding[] {
  const completed = completedTicks(vitals);
  const [latest] = completed;
  if (!latest) return [];
  const findings: Finding[] = [];

  // A row is late only once a tick has passed it over. It may have been inserted just now, with a time long ago.
  const passedOver = vitals.oldestDue.filter((row) => Math.max(row.next_fire_at, row.updated_at) <= latest.finished_at);
  // A hold is a finding of its own.
  const lateMs = now - Math.min(...passedOver.map(({ next_fire_at }) => next_fire_at), latest.queued_since ?? Infinity);
  const whole = completed.findIndex(({ truncated }) => !truncated);
  const truncated = whole === -1 ? completed : completed.slice(0, whole);

  // A tick that was played in the future says nothing about how long a row has really waited.
  const longAgo = Math.min(latest.started_at, now) - WORK_STUCK_MS;
  const waitedLong =
    passedOver.some((row) => Math.max(row.next_fire_at, row.updated_at) <= longAgo) ||
    (passedOver.length > 0 && truncated.some(({ started_at }) => started_at <= longAgo));
  if (waitedLong && (vitals.progressAt ?? 0) < longAgo) {
    const message = `Ticks run and rows are due, but none has been dealt with for over ${roughly(WORK_STUCK_MS)}.`;
    findings.push({ code: "work_stuck", message });
  }
  if (lateMs > BACKLOG_OLD_MS) {
    findings.push({ code: "backlog_old", message: `The oldest due notification has waited ${roughly(lateMs)}.` });
  }
  if (truncated.length >= TRUNCATIONS_IN_A_ROW) {
    const message = `The last ${truncated.length} ticks each ended with work still to do.`;
    findings.push({ code: "backlog_truncated", message });
  }
  return findings;
}

/** Failures that cause no hold, such as a 404 for every row. Those that did cause one are told as that. */
function assessSends({ totals, holds }: Vitals, now: number): Finding[] {
  const { failures_in_a_row, last_error_code, last_failed_at } = totals;
  if (failures_in_a_row < FAILURES_IN_A_ROW || now - (last_failed_at ?? 0) > FAILURES_FORGOTTEN_MS) return [];
  if (holds.some(({ error_code }) => error_code === last_error_code)) return [];
  const message = `The last ${FAILURES_IN_A_ROW} sends all failed, the latest with ${last_error_code}.`;
  return [{ code: "sends_failing", message }];
}

function assessHold({ lane, error_code }: Hold): Finding {
  return { code: "hold", subject: lane, message: `The lane ${lane} is held: ${error_code}.` };
}

/** A job is overdue only if ticks have run since it was due. If ticks have stopped, that is reported instead. */
function assessJobs(vitals: Vitals): Finding[] {
  const [latest] = completedTicks(vitals);
  if (!latest) return [];
  const unrecorded = vitals.unrecordedJobs.map(
    (name): Finding => ({ code: "job_overdue", subject: name, message: `No tick has taken up the job ${name} yet.` }),
  );
  return [...vitals.jobs.flatMap((job) => assessJob(job, latest.minute)), ...unrecorded];
}

/** No message quotes `detail`, which is the job's own text: alerts repeat these messages. */
function assessJob({ name, due_at, outcome, last_started_at }: JobRecord, lastChance: number): Finding[] {
  if (outcome === "failed") return [{ code: "job_failing", subject: name, message: `The job ${name} is failing.` }];
  const lateMs = lastChance - (due_at ?? lastChance);
  if (lateMs <= JOB_OVERDUE_MS) return [];
  const never = last_started_at === null ? ", and has never started" : "";
  return [{ code: "job_overdue", subject: name, message: `The job ${name} is ${roughly(lateMs)} overdue${never}.` }];
}
