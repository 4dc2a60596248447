import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { nextTickAfter, startOfMinute } from "../../src/schedule/time.ts";
import { CRON, everyMinuteCron, type WranglerConfig } from "../init/additions.ts";
import type { Query } from "./database.ts";
import { messageOf, printEvent } from "./output.ts";
import type { LocalWorker } from "./wrangler.ts";

const CURE = "Its scheduled handler must call duebell's: npx duebell init prints the lines";
const ASSETS_CURE = "If it does, this wrangler cannot fire a cron beside your static assets: upgrade it";

/**
 * Fires a tick now, on each minute, and whenever Enter is pressed. Like the cron, it does not wait for the one before.
 */
export async function playCron(worker: LocalWorker, query: Query, config: WranglerConfig): Promise<never> {
  const fire = () =>
    tick(worker, query, config).catch((error) =>
      printEvent("bad", "error", `the tick could not be fired: ${messageOf(error)}`),
    );
  if (process.stdin.isTTY) createInterface({ input: process.stdin, terminal: false }).on("line", fire);
  for (;;) {
    void fire();
    const minute = nextTickAfter(Date.now());
    while (Date.now() < minute) await sleep(minute - Date.now());
  }
}

async function tick(worker: LocalWorker, query: Query, config: WranglerConfig): Promise<void> {
  const now = Date.now();
  const minute = String(startOfMinute(now));
  const params = new URLSearchParams({ cron: everyMinuteCron(config) ?? CRON, time: String(now) });
  async function fireAt(path: string) {
    const response = await worker.fetch(`${path}?${params}`);
    const failure = response.ok ? undefined : `${response.status}: ${(await response.text()).slice(0, 300)}`;
    const [record] = await query<{ outcome: string | null }>(
      "SELECT outcome FROM duebell_ticks WHERE minute >= ? ORDER BY minute LIMIT 1",
      minute,
    );
    return { failure, record };
  }

  // A minute has one tick, unless the record of it is gone.
  await query("DELETE FROM duebell_ticks WHERE minute = ?", minute);
  const first = await fireAt("/cdn-cgi/handler/scheduled");
  // In wrangler 4.86, that route fails for any Worker that has static assets. Its older route works for most.
  const isBlocked = config.assets !== undefined && first.failure !== undefined && !first.record;
  const { failure, record } = isBlocked ? await fireAt("/__scheduled") : first;

  if (!record) {
    const problem = `the Worker ran no tick${failure ? ` (${failure})` : ""}`;
    printEvent("bad", "error", [problem, CURE, ...(isBlocked ? [ASSETS_CURE] : [])].join(". "));
  } else if (failure) {
    printEvent("bad", "error", `the tick answered ${failure}`);
  } else if (record.outcome === null) {
    printEvent("warning", "waiting", "an earlier tick still has the lease; the next takes over within two minutes");
  }
}
