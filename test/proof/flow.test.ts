import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { play } from "./flow/play.ts";
import { idleLanes, wrongOrder, wrongSends } from "./flow/properties.ts";
import { traffic } from "./flow/traffic.ts";

// These take longer than the histories with faults, so a long run plays a fifth as many.
const RUNS = Math.ceil(Number(env.SIMULATION_RUNS || 60) / 5);
const SEEDS = Array.from({ length: RUNS }, (_, run) => Number(env.SIMULATION_SEED || 1) + run);

async function check(generated, name) {
  const played = await play(generated);
  const violations = [idleLanes, wrongOrder, wrongSends].flatMap((property) => property(played).slice(0, 3));
  if (violations.length > 0) expect.fail([name, ...violations, JSON.stringify(generated)].join("\n"));
  expect(played.rows.length).toBeGreaterThan(1);
}

test("no history of traffic leaves a row on an idle lane, or sends it out of order", {
  timeout: 120_000 + RUNS * 10_000,
}, async () => {
  for (const seed of SEEDS) await check(fc.sample(traffic, { seed, numRuns: 1, unbiased: true })[0], `Seed ${seed}:`);
});

const mails = (rows, more) => ({ lane: "email", rows, startMs: -1000, gapMs: 0, priority: "normal", ...more });

test.each([
  [
    "login codes",
    [mails(100, { startMs: 500, gapMs: 250, sendsNow: true, priority: "high", extra: "codes" })],
    { POLL_INTERVAL_MS: 1000 },
  ],
  ["low e-mails before normal ones", [mails(300, { priority: "low" }), mails(1000)], { TICK_LIMIT: 400 }],
])("the same holds for %s", async (name, streams, settings) => {
  await check({ streams, settings, d1Ms: 30, providerMs: 300, cronSecond: 0, lateMs: 0 }, name);
});
