import { setTimeout as sleep } from "node:timers/promises";
import { nextTickAfter, startOfMinute } from "../../src/schedule/time.ts";
import { CRON, everyMinuteCron, type Section } from "../wrangler-config.ts";
import type { LocalWorker } from "./local-worker.ts";
import { messageOf, printEvent } from "./output.ts";

/** Fires a tick now and on each minute. Like the cron, it does not wait for the one before. */
export async function playCron(worker: LocalWorker, config: Section): Promise<never> {
  for (;;) {
    void fireTick(worker, config);
    const minute = nextTickAfter(Date.now());
    while (Date.now() < minute) await sleep(minute - Date.now(), undefined, { ref: false });
  }
}

/** It never rejects. */
export async function fireTick({ query, tick }: LocalWorker, config: Section): Promise<void> {
  const now = Date.now();
  const minute = String(startOfMinute(now));
  try {
    // A minute has one tick, unless the record of it is gone.
    await query("DELETE FROM duebell_ticks WHERE minute = ?", minute);
    await tick(everyMinuteCron(config) ?? CRON, now);
    const [record] = await query<{ outcome: string | null }>(
      "SELECT outcome FROM duebell_ticks WHERE minute >= ? ORDER BY minute LIMIT 1",
      minute,
    );
    if (!record)
      printEvent("bad", "error", "the Worker ran no tick. Its entry file must have export default duebell.wrap(app)");
    else if (record.outcome === null)
      printEvent("warning", "waiting", "an earlier tick still has the lease; the next takes over within two minutes");
  } catch (error) {
    printEvent("bad", "error", `the tick failed: ${messageOf(error)}`);
  }
}
