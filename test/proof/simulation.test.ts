import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { history } from "./simulation/history.ts";
import { play } from "./simulation/play.ts";

const RUNS = Number(env.SIMULATION_RUNS || 60);
const FIRST_SEED = Number(env.SIMULATION_SEED || 1);
const MAX_SHRINKS = 100;

/** A run of any length that misses one of these has a generator that no longer tests what it should. */
const ESSENTIAL = [
  "kill",
  "zombie",
  "disconnect",
  "overlapping runs",
  "sendNow",
  "poll",
  "tick skipped: duplicate",
  "Slack history searched",
  "e-mail repeat collapsed",
  "e-mail batch repeated",
  "e-mail key taken",
  "webhook repeated under its id",
  "destination.released",
  "leftover",
  "outcome told",
  "row in line",
  "cancel mid-flight",
  "replace mid-flight",
];

/** Each history has a seed of its own, so that one that fails can be played again alone. */
async function check(seed, reached) {
  let plays = 0;
  const property = fc.asyncProperty(history, async (generated) => {
    if (plays++ > MAX_SHRINKS) return;
    const outcome = await play({ ...generated, tellsOutcomes: seed % 2 === 0 });
    if (outcome.violations.length > 0) throw new Error(outcome.violations.join("\n"));
    for (const state of outcome.reached) reached[state] = (reached[state] ?? 0) + 1;
  });
  const { failed, errorInstance, counterexample } = await fc.check(property, { seed, numRuns: 1, unbiased: true });
  if (!failed) return;
  const again = `Seed ${seed} fails. To play it again: npm run test:long -- 1 ${seed}`;
  expect.fail([again, errorInstance.message, JSON.stringify(counterexample[0])].join("\n"));
}

test("no history loses a notification, repeats one, or keeps the queue from draining", {
  timeout: 120_000 + RUNS * 3000,
}, async ({ task }) => {
  const reached = {};
  for (let run = 0; run < RUNS; run++) await check(FIRST_SEED + run, reached);
  task.meta.reached = reached;
  if (!env.SIMULATION_RUNS) expect(Object.keys(reached)).toEqual(expect.arrayContaining(ESSENTIAL));
});
