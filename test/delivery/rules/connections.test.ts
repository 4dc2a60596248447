import { expect, test } from "vitest";
import { chooseLane } from "../../../src/sender/connections.ts";
import { Lane } from "../../../src/sender/lane.ts";

const channel = (type) => ({ type, describeLane: () => ({}) });
const CHANNELS = { w: channel("webhook"), e: channel("email") };
const REPLIES = { ok: "answered", old: "answered", new: "none", hung: "timed_out" };

/** A lane is written as its channel, its kind and a number, such as `w.new.1`. Those of the kind `ok` have answered in this run. */
function choose(inFlight, waiting) {
  const lanes = new Map();
  const named = (name) => {
    const [type, kind] = name.split(".");
    const lane = lanes.get(name) ?? new Lane(name, CHANNELS[type]);
    lane.state = { ...lane.state, reply: REPLIES[kind] };
    lane.latencyMs = kind === "ok" ? 100 : undefined;
    return lanes.set(name, lane).get(name);
  };
  const busy = inFlight.split(" ").map(named);
  for (const lane of busy) lane.inFlight += 1;
  return chooseLane(waiting.split(" ").map(named), busy, 0)?.name;
}

const FIVE_NEW = "w.new.1 w.new.2 w.new.3 w.new.4 w.new.5";

test.each([
  ["the channel with the fewest in flight goes first", "w.ok.1", "w.ok.2 e.ok.1", "e.ok.1"],
  ["and then the lane", "w.ok.1", "w.ok.1 w.ok.2", "w.ok.2"],
  ["a lane that answers can have all six", "w.ok.1 w.ok.1 w.ok.1 w.ok.1 w.ok.1", "w.ok.1", "w.ok.1"],
  ["there is no seventh", "w.ok.1 w.ok.1 w.ok.1 w.ok.1 w.ok.1 w.ok.1", "e.ok.1", undefined],
  ["a lane has one until it answers", "w.new.1", "w.new.1", undefined],
  ["lanes that have yet to answer share five", FIVE_NEW, "w.new.6 w.hung.1", undefined],
  ["one that answered in an earlier run can have the sixth", FIVE_NEW, "w.new.6 w.old.1", "w.old.1"],
  ["and so can another channel", FIVE_NEW, "w.new.6 e.new.1", "e.new.1"],
  ["lanes that timed out share two", "w.hung.1 w.hung.2", "w.hung.3", undefined],
])("%s", (_, inFlight, waiting, chosen) => {
  expect(choose(inFlight, waiting)).toBe(chosen);
});
