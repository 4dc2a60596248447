import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, printEvent } from "./output.ts";
import type { LocalWorker } from "./wrangler.ts";

const MINUTE = 60_000;

/** Goes through the API, because a scheduled tick would be a duplicate if an earlier start ran in the same minute. */
export function tickNow(worker: LocalWorker, apiToken: string): Promise<void> {
  return fire(worker.fetch("/v1/ticks", { method: "POST", headers: { authorization: `Bearer ${apiToken}` } }));
}

/** Plays the Cron Trigger, which wrangler does not fire locally. Like it, this does not wait for the tick before. */
export async function tickEveryMinute(worker: LocalWorker): Promise<never> {
  for (;;) {
    const minute = (Math.floor(Date.now() / MINUTE) + 1) * MINUTE;
    while (Date.now() < minute) await sleep(minute - Date.now());
    // Taken afresh, since a laptop may have slept through many minutes.
    const time = String(Math.floor(Date.now() / MINUTE) * MINUTE);
    void fire(worker.fetch(`/cdn-cgi/handler/scheduled?${new URLSearchParams({ cron: "* * * * *", time })}`));
  }
}

async function fire(request: ReturnType<LocalWorker["fetch"]>): Promise<void> {
  try {
    const response = await request;
    const body = await response.text();
    if (response.status === 409) {
      printEvent("warning", "waiting", "an earlier run still holds the lease; a tick takes over within two minutes");
    } else if (!response.ok) {
      printEvent("bad", "error", `the tick answered ${response.status}: ${body.slice(0, 300)}`);
    }
  } catch (error) {
    printEvent("bad", "error", `the tick could not be fired: ${messageOf(error)}`);
  }
}
