// Between ticks, with POLL_INTERVAL_MS. By now the tick has given up its lease, so the next one never waits for this. A
// poll is one read, and writes nothing. Only if it finds a row to plan, or a lane to serve, does a drain run, under a
// lease of its own.

import { sleep } from "../runtime/clock.ts";
import { together } from "../runtime/database.ts";
import { Lease } from "../runtime/lease.ts";
import { continueRun, type Run } from "../runtime/run.ts";
import { SECOND, startOfMinute } from "../schedule/time.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { createChannels } from "../sends/channels.ts";
import { anyToPlan } from "../store/due.ts";
import { anyLaneToServe } from "../store/lanes.ts";
import { laterTickStarted } from "../store/ticks.ts";
import { drainOnce, reportFailure } from "./extra-runs.ts";

/** From the tick's scheduled time. It covers a next tick that starts a little late. */
const POLL_FOR_MS = 75 * SECOND;

/** A drain needs this many for one send. */
const LEAST_CALLS = 10;

/**
 * `sendLimit` is what the tick has left of `TICK_LIMIT`. It never rejects: after a failure, rows wait for the next tick.
 */
export async function pollUntilNextTick(tick: Run, sendLimit: number, options: DeliveryOptions): Promise<void> {
  const { clock, budget, settings, scheduledTime } = tick;
  const intervalMs = settings.pollIntervalMs;
  if (intervalMs === undefined) return;
  const deadline = scheduledTime + POLL_FOR_MS;
  const channels = [...createChannels(tick, options).keys()];
  const db = tick.db.spending(budget);

  await reportFailure("poll", tick.env, options, async () => {
    let sendsLeft = sendLimit;
    let polledAt = clock.now();
    while (
      polledAt + intervalMs < deadline &&
      clock.now() < deadline &&
      sendsLeft > 0 &&
      budget.spareCalls >= LEAST_CALLS
    ) {
      await sleep(Math.max(0, polledAt + intervalMs - clock.now()));
      polledAt = clock.now();
      const [isTakenOver, ...work] = await db.run(
        together(
          laterTickStarted(startOfMinute(scheduledTime)),
          anyToPlan(polledAt),
          anyLaneToServe(channels, polledAt + intervalMs),
        ),
      );
      if (isTakenOver) return;
      if (!work.includes(true)) continue;

      const run = continueRun(tick, deadline);
      const lease = new Lease(run, `drain:${run.id}`);
      await run.db.run(lease.acquire());
      sendsLeft -= (await drainOnce(run, lease, options, "poll", { sendLimit: sendsLeft })).sends;
    }
  }).catch(() => undefined);
}
