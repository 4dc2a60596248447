import { expect, test } from "vitest";
import { mayStart } from "../../../src/delivery/lanes/may-start.ts";
import { createLanes, NOW } from "../../support/lanes.ts";

const BUDGET = { durationMs: 50_000, remainingMs: 40_000, spareCalls: 900 };
const may = (lane, traffic, now = NOW) =>
  mayStart({ inFlight: [], waiting: [], budget: BUDGET, timeoutMs: 10_000, ...traffic }, now)(lane);

test("near the end of a run, only a lane that is answering starts", () => {
  const { lane } = createLanes();
  const lanes = [lane("webhook:a", { succeeded_at: 1 }), lane("webhook:b", {}, { latencyMs: 100 })];
  expect(lanes.map((one) => may(one, { budget: { ...BUDGET, remainingMs: 4999 } }))).toEqual([false, true]);
});

test("a slow lane leaves the last connection for a paced one that waits, and a quick lane need not", () => {
  const { lane } = createLanes();
  const [slow, quick] = [lane("webhook:a", {}, { latencyMs: 1500 }), lane("webhook:b", {}, { latencyMs: 100 })];
  const inFlight = Array(5).fill(slow);
  const waiting = [lane("slack:C1")];
  expect([may(slow, { inFlight }), may(slow, { inFlight, waiting }), may(quick, { inFlight, waiting })]).toEqual([
    true,
    false,
    true,
  ]);
});

test("a Slack channel has one request at a time, a second apart, and its workspace has a pace too", () => {
  const { lane } = createLanes();
  const [first, other] = [lane("slack:C1", {}, { width: 6 }), lane("slack:C2")];
  lane("slack", {}, { width: 6 });
  for (const one of first.path) one.start(NOW);
  expect([may(other, {}, NOW + 214), may(other, {}, NOW + 215), may(first, {}, NOW + 1500)]).toEqual([
    false,
    true,
    false,
  ]);
  for (const one of first.path) one.end(NOW);
  expect([may(first, {}, NOW + 999), may(first, {}, NOW + 1000)]).toEqual([false, true]);
});

test("a host stops once it has had as many calls as are left, if a paced lane could use those", () => {
  const { lane } = createLanes();
  const host = Object.assign(lane("webhook:a"), { started: 22 });
  const given = (spareCalls, ...others) => may(host, { waiting: [host, ...others], budget: { ...BUDGET, spareCalls } });
  expect([given(23, lane("slack:C1")), given(22, lane("slack:C1")), given(22)]).toEqual([true, false, true]);
});
