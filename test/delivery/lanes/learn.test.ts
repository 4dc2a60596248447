import { expect, test } from "vitest";
import { delivered, failed, held, throttled } from "../../../src/channels/outcome.ts";
import { learn } from "../../../src/delivery/lanes/learn.ts";
import { createLanes, NOW } from "../../support/lanes.ts";

const DOWN = failed("lane", "http_503");

/** The states of a lane and its provider's after an answer, given their states before. */
function after(name, outcome, { own, provider, probe } = {}) {
  const { lane } = createLanes();
  lane(lane(name, own).provider.name, provider);
  const answer = { outcome, durationMs: 1, probe, failedAt: [null], destination: "d" };
  return learn(lane(name), answer, NOW).map(({ state }) => state);
}

test("an outage counts against a host, and never against a secret", () => {
  expect(after("webhook:h#S", DOWN)).toMatchObject([{ failures: 0 }, { failures: 1 }]);
});

test("failures that one Slack channel explains stop counting against its workspace", () => {
  expect(after("slack:C1", DOWN, { own: { failures: 4 }, provider: { failures: 4 } })).toMatchObject([
    { failures: 5 },
    { failures: 0 },
  ]);
  expect(after("slack:C1", DOWN, { provider: { failures: 4 } })).toMatchObject([{ failures: 1 }, { failures: 5 }]);
});

test.each([
  ["own", [NOW, null]],
  ["provider", [null, NOW]],
])("a refusal holds the %s lane alone", (hold, expected) => {
  expect(after("email:a.com", held("no", "no", hold)).map(({ held_since }) => held_since)).toEqual(expected);
});

test.each([
  ["slack:C1", [NOW + 9000, 0]],
  ["email:a.com", [0, NOW + 9000]],
])("a 429 on %s pauses the narrowest paced lane", (name, expected) => {
  expect(after(name, throttled(9000)).map(({ not_before }) => not_before)).toEqual(expected);
});

test("a failed probe is counted on the lane that fails, and says nothing of one that works", () => {
  const states = after("slack:C1", DOWN, { own: { held_since: 1 }, probe: { of: "failure", inTurn: false } });
  expect(states).toMatchObject([
    { probes: 1, probed: "" },
    { probes: 0, failures: 0 },
  ]);
});

test("only a probe that was chosen in turn moves the turn on", () => {
  expect(
    after("webhook:h#S", DOWN, { provider: { held_since: 1 }, probe: { of: "failure", inTurn: true } })[1],
  ).toMatchObject({
    probed: "d",
  });
});

test("a delivery releases both lanes", () => {
  const both = { own: { held_since: 1 }, provider: { held_since: 1 }, probe: { of: "failure", inTurn: false } };
  expect(after("slack:C1", delivered(), both)).toMatchObject([{ held_since: null }, { held_since: null }]);
});

test("once a probe has shown a lane in doubt to work, twice as many failures are put down to the rows each time", () => {
  const { lane } = createLanes();
  const host = lane("webhook:h");
  const teach = (outcome) => Object.assign(host, learn(host, { outcome, durationMs: 1, failedAt: [NOW + 1] }, NOW)[0]);
  const failuresUntilDoubt = () => {
    let failures = 0;
    for (; host.isOpen(NOW); failures++) teach(DOWN);
    teach(delivered());
    return failures;
  };
  expect([failuresUntilDoubt(), failuresUntilDoubt(), failuresUntilDoubt()]).toEqual([5, 25, 45]);
});
