// One tick. It first inserts a row for its minute, so that a duplicate of the same cron run does nothing, and takes
// the lease, so that it does not overlap the tick before. It then raises alerts, starts the jobs that are due, and
// delivers until its time or calls are spent. Last it records its outcome and gives the lease up. The other files here
// start deliveries outside a tick: for a queue message, for a request, and between minutes.

import { takeEarlyReports } from "../email/reports.ts";
import type { JobOptions } from "../jobs/runner/run-job.ts";
import { TickJobs } from "../jobs/runner/tick-jobs.ts";
import { raiseAlerts } from "../monitoring/alerts/raise-alerts.ts";
import { constant, together, write } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { Errors } from "../runtime/errors.ts";
import { Lease } from "../runtime/lease.ts";
import type { Holder } from "../runtime/lease-statements.ts";
import { describeError, type Events, Log } from "../runtime/log.ts";
import { type Run, startRun } from "../runtime/run.ts";
import { schedulerEnabled } from "../runtime/settings.ts";
import { startOfMinute, toIso } from "../schedule/time.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { Tally } from "../sends/tally.ts";
import { discardExpiredDeadLetters } from "../store/discard.ts";
import { oldestDue } from "../store/due.ts";
import { endIdleHolds, probeEveryHold } from "../store/lanes.ts";
import { addActivity } from "../store/monitoring/activity.ts";
import { lateSince, summarizeWaiting, type WaitingSummary, waitingCount } from "../store/monitoring/waiting.ts";
import { deleteAbandonedSends } from "../store/sends.ts";
import { claimTick, finishTick, ownsTick, previousTickDied, type TickEnding } from "../store/ticks.ts";
import { askForConsumers, askForHelpWithBacklog, readBacklog } from "./consumers.ts";
import { deliver } from "./deliver.ts";
import { startHeartbeat } from "./heartbeat.ts";
import { pollUntilNextTick } from "./poll.ts";

export type TickOptions = DeliveryOptions & JobOptions;

export interface Trigger {
  scheduledTime: number;
  /** Null for a tick that was started by hand, which neither claims its minute nor counts as a heartbeat. */
  cron: string | null;
}

export type TickResult =
  | { status: "completed"; summary: Events["tick.completed"] }
  | { status: "skipped"; reason: Events["tick.skipped"]["reason"]; detail: string; holder?: Holder };

/** One tick, logged. It rethrows what it fails with, so that Cloudflare shows the invocation as failed. */
export async function tick(trigger: Trigger, env: Env, options: TickOptions): Promise<TickResult> {
  const log = new Log();
  const name = { tick: toIso(startOfMinute(trigger.scheduledTime)), cron: trigger.cron };
  let polling: Promise<void> | undefined;
  const onDelivered = (run: Run, { sends }: Tally) => {
    if (trigger.cron !== null) polling = pollUntilNextTick(run, run.settings.tickLimit - sends, options);
  };
  try {
    const result = schedulerEnabled(env)
      ? await claimAndWork(startRun(env, options, trigger.scheduledTime), name, options, onDelivered)
      : skipped("disabled", "SCHEDULER_ENABLED is not true in this environment");
    if (result.status === "completed") log.write("tick.completed", result.summary);
    else log.write("tick.skipped", { ...name, reason: result.reason, detail: result.detail });
    return result;
  } catch (error) {
    log.write("tick.failed", { ...name, reason: describeError(error) });
    await new Errors(options, env).tell(error, "tick");
    throw error;
  } finally {
    await polling;
  }
}

/** `onDelivered` is called once the lease is free, while jobs may still be running. */
async function claimAndWork(
  run: Run,
  name: { tick: string; cron: string | null },
  options: TickOptions,
  onDelivered: (run: Run, tally: Tally) => void,
): Promise<TickResult> {
  const { db, clock, log } = run;
  const { cron } = name;
  const id = { minute: startOfMinute(run.scheduledTime), runId: run.id };
  const lease = new Lease(run, "tick");
  const jobs = new TickJobs(run, options);

  const [first, holder, oldestDueAt, backlog, afterCrash, storedJobs, released] = await db.run(
    together(
      cron === null ? constant(true) : claimTick(id, cron, clock.now()),
      lease.acquire(cron === null ? undefined : ownsTick(id)),
      oldestDue(clock.now()),
      readBacklog(run),
      options.channels?.length ? previousTickDied(id) : constant(false),
      jobs.read(),
      endIdleHolds(lease, clock.now()),
      cron === null ? probeEveryHold(lease, clock.now()) : write(),
      deleteAbandonedSends(),
    ),
  );
  if (!first) return skipped("duplicate", "another run has claimed this minute");
  if (holder?.run_id !== run.id) return { ...skipped("overlap", "an earlier tick still has the lease"), holder };

  for (const [name, reason] of run.settings.problems) log.write("setting.invalid", { name, reason });
  for (const hold of released) log.write("destination.released", hold);
  const endHeartbeat = cron === null ? undefined : startHeartbeat(run);
  const tally = new Tally();
  const finish = async (ending: TickEnding) => {
    const finishing = finishTick(id, lease, ending, waitingCount(id, tally.planned > 0), lateSince(), clock.now());
    const [, waiting] = await db.run(
      together(
        finishing,
        summarizeWaiting(id),
        addActivity(id.minute, tally, lease, clock.now()),
        discardExpiredDeadLetters(clock.startedAt),
        lease.release(),
      ),
    );
    return waiting;
  };
  let waiting: WaitingSummary;

  await raiseAlerts(run, lease, options.jobs ?? [], options).catch((error) => {
    log.write("alerts.failed", { reason: describeError(error) });
    void run.errors.tell(error, "tick");
  });
  const jobsEnded = jobs.runDue(storedJobs);
  try {
    await askForHelpWithBacklog(run, backlog, options);
    await takeEarlyReports(run, options);
    await deliver(run, lease, options, { afterCrash }, tally);
    if (tally.delivered > 0) await takeEarlyReports(run, options);
    if (!lease.lasts(0)) throw new Error("the lease was lost to a later tick");
    waiting = await finish({ outcome: "completed", truncated: tally.truncated });
    onDelivered(run, tally);
    await Promise.all([askForConsumers(run, Number(tally.truncated)), endHeartbeat?.("success")]);
  } catch (error) {
    await finish({ outcome: "failed", error: describeError(error) }).catch(() => undefined);
    await endHeartbeat?.("fail");
    throw error;
  } finally {
    // The tick's lease is free by now, so a slow job does not keep the next tick from delivering.
    jobs.takeOverBudget();
    await jobsEnded;
    await run.errors.allTold();
  }

  const oldest_due_ms = Math.max(0, Math.floor(clock.startedAt - (oldestDueAt ?? Infinity)));
  const oldest_waiting_ms = Math.max(0, clock.now() - (waiting.oldestSince ?? Infinity));
  const summary = { ...name, ...tally.summarize(run), oldest_due_ms, waiting: waiting.rows, oldest_waiting_ms };
  return { status: "completed", summary };
}

function skipped(reason: Events["tick.skipped"]["reason"], detail: string) {
  return { status: "skipped", reason, detail } as const;
}
