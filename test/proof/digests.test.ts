import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SECOND } from "../support/world.ts";
import { playDigests } from "./simulation/digests.ts";
import { fate, list, round, weighted } from "./simulation/history.ts";

const RUNS = Number(env.SIMULATION_RUNS || 25);
const FIRST_SEED = Number(env.SIMULATION_SEED || 1);

const owner = (act) => ({ kind: "owner", action: { act, row: 1 } });

test.each([
  ["is killed before", "before", { kind: "kill" }],
  ["is killed after", "after", { kind: "kill" }],
  ["is cut off from the answer to", "after", { kind: "disconnect" }],
  ["is frozen past its lease after", "after", { kind: "freeze", ms: 150 * SECOND }],
  ["has an item arrive after", "after", owner("arrive")],
  ["has an item cancelled after", "after", owner("cancel")],
  ["has a user erased after", "after", owner("erase")],
])("each item is in exactly one digest if a tick %s any one call", async (_, when, what) => {
  for (let call = 0; ; call++) {
    const rounds = [[{ call, when, what }], [], []].map((mishaps) => ({ first: { kind: "tick", mishaps } }));
    const { violations, invocations } = await playDigests({ arrivals: [0, 5, 5], rounds });
    expect(violations, `call ${call}`).toEqual([]);
    if (call >= invocations[0].calls.length) return expect(call).toBeGreaterThan(8);
  }
});

const action = fc.record({
  act: weighted([4, "arrive"], [2, "cancel"], [2, "erase"], [1, "replay"]),
  row: fc.nat(5),
  minutes: fc.nat(2),
});

const history = fc.record({
  settings: weighted([6, {}], [1, { PLAN: "free" }], [1, { TICK_LIMIT: 2 }], [1, { BACKOFF: "1m" }]),
  arrivals: list(fc.nat(2), 2, 8),
  rounds: list(round(action), 1, 4),
  // No search can find a Slack post that lands after it, which is a listed exception for any row.
  fates: list(
    fate.filter((one) => one !== "accepted after the timeout"),
    0,
    8,
  ),
});

test("no history of digests loses an item, repeats one, or keeps the text of one that was called off", {
  timeout: 60_000 + RUNS * 3000,
}, async ({ task }) => {
  const reached = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
    const [generated] = fc.sample(history, { seed, numRuns: 1, unbiased: true });
    const outcome = await playDigests(generated);
    expect(outcome.violations, `seed ${seed}: ${outcome.violations}: ${JSON.stringify(generated)}`).toEqual([]);
    for (const state of outcome.reached) reached[state] = (reached[state] ?? 0) + 1;
  }
  task.meta.reached = reached;
  const essential = ["kill", "digest of several", "arrive mid-flight", "cancel mid-flight", "erase mid-flight"];
  if (!env.SIMULATION_RUNS) expect(Object.keys(reached)).toEqual(expect.arrayContaining(essential));
});
