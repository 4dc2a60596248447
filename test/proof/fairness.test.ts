import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { load } from "./fairness/load.ts";
import { play } from "./fairness/play.ts";

const RUNS = Number(env.SIMULATION_RUNS || 12);
const FIRST_SEED = Number(env.SIMULATION_SEED || 1);
const SEEDS = Array.from({ length: RUNS }, (_, run) => FIRST_SEED + run);

test.each(SEEDS)("under load %i, every row that can be delivered goes within its bound", async (seed) => {
  const [generated] = fc.sample(load, { seed, numRuns: 1, unbiased: true });
  const { violations } = await play(generated);
  expect(violations, `${violations} ${JSON.stringify(generated)}`).toEqual([]);
});

test.each([
  [
    "an e-mail behind a slow host's backlog",
    [
      { kind: "host", latencyMs: 1500, rows: 5000, minute: 0 },
      { kind: "email", rows: 1, minute: 0 },
    ],
    271,
  ],
  [
    "good rows behind a rejected one, after an outage",
    [{ kind: "host", latencyMs: 20, rows: 20, minute: 0, rejected: { rows: 1, place: "first" }, outage: 3 }],
    20,
  ],
])("the bound holds for %s", async (_, bursts, checked) => {
  expect(await play({ bursts, consumers: 0, killedTick: null })).toEqual({ violations: [], checked });
});
