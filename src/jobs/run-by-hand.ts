import type { Env } from "../runtime/env.ts";
import { startRun } from "../runtime/run.ts";
import { schedulerEnabled } from "../runtime/settings.ts";
import { readJobs } from "../store/jobs/jobs.ts";
import { pruneJob } from "./prune.ts";
import { Allowance } from "./runner/allowance.ts";
import { adopt } from "./runner/periods.ts";
import { type JobOptions, type JobRun, runJob } from "./runner/run-job.ts";
import { readTimetable } from "./runner/timetable.ts";

/** `unknown`: no job has this name. `disabled`: this environment does not own the schedule. */
export type RunByHand = JobRun | { status: "unknown" } | { status: "disabled" };

/** Runs a job now, whatever its schedule and window say: for the period that is owed, or else the last one again. */
export async function runJobByHand(name: string, env: Env, options: JobOptions): Promise<RunByHand> {
  const allowance = new Allowance(startRun(env, options, Date.now()));
  const { db, clock, settings, scheduledTime } = allowance.run;
  const job = [...(options.jobs ?? []), pruneJob(allowance.run)].find((candidate) => candidate.name === name);
  if (!job) return { status: "unknown" };
  if (!schedulerEnabled(env)) return { status: "disabled" };

  allowance.widen();
  const stored = (await db.run(readJobs([name], clock.now()))).get(name);
  if (stored?.holder) return { status: "running", holder: stored.holder };
  const timetable = readTimetable(job, settings.backoff);
  return runJob({ job, row: adopt(job, stored?.row, timetable, scheduledTime), timetable }, allowance, options);
}
