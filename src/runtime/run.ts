// A run is one invocation of the Worker: a tick, a queue consumer or an immediate send. Its clock, database, `fetch`
// and log are made here and passed down, so that the code below them uses no globals. The database and `fetch` both
// spend from one budget, which keeps the run within Cloudflare's limits on calls.

import { InvalidInput } from "../input/invalid-input.ts";
import { Budget, budgetedFetch, type Fetch } from "./budget.ts";
import { type Clock, startClock } from "./clock.ts";
import { Database } from "./database.ts";
import type { Env } from "./env.ts";
import { Log } from "./log.ts";
import { readSettings, type Settings } from "./settings.ts";

/** One invocation's identity, and everything through which it reaches the world. */
export interface Run {
  id: string;
  /**
   * When the run was meant to start. Send windows and jobs are checked against it, so a late tick does not miss them.
   */
  scheduledTime: number;
  env: Env;
  settings: Settings;
  clock: Clock;
  budget: Budget;
  db: Database;
  fetch: Fetch;
  log: Log;
}

/** @throws InvalidInput naming a setting that is wrong. */
export function startRun(env: Env, scheduledTime: number, longestMs = Infinity): Run {
  const settings = readSettings(env);
  const clock = startClock(scheduledTime);
  const budget = new Budget(clock, settings.plan, Math.min(settings.tickBudgetMs, longestMs));
  const db = new Database(requireDatabase(env), budget);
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
  };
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
    db: new Database(earlier.env.NOTIFICATIONS_DB, budget),
  };
}

export function requireDatabase(env: Env): D1Database {
  if (typeof env.NOTIFICATIONS_DB?.prepare !== "function") {
    throw new InvalidInput("NOTIFICATIONS_DB", "bind a D1 database under this name");
  }
  return env.NOTIFICATIONS_DB;
}

export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(-15);
}
