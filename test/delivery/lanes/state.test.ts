import { describe, expect, test } from "vitest";
import { capNeeded } from "../../../src/delivery/lanes/connections.ts";
import { Lane } from "../../../src/delivery/lanes/lane.ts";
import { learn } from "../../../src/delivery/lanes/learn.ts";
import { isHeld, isInDoubt, isProbeDue, NEW_LANE, withNoRows } from "../../../src/delivery/lanes/state.ts";
import { HOUR, MINUTE, T0 } from "../../support/world.ts";

const OUTCOMES = {
  ok: { kind: "delivered" },
  503: { kind: "failed", cause: "lane", code: "http_503" },
  410: { kind: "failed", cause: "permanent", code: "http_410" },
  429: { kind: "deferred", code: "http_429", retryAfterMs: MINUTE },
  401: { kind: "deferred", code: "http_401", message: "no", retryAfterMs: 0, hold: "own" },
};

/** Gives a lane these answers in turn. A request on a failing lane is a probe. */
function after(answers, lane = new Lane("webhook:host", {}), failedAt = [null]) {
  for (const name of answers.split(" ")) {
    const isProbe = lane.path.some(({ isFailing }) => isFailing);
    const states = learn(lane, { outcome: OUTCOMES[name], durationMs: 1, isProbe, destination: "a", failedAt }, T0);
    for (const [index, state] of states.entries()) lane.path[index].state = state;
  }
  return lane.path.map((one) =>
    isHeld(one.state) ? "held" : isInDoubt(one.state) ? "in doubt" : one.isPaused(T0) ? "paused" : "open",
  );
}
const times = (count, name) => Array(count).fill(name).join(" ");

describe("a lane", () => {
  test.each([
    [times(4, 503), "open"],
    [times(5, 503), "in doubt"],
    [times(8, 503), "in doubt"],
    [times(9, 503), "held"],
    [`${times(4, 503)} 410 ${times(4, 503)}`, "open"],
    [`${times(9, 503)} 410`, "held"],
    [`${times(9, 503)} ok`, "open"],
    ["401", "held"],
    [times(2, 429), "open"],
    [times(3, 429), "in doubt"],
    [times(7, 429), "paused"],
  ])("after %s is %s", (answers, state) => {
    expect(after(answers)).toEqual([state]);
  });

  test("that has a pace is paused by one 429", () => {
    expect(after("429", new Lane("email", { spacingMs: 100 }))).toEqual(["paused"]);
  });

  test("is not blamed for rows that failed before it last delivered", () => {
    expect(after(`ok ${times(9, 503)}`, undefined, [T0 - 1])).toEqual(["open"]);
  });

  test.each([
    ["of a tenant", {}, times(9, 503), ["held", "open"]],
    ["of a credential", { credentialOnly: true }, times(9, 503), ["open", "held"]],
    ["of a credential", { credentialOnly: true }, "401", ["held", "open"]],
  ])("%s, within a host's: %j after %s", (_, spec, answers, states) => {
    expect(after(answers, new Lane("inner", spec, undefined, new Lane("webhook:host", {})))).toEqual(states);
  });
});

describe("a hold", () => {
  const hold = (ageMs, more) => ({ ...NEW_LANE, held_since: T0 - ageMs, tried_at: T0, ...more });
  const probesIn = (minutes, state) => {
    let [probes, current] = [0, state];
    for (let now = T0 + MINUTE; now <= T0 + minutes * MINUTE; now += MINUTE) {
      if (isProbeDue("email", current, now)) [probes, current] = [probes + 1, { ...current, tried_at: now }];
    }
    return probes;
  };

  test("is probed each minute at first, and every ten once it is old", () => {
    expect([probesIn(10, hold(0)), probesIn(60, hold(3 * HOUR))]).toEqual([10, 6]);
  });

  test("is probed at once for a row that could expire before the next probe", () => {
    const isDue = (minutes) => isProbeDue("email", hold(3 * HOUR, { probe_by: T0 + minutes * MINUTE }), T0);
    expect([isDue(5), isDue(60)]).toEqual([true, false]);
  });

  test("that no row waits for ends after two minutes: in doubt after an outage, and open after a refusal", () => {
    expect(isHeld(withNoRows(hold(HOUR), T0 + MINUTE))).toBe(true);
    expect(isInDoubt(withNoRows(hold(HOUR), T0 + 2 * MINUTE))).toBe(true);
    expect(withNoRows(hold(HOUR, { refusal: "no" }), T0 + 2 * MINUTE)).toMatchObject({ held_since: null, failures: 0 });
  });
});

test.each([
  [[], 1],
  [[3, 3], 1],
  [[3, 3, 3], 4],
  [[3, 3, 3, 4], 5],
  [[6, 6, 6, 6, 6], 1],
  [[6, 6, 6, 6, 6, 6], 7],
])("with caps of %j in flight, a lane needs one of %i to start", (inFlight, needed) => {
  expect(capNeeded(inFlight)).toBe(needed);
});
