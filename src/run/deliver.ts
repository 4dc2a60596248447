// Runs the planner and the sender side by side. A tick, a poll, a consumer and `sendNow` all do this, with a different
// budget and scope. The two share only what is in D1.

import { readLimits } from "../notification/limits.ts";
import { eventChannelsOf } from "../outcomes/event.ts";
import { Planner } from "../planner/plan.ts";
import { TimedOut, withTimeout } from "../runtime/clock.ts";
import type { Lease } from "../runtime/lease.ts";
import type { Run } from "../runtime/run.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { Sender } from "../sender/send.ts";
import { createChannels } from "../sends/channels.ts";
import { type Scope, SIZES } from "../sends/scope.ts";
import type { Tally } from "../sends/tally.ts";

/** Delivers until nothing is left to send, or a budget is spent. */
export async function deliver(
  run: Run,
  lease: Lease,
  options: DeliveryOptions,
  given: Scope,
  tally: Tally,
): Promise<void> {
  const { budget, settings } = run;
  const scope = { ...given, only: given.only && [...given.only] };
  const needs = {
    run,
    lease,
    scope,
    tally,
    channels: createChannels(run, options),
    eventChannels: eventChannelsOf(options, run.env),
    limits: readLimits(options.limits),
  };
  const planner = new Planner(needs);
  const sender = new Sender({ ...needs, prepare: options.prepare });
  const planEveryMs = Math.min(SIZES[settings.plan].planEveryMs, settings.pollIntervalMs ?? Infinity);

  let sending = Promise.resolve();
  const send = () => {
    if (sender.isWorking) return void sender.work();
    sending = sender.work().finally(budget.reserve(SIZES[settings.plan].plannerCalls));
    sending.catch(() => undefined);
  };

  try {
    await planner.plan();
    send();
    for (let planned = 0; ; ) {
      if (!planner.hasMore || !planner.canAfford) await endsWithin(sending, planEveryMs);
      if (!sender.isWorking) await sending;
      const hasNews = planner.hasMore || sender.changes > planned;
      if (!sender.isWorking && !(hasNews && planner.canAfford)) {
        tally.truncated ||= planner.hasMore || sender.hasWorkLeft;
        return;
      }
      if (!planner.canAfford) continue;
      // A page that has been read already may be older than the latest sends.
      if (!planner.hasMore) planned = sender.changes;
      if (await planner.plan()) send();
    }
  } finally {
    await sender.stop().catch(() => undefined);
  }
}

async function endsWithin(work: Promise<void>, ms: number): Promise<void> {
  await withTimeout(ms, () => work).catch((error: unknown) => {
    if (!(error instanceof TimedOut)) throw error;
  });
}
