// Drains that run beside the tick, under the same claims. The tick remains the safety net for both.

import { drain } from "../delivery/drain.ts";
import type { DeliveryOptions } from "../delivery/options.ts";
import { Tally } from "../delivery/record/tally.ts";
import { sleep } from "../runtime/clock.ts";
import { together } from "../runtime/database.ts";
import { Lease } from "../runtime/lease.ts";
import { describeError, Log } from "../runtime/log.ts";
import { type Run, startRun } from "../runtime/run.ts";
import { type Env, schedulerEnabled } from "../runtime/settings.ts";
import { SECOND, startOfMinute } from "../schedule/time.ts";
import { addActivity } from "../store/monitoring/activity.ts";
import { CONSUMER_DRAIN_MS, consumerLease, ring, rungAt } from "./consumers.ts";

/** `waitUntil` allows 30 seconds after the response, and the last send needs its timeout too. */
const AFTER_RESPONSE_MS = 15 * SECOND;
/** What the request itself may have spent, out of the same invocation's limit. */
const CALLS_BEFORE_RESPONSE = 2;
/** D1's clock dates a row that was given no time, and may be a little ahead of ours. */
const CLOCK_SKEW_MS = SECOND;

export async function consume(batch: MessageBatch, env: Env, options: DeliveryOptions): Promise<void> {
  if (!schedulerEnabled(env)) return;
  await logFailure("queue", async () => {
    // A consumer that has no queue to write to cannot ask for a successor, so it takes as long as a tick.
    const run = startRun(env, rungAt(batch.messages), env.DELIVERY_QUEUE ? CONSUMER_DRAIN_MS : Infinity);
    const { lease, acquiring } = consumerLease(run);
    if (!(await run.db.run(acquiring))) return;
    const { truncated, delivered, failed, dead_lettered } = await drainOnce(run, lease, options, "queue");
    await ring(run, Number(truncated && delivered + failed + dead_lettered > 0));
  });
}

/** Sends those of these rows that are due. It never rejects, so it can be handed to `waitUntil` as it is. */
export async function sendNow(
  rows: { id: string; next_fire_at: number }[],
  env: Env,
  options: DeliveryOptions,
): Promise<void> {
  const due = rows.filter(({ next_fire_at }) => next_fire_at <= Date.now() + CLOCK_SKEW_MS);
  if (due.length === 0 || !schedulerEnabled(env)) return;
  await logFailure("request", async () => {
    await sleep(Math.max(0, ...due.map(({ next_fire_at }) => next_fire_at - Date.now())));
    const ids = due.map(({ id }) => id);
    const run = startRun(env, Date.now(), AFTER_RESPONSE_MS);
    run.budget.reserve(CALLS_BEFORE_RESPONSE);
    const lease = new Lease(run, `drain:${run.id}`);
    await run.db.run(lease.acquire());
    await drainOnce(run, lease, options, "request", ids);
  }).catch(() => undefined);
}

async function drainOnce(
  run: Run,
  lease: Lease,
  options: DeliveryOptions,
  source: "queue" | "request",
  only?: string[],
): Promise<Tally> {
  const tally = new Tally();
  try {
    await drain(run, lease, options, { probe: "none", only }, tally);
  } finally {
    await run.db.run(together(addActivity(startOfMinute(run.clock.startedAt), tally, lease), lease.release()));
  }
  run.log.write("drain.completed", { source, ...tally.summarize(run) });
  return tally;
}

async function logFailure(source: "queue" | "request", work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    new Log().write("drain.failed", { source, reason: describeError(error) });
    throw error;
  }
}
