// npm run test:long -- <histories> [seed]: the simulation at length, with a process on each core.

import { randomInt } from "node:crypto";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { runVitest } from "./vitest.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
/** Small enough to show progress, large enough that starting workerd is a small part of it. */
const MAX_SHARD = 250;

const given = process.argv.slice(2);
const [histories = 10_000, firstSeed = randomInt(1, 1e9)] = given.map(Number);
if (
  given.length > 2 ||
  ![histories, firstSeed].every((value) => Number.isInteger(value) && value > 0 && value <= 1e9)
) {
  console.error("Usage: npm run test:long -- <histories> [seed], both whole numbers from 1 to 1000000000");
  process.exit(2);
}

const cores = availableParallelism();
const shardSize = Math.min(MAX_SHARD, Math.ceil(histories / cores));
const startedAt = Date.now();
const reached = new Map<string, number>();
const failures: string[] = [];
let started = 0;
let passed = 0;

async function playShards(): Promise<void> {
  while (started < histories) {
    const runs = Math.min(shardSize, histories - started);
    const env = { SIMULATION_RUNS: String(runs), SIMULATION_SEED: String(firstSeed + started) };
    started += runs;
    const results = await runVitest(
      ROOT,
      ["test/proof/simulation", "test/proof/digests", "test/proof/flow", "-t", "no history"],
      env,
    );
    if (results.every(({ status }) => status !== "failed")) passed += runs;
    for (const { failureMessages, meta } of results) {
      failures.push(...failureMessages.map((message) => message.replace(/\n\s+at .*/g, "")));
      for (const [state, count] of Object.entries(meta.reached ?? {})) {
        reached.set(state, (reached.get(state) ?? 0) + count);
      }
    }
    console.log(`${passed} of ${histories} passed, ${Math.round((Date.now() - startedAt) / 1000)} s`);
  }
}

console.log(`Playing seeds ${firstSeed} to ${firstSeed + histories - 1} on ${cores} cores`);
await Promise.all(Array.from({ length: cores }, playShards));

if (failures.length > 0) {
  console.error(`\n${failures.join("\n\n")}`);
  process.exit(1);
}
console.log("\nHistories that reached each state:");
for (const [state, count] of [...reached].sort()) console.log(`${String(count).padStart(7)}  ${state}`);
