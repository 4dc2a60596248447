// Runs the jobs that are due, beside the tick's deliveries. periods.ts says which period each job is owed. run-job.ts
// then takes the job's own lease, calls its handler with a context (context.ts), and records how it ended. Jobs spend
// from an allowance within the tick's budget, so that they cannot use up the calls that delivery needs.

import { type Operation, together } from "../../runtime/database.ts";
import { describeError } from "../../runtime/log.ts";
import type { Run } from "../../runtime/run.ts";
import { isUnchanged, type JobRow, readJobs, type StoredJob, saveJob } from "../../store/jobs/jobs.ts";
import type { Job } from "../job.ts";
import { pruneJob } from "../prune.ts";
import { Allowance } from "./allowance.ts";
import { adopt, giveUp, hasCrashedForGood, isIdle } from "./periods.ts";
import { type JobOptions, logFailure, type ReadyJob, runJob } from "./run-job.ts";
import { readTimetable } from "./timetable.ts";

/** How many jobs run at once. Each holds at most one of the six connections. */
const JOBS_AT_ONCE = { paid: 3, free: 2 };
/** The part of a tick's calls that jobs may spend while it is still delivering. */
const SHARE = 1 / 3;
/** The fewest calls that a job needs to start: two to record it, and some for its work. */
const CALLS_TO_START = 6;

/** A tick's jobs, which run beside its planner and sender. */
export class TickJobs {
  readonly #jobs: Job[];
  readonly #options: JobOptions;
  readonly #allowance: Allowance;

  constructor(run: Run, options: JobOptions) {
    this.#options = options;
    this.#allowance = new Allowance(run);
    this.#jobs = [...(options.jobs ?? []), pruneJob(this.#allowance.run)];
  }

  /** Goes in the tick's first batch, so that a tick with no job due makes no call for them. */
  read(): Operation<Map<string, StoredJob>> {
    const names = this.#jobs.map((job) => job.name);
    return readJobs(names, this.#allowance.run.clock.now());
  }

  /** Never rejects. What it does not get to is still owed. */
  async runDue(stored: Map<string, StoredJob>): Promise<void> {
    const { budget, settings } = this.#allowance.run;
    const { ready, changed } = this.#sort(stored);
    if (ready.length + changed.length === 0) return;
    this.#allowance.claimShare(Math.floor(budget.spareCalls * SHARE));
    await this.#save(changed);
    await Promise.all(Array.from({ length: JOBS_AT_ONCE[settings.plan] }, () => this.#runInTurn(ready)));
    this.#allowance.returnShare();
  }

  /** Delivery has ended, so jobs may spend what it left. */
  takeOverBudget(): void {
    this.#allowance.widen();
  }

  /** The jobs to run, longest since their last start first, and the rows to store before any does. */
  #sort(stored: Map<string, StoredJob>): { ready: ReadyJob[]; changed: JobRow[] } {
    const { run } = this.#allowance;
    const time = run.scheduledTime;
    const ready: ReadyJob[] = [];
    const changed: JobRow[] = [];
    for (const job of this.#jobs) {
      const { row: before, holder } = stored.get(job.name) ?? {};
      if (holder || isIdle(job, before, time)) continue;
      try {
        const timetable = readTimetable(job, run.settings.backoff);
        const row = adopt(job, before, timetable, time);
        if (hasCrashedForGood(row, timetable)) {
          const abandoned = giveUp(row, timetable);
          logFailure(run, abandoned);
          changed.push(abandoned);
        } else if (isIdle(job, row, time)) changed.push(row);
        else if (timetable.opensAt(time) > time) changed.push({ ...row, due_at: timetable.opensAt(time) });
        else if (row === before) ready.push({ job, row, timetable });
        else {
          // A new schedule is stored first, so that its period is still owed if this tick does not get to it.
          changed.push(row);
          ready.push({ job, row: { ...row, revision: row.revision + 1 }, timetable });
        }
      } catch (error) {
        this.#logUnrecorded(job.name, error);
      }
    }
    return { ready: ready.sort((a, b) => (a.row.last_started_at ?? 0) - (b.row.last_started_at ?? 0)), changed };
  }

  async #runInTurn(ready: ReadyJob[]): Promise<void> {
    const allowance = this.#allowance;
    while (allowance.remainingMs > 0 && allowance.remainingCalls >= CALLS_TO_START) {
      const next = ready.shift();
      if (!next) return;
      await runJob(next, allowance, this.#options).catch((error) => this.#logUnrecorded(next.job.name, error));
    }
  }

  async #save(rows: JobRow[]): Promise<void> {
    try {
      await this.#allowance.run.db.run(together(...rows.map((row) => saveJob(row, isUnchanged(row)))));
    } catch (error) {
      for (const { name } of rows) this.#logUnrecorded(name, error);
    }
  }

  /** The job's row stays as it was, so a later tick takes it up again. */
  #logUnrecorded(job: string, error: unknown): void {
    void this.#allowance.run.errors.tell(error, "job");
    const reason = `the run could not be recorded: ${describeError(error)}`;
    this.#allowance.run.log.write("job.failed", {
      job,
      period: null,
      reason,
      attempt: 0,
      retry_at: null,
    });
  }
}
