import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SECOND } from "../support/world.ts";
import { fate, list, round, weighted } from "./simulation/history.ts";
import { playLimits } from "./simulation/limits.ts";

const RUNS = Number(env.SIMULATION_RUNS || 20);
const FIRST_SEED = Number(env.SIMULATION_SEED || 1);

test.each([
  ["is killed after", { kind: "kill" }],
  ["is cut off from the answer to", { kind: "disconnect" }],
  ["is frozen after", { kind: "freeze", ms: 5 * SECOND }],
])("a limit holds if a tick %s any one call, and another run has rows of its own", async (_, what) => {
  for (let call = 0; call < 12; call++) {
    const arriving = { call: 0, when: "before", what: { kind: "owner", action: { act: "arrive" } } };
    const others = [{ kind: "sendNow", afterMs: 100, mishaps: [arriving, arriving] }];
    const rounds = [{ first: { kind: "tick", mishaps: [{ call, when: "after", what }] }, others }];
    expect((await playLimits({ arrivals: 5, rounds })).violations, `call ${call}`).toEqual([]);
  }
});

const action = fc.record({ act: weighted([5, "arrive"], [1, "cancel"], [1, "replay"]), row: fc.nat(7) });
const history = fc.record({
  settings: weighted([6, {}], [1, { PLAN: "free" }], [1, { TICK_LIMIT: 2 }], [1, { BACKOFF: "1m" }]),
  arrivals: fc.integer({ min: 2, max: 9 }),
  rounds: list(round(action), 1, 4),
  fates: list(fate, 0, 8),
});

test("no history lets more through than a limit allows, or keeps a place for nothing", {
  timeout: 60_000 + RUNS * 3000,
}, async () => {
  const reached = new Set();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
    const [generated] = fc.sample(history, { seed, numRuns: 1, unbiased: true });
    const outcome = await playLimits(generated);
    expect(outcome.violations, `seed ${seed}: ${outcome.violations}: ${JSON.stringify(generated)}`).toEqual([]);
    for (const state of outcome.reached) reached.add(state);
  }
  expect([...reached]).toEqual(expect.arrayContaining(["kill", "overlapping runs"]));
});
