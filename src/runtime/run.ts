// A run is one invocation of the Worker: a tick, a queue consumer or an immediate send. Its clock, database, `fetch`
// and log are made here and passed down, so that the code below them uses no globals. The database and `fetch` both
// spend from one budget, which keeps the run within Cloudflare's limits on calls.

import { SECOND } from "../schedule/time.ts";
import { Budget, BudgetSpent, budgetedFetch, type Fetch } from "./budget.ts";
import { type Clock, startClock, TimedOut, withTimeout } from "./clock.ts";
import { type Database, openDatabase } from "./database.ts";
import type { Env } from "./env.ts";
import { type About, type ErrorContext, type ErrorOptions, Errors } from "./errors.ts";
import { callHook, type HookContext } from "./hooks.ts";
import { CALLS_AFTER_HOOK } from "./limits.ts";
import { Log } from "./log.ts";
import type { Placement } from "./placement.ts";
import { countSecretReads } from "./secret-store.ts";
import { readSettings, type Settings } from "./settings.ts";

/** With the usual timeout, this ends a tick by the next one. */
const USUAL_BUDGET_MS = 50 * SECOND;

/** One invocation's identity, and everything through which it reaches the world. */
export interface Run {
  id: string;
  /** When the run was meant to start. Jobs are checked against it, so a late tick does not miss them. */
  scheduledTime: number;
  env: Env;
  settings: Settings;
  clock: Clock;
  budget: Budget;
  db: Database;
  fetch: Fetch;
  log: Log;
  errors: Errors;
}

export interface Allowed {
  /** No send starts after this long, if `TICK_BUDGET_MS` is longer. A tick leaves it out. */
  sendsForMs?: number;
  /** The invocation is ended from outside soon after this long. */
  livesForMs?: number;
}

/**
 * `env` must have come from `withSecrets`.
 * @throws InvalidInput naming a setting that is wrong.
 */
export function startRun(
  env: Env,
  placement: Placement & ErrorOptions,
  scheduledTime: number,
  { sendsForMs, livesForMs }: Allowed = {},
): Run {
  const settings = readSettings(env, placement);
  const clock = startClock(scheduledTime);
  const lateMs = clock.startedAt - scheduledTime;
  const durationMs =
    sendsForMs === undefined ? timeForTick(settings.tickBudgetMs, lateMs) : Math.min(settings.tickBudgetMs, sendsForMs);
  const budget = new Budget(clock, settings.plan, durationMs, livesForMs);
  for (let read = 0; read < countSecretReads(env); read++) budget.countCall(false);
  const db = openDatabase(env, placement, budget);
  return {
    id: randomId(),
    scheduledTime,
    env,
    settings,
    clock,
    budget,
    db,
    fetch: budgetedFetch(budget),
    log: new Log(),
    errors: new Errors(placement, env, budget),
  };
}

/** A tick that starts late ends when it would have anyway, or the next would find it at work. It keeps half its time. */
function timeForTick(budgetMs: number, lateMs: number): number {
  const slackMs = Math.max(0, USUAL_BUDGET_MS - budgetMs);
  return Math.max(budgetMs / 2, budgetMs - Math.max(0, lateMs - slackMs));
}

/** A further run within the same invocation, from now until `deadline`. */
export function continueRun(earlier: Run, deadline: number): Run {
  const now = earlier.clock.now();
  const clock = { startedAt: now, now: earlier.clock.now };
  const budget = earlier.budget.renewed(clock, deadline - now);
  return {
    ...earlier,
    id: randomId(),
    scheduledTime: now,
    clock,
    budget,
    db: earlier.db.spending(budget),
  };
}

/** Thrown in place of a timeout if the run had to end first. That says nothing about what was being waited for. */
export class CutShort extends BudgetSpent {}

/** Gives `work` the time that `CHANNEL_TIMEOUT_MS` allows, or as much of it as the invocation has left. */
export async function withChannelTimeout<T>(
  { settings, budget, clock }: Run,
  work: (signal: AbortSignal, timeoutMs: number) => T | Promise<T>,
): Promise<T> {
  const timeoutMs = Math.max(0, Math.min(settings.channelTimeoutMs, budget.endsAt - clock.now()));
  if (timeoutMs === 0) throw new BudgetSpent("the invocation has no time left");
  try {
    return await withTimeout(timeoutMs, (signal) => work(signal, timeoutMs));
  } catch (error) {
    throw error instanceof TimedOut && timeoutMs < settings.channelTimeoutMs ? new CutShort(error.message) : error;
  }
}

/** Calls a hook whose answer is needed before a send. What it fails with goes to `onError` too. */
export async function askHook<Answer>(
  run: Run,
  source: ErrorContext["source"],
  about: About,
  hook: (context: HookContext<Env>) => Promise<Answer>,
): Promise<Answer> {
  try {
    return await withChannelTimeout(run, (signal) =>
      callHook(run, { fetch: run.fetch, signal, callsToLeave: CALLS_AFTER_HOOK }, hook),
    );
  } catch (error) {
    if (!(error instanceof BudgetSpent)) void run.errors.tell(error, source, about);
    throw error;
  }
}

export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(-15);
}
