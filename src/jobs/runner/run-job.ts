import { together } from "../../runtime/database.ts";
import { Lease, LeaseLost } from "../../runtime/lease.ts";
import { type Holder, holdsLease } from "../../runtime/lease-statements.ts";
import { type Run, randomId } from "../../runtime/run.ts";
import { toIso } from "../../schedule/time.ts";
import type { ChannelOptions } from "../../sends/channels.ts";
import { isUnchanged, type JobRow, jobLeaseName, saveJob } from "../../store/jobs/jobs.ts";
import type { Job } from "../job.ts";
import type { Allowance } from "./allowance.ts";
import { perform } from "./context.ts";
import { dispatch } from "./dispatch.ts";
import { type Ending, failure } from "./ending.ts";
import { begin, end, nextPeriod } from "./periods.ts";
import type { Timetable } from "./timetable.ts";

export interface JobOptions extends ChannelOptions {
  jobs?: Job[];
}

export interface ReadyJob {
  job: Job;
  row: JobRow;
  timetable: Timetable;
}

export type JobRun =
  | ({ status: "completed"; job: string; period: string; attempt: number; duration_ms: number } & Ending)
  /** Another run has the job. With no holder, that run has just ended. */
  | { status: "running"; holder?: Holder };

/** Takes the job's lease, runs it and records how it ended. It rejects only if D1 does. */
export async function runJob(
  { job, row, timetable }: ReadyJob,
  allowance: Allowance,
  options: JobOptions,
): Promise<JobRun> {
  const { db, clock, log, scheduledTime } = allowance.run;
  const lease = new Lease(allowance.run, jobLeaseName(job.name), randomId());
  const startedAt = clock.now();
  const started = begin(row, timetable, scheduledTime, startedAt);
  const { period, attempts: attempt } = started;

  const releaseLastCall = allowance.reserve(1);
  try {
    const [holder] = await db.run(together(lease.acquire(isUnchanged(row)), saveJob(started, holdsLease(lease))));
    if (holder?.run_id !== lease.runId) return { status: "running", holder };
    const firstOwed = nextPeriod(row, timetable) ?? period;
    if (firstOwed < period) {
      log.write("job.periods_collapsed", { job: job.name, period: toIso(firstOwed), until: toIso(period) });
    }

    const assignment = { job: job.name, period, attempt, lease };
    const answer = await ("service" in job
      ? dispatch(job.service, assignment, allowance)
      : perform(job.run, assignment, allowance, {
          customTypes: options.channels?.map(({ type }) => type),
          transports: Object.keys(options.transports ?? {}),
          resolveSecret: options.resolveSecret,
        }));

    const ending = lease.lasts(0) ? answer : failure(new LeaseLost(), answer.counters);
    const ended = end(started, timetable, ending, scheduledTime, clock.now());
    releaseLastCall();
    await db.run(together(saveJob(ended, holdsLease(lease)), lease.release()));

    const summary = { job: job.name, period: toIso(period), duration_ms: clock.now() - startedAt };
    const { outcome, counters } = ending;
    if (outcome === "failed") logFailure(allowance.run, ended, counters);
    else log.write("job.completed", { ...summary, ...ending, outcome });
    return { status: "completed", ...summary, attempt, ...ending };
  } finally {
    releaseLastCall();
    lease.lose();
  }
}

export function logFailure({ log }: Run, row: JobRow, counters?: Ending["counters"]): void {
  log.write("job.failed", {
    job: row.name,
    period: row.period === null ? null : toIso(row.period),
    reason: row.detail ?? "the job reported failure",
    attempt: row.attempts,
    retry_at: row.phase === "retrying" && row.due_at !== null ? toIso(row.due_at) : null,
    counters,
  });
}
