import { expect, test } from "vitest";
import { capNeeded, connectionCap } from "../../../src/delivery/lanes/connections.ts";

const unknown = { failing: false, answeredInThisRun: false, deliveredBefore: false, latencyMs: 0 };

test.each([
  [{ failing: true, answeredInThisRun: true }, 3],
  [{}, 4],
  [{ deliveredBefore: true, latencyMs: 2000 }, 4],
  [{ deliveredBefore: true }, 5],
  [{ answeredInThisRun: true, latencyMs: 2000 }, 5],
  [{ answeredInThisRun: true, latencyMs: 1999 }, 6],
])("a lane that is %j has a cap of %i", (evidence, cap) => {
  expect(connectionCap({ ...unknown, ...evidence })).toBe(cap);
});

test.each([
  [[3, 3], 1],
  [[3, 3, 3], 4],
  [[3, 3, 3, 4], 5],
  [[4, 4, 4, 4, 5], 6],
  [[6, 6, 6, 6, 6], 1],
  [[3, 3, 3, 6, 6], 4],
  [[6, 6, 6, 6, 6, 6], 7],
])("with caps of %j in flight, a lane needs %i", (inFlight, needed) => {
  expect(capNeeded(inFlight)).toBe(needed);
});
