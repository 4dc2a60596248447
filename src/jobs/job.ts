// A job is the user's own code, which ticks run on a schedule. This file has the types that users see, and runner/
// runs them. prune.ts is the one built-in job, and serve-jobs.ts lets another Worker run a job.

import type { SecretKind } from "../channels/credentials.ts";
import type { Client } from "../client/client.ts";
import type { Fetch } from "../runtime/budget.ts";
import type { Env } from "../runtime/env.ts";

/** What every job has, wherever it runs. */
export interface JobSchedule {
  /** Its identity in D1, in logs and in URLs: letters, digits, `.`, `_`, `:` and `-`. */
  name: string;
  /** Cron (`0 9 * * mon-fri`), an interval (`every 15m`) or an RRULE (`FREQ=WEEKLY;BYDAY=MO;BYHOUR=9`). */
  schedule: string;
  /** An IANA name, for `schedule` and `window`. UTC by default. */
  timezone?: string;
  /** Such as `mon-fri 08:00-18:00`. Outside it the job waits. */
  window?: string;
  /** The waits before each retry of a failed run, such as `5m,1h`. By default, the `BACKOFF` setting. */
  backoff?: string;
}

/** A job that runs in this Worker. */
export interface LocalJob<Bindings = Env> extends JobSchedule {
  /** Does the work of one period. */
  run: JobHandler<Bindings>;
}

/** A job that another Worker runs, with `serveJobs`. */
export interface RemoteJob extends JobSchedule {
  /** The name of the service binding to the Worker that runs it. */
  service: string;
}

/** Work that runs on a schedule, beside the tick and never twice at once. */
export type Job<Bindings = Env> = LocalJob<Bindings> | RemoteJob;

/** Returning nothing is `ok`, and throwing is `failed`. */
export type JobHandler<Bindings = Env> = (
  context: JobContext<Bindings>,
) => JobAnswer | Promise<JobAnswer> | Promise<void>;

// biome-ignore lint/suspicious/noConfusingVoidType: a handler with no return statement must fit.
type JobAnswer = JobResult | JobOutcome | void;

export type JobOutcome = "ok" | "degraded" | "failed";

/** What a run may answer. */
export interface JobResult {
  /** `ok` by default. Only `failed` is retried. */
  outcome?: JobOutcome;
  /** A line for operators. It is stored and logged. */
  detail?: string;
  /** There is more to do: the next tick goes on with this period, and no attempt is spent. */
  more?: boolean;
}

/** What a run is given. */
export interface JobContext<Bindings = Env> {
  /** The scheduled time that this run is for, in epoch milliseconds. A retry has the same one. */
  period: number;
  /** 1 on a period's first try. */
  attempt: number;
  /** The Worker's bindings. */
  env: Bindings;
  /** The time and calls that this run has left. */
  budget: JobBudget;
  /** Aborts when the run's time is up or its lease is lost. */
  signal: AbortSignal;
  /** Counted against the budget, one request at a time. Without a `signal` it gives up after `CHANNEL_TIMEOUT_MS`. */
  fetch: Fetch;
  /** Schedules notifications, within the budget. */
  client: Client;
  /**
   * A secret as a row would find it: a named one through `resolveSecret` first. It throws if it is missing or
   * malformed.
   */
  secret(kind: SecretKind, name?: string): Promise<string>;
  /** What the job remembers between runs. */
  state: JobState;
  /** Performs `effect` unless it has been performed under this key. Answers whether this call performed it. */
  once(key: string, effect: () => unknown, options?: OnceOptions): Promise<boolean>;
  /** Asks D1 whether this run is still the job's only one. */
  holdsLease(): Promise<boolean>;
  /** Adds to the counters on this run's log line. */
  count(counters: Record<string, number>): void;
  /** The tick's clock, in epoch milliseconds. */
  now(): number;
}

export interface JobBudget {
  /** Start nothing new once this is 0. */
  readonly remainingMs: number;
  /** Fetches and D1 calls, shared with the tick's other jobs. A call beyond them throws. */
  readonly remainingCalls: number;
  /** Sets calls aside for the end of some work. Call the function it returns just before making them. */
  reserve(calls: number): () => void;
}

/** JSON that a job keeps between runs. A run that has lost its lease cannot write it. */
export interface JobState {
  /** Undefined if there is no such key, or it has expired. */
  get<Value>(key: string): Promise<Value | undefined>;
  /** Kept until it is deleted, unless `keepMs` is given. */
  set(key: string, value: unknown, options?: { keepMs?: number }): Promise<void>;
  /** Does nothing if there is no such key. */
  delete(key: string): Promise<void>;
}

export interface OnceOptions {
  /**
   * `at-least-once`, the default, marks the key after the effect, so a crash between the two repeats it.
   * `at-most-once` claims the key before, so an effect that throws or crashes is not tried again.
   */
  guarantee?: "at-least-once" | "at-most-once";
  /** `period`, the default: each period has keys of its own. `job`: all periods share the key. */
  scope?: "period" | "job";
  /** How long the key is remembered. By default, `RETENTION_DAYS`. */
  keepMs?: number;
}
