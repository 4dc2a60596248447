// Between ticks, with POLL_INTERVAL_MS. By now the tick has given up its lease, so the next one never waits for this. A
// poll is one read, and writes nothing. Only if it finds a row due, or a line that no run is working, does a drain run, under a lease of its own.

import { MS_PER_LINE } from "../delivery/lines/lines.ts";
import type { DeliveryOptions } from "../delivery/send/sender.ts";
import { sleep } from "../runtime/clock.ts";
import { constant, together } from "../runtime/database.ts";
import { Lease } from "../runtime/lease.ts";
import { continueRun, type Run } from "../runtime/run.ts";
import { SECOND, startOfMinute } from "../schedule/time.ts";
import { anyDue } from "../store/due.ts";
import { anyLineOpen } from "../store/queue/lines.ts";
import { laterTickStarted } from "../store/ticks.ts";
import { drainOnce, reportFailure } from "./extra-runs.ts";

/** From the tick's scheduled time. It covers a next tick that starts a little late. */
const POLL_FOR_MS = 75 * SECOND;

/** A drain needs this many for one send. */
const LEAST_CALLS = 10;

/**
 * `rowLimit` is what the tick has left of `TICK_LIMIT`. It never rejects: after a failure, rows wait for the next tick.
 */
export async function pollUntilNextTick(tick: Run, rowLimit: number, options: DeliveryOptions): Promise<void> {
  const { clock, budget, settings, scheduledTime } = tick;
  const intervalMs = settings.pollIntervalMs;
  if (intervalMs === undefined) return;
  const deadline = scheduledTime + POLL_FOR_MS;
  const db = tick.db.spending(budget);

  await reportFailure("poll", tick.env, options, async () => {
    let rowsLeft = rowLimit;
    let searchAt = 0;
    let polledAt = clock.now();
    while (
      polledAt + intervalMs < deadline &&
      clock.now() < deadline &&
      rowsLeft > 0 &&
      budget.spareCalls >= LEAST_CALLS
    ) {
      await sleep(Math.max(0, polledAt + intervalMs - clock.now()));
      polledAt = clock.now();
      const [isTakenOver, isDue, inLine] = await db.run(
        together(
          laterTickStarted(startOfMinute(scheduledTime)),
          anyDue(polledAt),
          polledAt >= searchAt ? anyLineOpen(polledAt + intervalMs) : constant(undefined),
        ),
      );
      if (isTakenOver) return;
      if (inLine) searchAt = polledAt + inLine.lines * MS_PER_LINE;
      if (!isDue && !inLine?.isOpen) continue;

      const run = continueRun(tick, deadline);
      const lease = new Lease(run, `drain:${run.id}`);
      await run.db.run(lease.acquire());
      rowsLeft -= (await drainOnce(run, lease, options, "poll", { rowLimit: rowsLeft })).claimed;
    }
  }).catch(() => undefined);
}
