// Drains that run beside the tick, under the same claims. The tick sends whatever they leave.

import { reportEmail, takeEarlyReports } from "../email/reports.ts";
import { isEmailEvent, reportIn } from "../email/transports/cloudflare.ts";
import { spellingsOf } from "../notification/spellings.ts";
import { sleep } from "../runtime/clock.ts";
import { openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { type ErrorOptions, Errors } from "../runtime/errors.ts";
import { Lease } from "../runtime/lease.ts";
import { type DrainSource, describeError, Log } from "../runtime/log.ts";
import { type Run, startRun } from "../runtime/run.ts";
import { withSecrets } from "../runtime/secret-store.ts";
import { schedulerEnabled } from "../runtime/settings.ts";
import { SECOND, startOfMinute } from "../schedule/time.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import type { Scope } from "../sends/scope.ts";
import { Tally } from "../sends/tally.ts";
import { addActivity } from "../store/monitoring/activity.ts";
import { readFireTimes } from "../store/notifications/read.ts";
import { askedAt, askForConsumers, CONSUMER_DRAIN_MS, consumerLease } from "./consumers.ts";
import { deliver } from "./deliver.ts";

/** `waitUntil` allows 30 seconds after the response, and the last answer must still be written back. */
const AFTER_RESPONSE = { sendsForMs: 15 * SECOND, livesForMs: 26 * SECOND };
/** A request works its lanes from the front, so it may send others' rows too: up to this many. */
const SENDS_OF_OTHERS = 200;
/** What the request itself may have spent, out of the same invocation's limit. */
const CALLS_BEFORE_RESPONSE = 2;
/** D1's clock dates a row that was given no time, and may be a little ahead of ours. */
const CLOCK_SKEW_MS = SECOND;

/** A message is one of Cloudflare's e-mail events, or else asks for a drain. */
export async function consume(batch: MessageBatch, env: Env, options: DeliveryOptions): Promise<void> {
  for (const report of batch.messages.flatMap((message) => reportIn(message) ?? []))
    await reportEmail(env, report, options);
  if (!schedulerEnabled(env) || batch.messages.every(isEmailEvent)) return;
  await reportFailure("queue", env, options, async () => {
    // A consumer that has no queue to write to cannot ask for a successor, so it takes as long as a tick.
    const run = startRun(env, options, askedAt(batch.messages), {
      sendsForMs: env.DELIVERY_QUEUE ? CONSUMER_DRAIN_MS : Infinity,
    });
    const { lease, acquiring } = consumerLease(run);
    if (!(await run.db.run(acquiring))) return;
    const { truncated, delivered, failed, dead_lettered, events_delivered } = await drainOnce(
      run,
      lease,
      options,
      "queue",
    );
    await askForConsumers(run, Number(truncated && delivered + failed + dead_lettered + events_delivered > 0));
  });
}

/** Sends those of these rows that are due. It never rejects, so it can be handed to `waitUntil` as it is. */
export async function sendNow(
  rows: { id: string; next_fire_at: number | null }[],
  env: Env,
  options: DeliveryOptions,
): Promise<void> {
  const due = rows.flatMap(({ id, next_fire_at }) =>
    next_fire_at !== null && next_fire_at <= Date.now() + CLOCK_SKEW_MS ? { id, next_fire_at } : [],
  );
  if (due.length === 0 || !schedulerEnabled(env)) return;
  await reportFailure("request", env, options, async () => {
    await sleep(Math.max(0, ...due.map(({ next_fire_at }) => next_fire_at - Date.now())));
    const ids = due.map(({ id }) => id);
    const run = startRun(await withSecrets(env), options, Date.now(), AFTER_RESPONSE);
    run.budget.reserve(CALLS_BEFORE_RESPONSE);
    const lease = new Lease(run, `drain:${run.id}`);
    await run.db.run(lease.acquire());
    await drainOnce(run, lease, options, "request", { only: ids, sendLimit: ids.length + SENDS_OF_OTHERS });
  }).catch(() => undefined);
}

/** The same for rows that the caller knows only by their ids. */
export async function sendNowById(ids: readonly string[], env: Env, options: DeliveryOptions): Promise<void> {
  await reportFailure("request", env, options, async () => {
    if (!schedulerEnabled(env)) return;
    const spellings = [ids].flat().flatMap((id) => spellingsOf(String(id)));
    const rows = await openDatabase(env, options).run(readFireTimes(spellings));
    await sendNow(rows, env, options);
  }).catch(() => undefined);
}

/** The run must hold the lease, which this releases. */
export async function drainOnce(
  run: Run,
  lease: Lease,
  options: DeliveryOptions,
  source: DrainSource,
  scope: Scope = {},
): Promise<Tally> {
  const tally = new Tally();
  try {
    await deliver(run, lease, options, scope, tally);
    if (tally.delivered > 0) await takeEarlyReports(run, options);
  } finally {
    await run.errors.allTold();
    await run.db.run(
      together(addActivity(startOfMinute(run.clock.startedAt), tally, lease, run.clock.now()), lease.release()),
    );
  }
  run.log.write("drain.completed", { source, ...tally.summarize(run) });
  return tally;
}

export async function reportFailure(
  source: DrainSource,
  env: Env,
  options: ErrorOptions,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    new Log().write("drain.failed", { source, reason: describeError(error) });
    await new Errors(options, env).tell(error, "tick");
    throw error;
  }
}
