// The benchmark's first line, for two PostgreSQL queues: the same receiver, the same loops, the same number of jobs.

import { parseArgs } from "node:util";
import { writeBlock } from "../document.ts";
import { type Figure, stated, toMarkdown } from "../figure.ts";
import { waitUntil } from "../harness/deadline.ts";
import { requireOnceEach, startReceiver } from "../harness/receiver.ts";
import { bareLoops, post } from "../worker/bare-loops.ts";
import { startPostgres } from "./postgres.ts";
import { graphileWorker, pgBoss } from "./queues.ts";

const JOBS = 1200;
const LATENCY_MS = 100;
const PATIENCE_MS = 120_000;

/** Milliseconds from calling `start` until the receiver has accepted every request. */
async function time(start: (url: string) => Promise<(() => Promise<void>) | undefined>): Promise<number> {
  const receiver = await startReceiver(LATENCY_MS);
  const startedAt = performance.now();
  const stop = await start(receiver.url);
  await waitUntil(PATIENCE_MS, "the jobs", () => receiver.accepted.length >= JOBS);
  await stop?.();
  receiver.close();
  requireOnceEach(receiver.accepted, JOBS);
  return receiver.lastAcceptedAt - startedAt;
}

/** Node loads and compiles `fetch` on first use, which would otherwise count against the loops alone. */
async function warmUp(): Promise<void> {
  const receiver = await startReceiver(0);
  await bareLoops(receiver.url, JOBS);
  receiver.close();
}

const { write } = parseArgs({ options: { write: { type: "boolean" } } }).values;
const database = await startPostgres();
const ids = Array.from({ length: JOBS }, (_, index) => `job-${index}`);
await warmUp();
const bareMs = await time((url) => bareLoops(url, JOBS).then(() => undefined));

const figures: Figure[] = [];
for (const [name, enqueue] of Object.entries({ "pg-boss": pgBoss, "graphile-worker": graphileWorker })) {
  const startWorkers = await enqueue(database, ids);
  const ms = await time((url) => startWorkers((id) => post(url, id)));
  figures.push(stated(`${name} against the loops`, (100 * bareMs) / ms, { unit: "%", decimals: 1 }));
}
console.log(toMarkdown(figures));
if (write) await writeBlock("peers", toMarkdown(figures));
