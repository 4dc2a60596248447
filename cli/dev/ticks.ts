import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { nextTickAfter, startOfMinute } from "../../src/schedule/time.ts";
import { CRON } from "../init/additions.ts";
import type { Query } from "./database.ts";
import { messageOf, printEvent } from "./output.ts";
import type { LocalWorker } from "./wrangler.ts";

const NO_TICK = "the Worker ran no tick. Its scheduled handler must call duebell's: npx duebell init prints the lines";

/** Fires a tick now, on each minute, and whenever Enter is pressed. Like the cron, it does not wait for the one before. */
export async function playCron(worker: LocalWorker, query: Query): Promise<never> {
  if (process.stdin.isTTY)
    createInterface({ input: process.stdin, terminal: false }).on("line", () => tick(worker, query));
  for (;;) {
    void tick(worker, query);
    const minute = nextTickAfter(Date.now());
    while (Date.now() < minute) await sleep(minute - Date.now());
  }
}

async function tick(worker: LocalWorker, query: Query): Promise<void> {
  const now = Date.now();
  const minute = String(startOfMinute(now));
  try {
    // A minute has one tick, unless the record of it is gone.
    await query("DELETE FROM duebell_ticks WHERE minute = ?", minute);
    const response = await worker.fetch(
      `/cdn-cgi/handler/scheduled?${new URLSearchParams({ cron: CRON, time: String(now) })}`,
    );
    const body = await response.text();
    const [record] = await query<{ outcome: string | null }>(
      "SELECT outcome FROM duebell_ticks WHERE minute = ?",
      minute,
    );
    if (!record)
      printEvent(
        "bad",
        "error",
        response.ok
          ? NO_TICK
          : `the scheduled handler failed (${body.slice(0, 300)}), or there is none: npx duebell init prints the lines`,
      );
    else if (!response.ok) printEvent("bad", "error", `the tick answered ${response.status}: ${body.slice(0, 300)}`);
    else if (record.outcome === null)
      printEvent("warning", "waiting", "an earlier tick still has the lease; the next takes over within two minutes");
  } catch (error) {
    printEvent("bad", "error", `the tick could not be fired: ${messageOf(error)}`);
  }
}
