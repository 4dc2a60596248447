import { describe, expect, test } from "vitest";
import { email, hook, SECOND, slack, T0 } from "../support/world.ts";
import { play } from "./simulation/play.ts";

const row = (channels, more) => ({ channels, start: T0, on_partial: "retry", expires_after_ms: null, ...more });
const everywhere = (name) => [slack(`C${name}`), email(`${name}@example.com`), hook(name)];

const SCENARIOS = {
  "three rows on three channels": { rows: ["1", "2", "3"].map((name) => row(everywhere(name))) },
  "two rows whose outcomes are told": {
    rows: [row([email("1@example.com"), hook()]), row([hook("2")])],
    tellsOutcomes: true,
  },
  "a series that leaves a leftover": {
    rows: [row([slack("C1"), email("1@example.com")], { everyMinutes: 2, occurrences: 1 })],
    fates: ["accepted, then 500"],
  },
};

const MISHAPS = [
  ["killed before", "before", { kind: "kill" }],
  ["killed after", "after", { kind: "kill" }],
  ["cut off from the answer to", "after", { kind: "disconnect" }],
  ["frozen past its lease after", "after", { kind: "freeze", ms: 150 * SECOND }],
];

/** The first tick has the mishap. Two more follow, so that a frozen one wakes to find its work taken over. */
const rounds = (mishaps) => [mishaps, [], []].map((mishaps) => ({ first: { kind: "tick", mishaps } }));

describe.each(Object.entries(SCENARIOS))("%s", (_, scenario) => {
  test.each(MISHAPS)("a tick that is %s any one call loses and repeats nothing", async (_, when, what) => {
    const struck = new Set();
    for (let call = 0; ; call++) {
      const { violations, invocations, world, events } = await play({
        ...scenario,
        rounds: rounds([{ call, when, what }]),
      });
      const { slack, resend, receiver } = world;
      const destinations = scenario.rows.flatMap(({ channels }) => channels);
      expect(violations, `call ${call}`).toEqual([]);
      expect([...slack.messages, ...resend.emails, ...receiver.events], `call ${call}`).toHaveLength(
        destinations.length,
      );
      expect(await world.rows(), `call ${call}`).toEqual([]);
      expect(new Set(events.map(({ key }) => key)).size, `call ${call}`).toBe(scenario.tellsOutcomes ? 2 : 0);
      // The sweep is over when the tick ends before it gets to the call.
      if (call >= invocations[0].calls.length) break;
      struck.add(invocations[0].calls[call]);
    }
    expect(struck).toEqual(new Set(["d1", "fetch"]));
  });
});
