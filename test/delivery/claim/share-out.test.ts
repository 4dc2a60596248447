import { expect, test } from "vitest";
import { shareOut } from "../../../src/delivery/claim/share-out.ts";
import { Workload } from "../../../src/delivery/lanes/workload.ts";
import { createLanes, NOW } from "../../support/lanes.ts";

const source = (lanes, more) => ({
  lanes: [lanes].flat(),
  front: { rank: 1, at: NOW },
  rows: Infinity,
  lastClaim: 0,
  aheadMs: 2000,
  needs: "any",
  ...more,
});

function share(sources, { queued = [], ...limits } = {}) {
  const workload = new Workload(NOW);
  for (const sends of queued) workload.add(...sends);
  return shareOut(
    sources,
    workload,
    { rows: 10_000, allRows: limits.rows ?? 10_000, requests: 1000, remainingMs: 50_000, ...limits },
    NOW,
  );
}

const rowsOf = (...args) => Object.fromEntries(share(...args).map(({ source, rows }) => [source.lanes[0]?.name, rows]));

test.each([
  ["slack:C1", undefined, 2],
  ["slack", undefined, 10],
  ["webhook:h", 1500, 8],
  ["webhook:h", 10, 100],
  ["email", 300, 400],
])("%s, at %s ms, is given what it can start soon: %i rows", (name, latencyMs, rows) => {
  expect(rowsOf([source(createLanes().lane(name, {}, { latencyMs }))])).toEqual({ [name]: rows });
});

test("hosts divide the requests that are kept ready, and what is left of the row limit", () => {
  const { lane } = createLanes();
  const sources = ["a", "b"].map((host) => source(lane(`webhook:${host}`)));
  expect(Object.values(rowsOf(sources))).toEqual([50, 50]);
  expect(Object.values(rowsOf(sources, { rows: 9 }))).toEqual([5, 4]);
});

test("the last rows of the limit go by priority, then to whoever has waited longest for a turn, then by age", () => {
  const { lane } = createLanes();
  const sources = [
    source(lane("webhook:urgent"), { front: { rank: 0, at: NOW }, lastClaim: 9 }),
    source(lane("webhook:older"), { front: { rank: 1, at: NOW - 1 } }),
    source(lane("webhook:newer")),
    source(lane("webhook:tried", { tried_at: 1 }), { front: { rank: 1, at: 1 } }),
    source(lane("webhook:served"), { lastClaim: 1, front: { rank: 1, at: 1 } }),
  ];
  for (const [index, first] of sources.entries()) {
    expect(share(sources.slice(index).toReversed(), { rows: 1 }).map((one) => one.source)).toEqual([first]);
  }
});

test("a full lane still has room for a row that is more urgent than those it has", () => {
  const channel = createLanes().lane("slack:C1");
  const queued = [[channel, 1, 2]];
  expect(rowsOf([source(channel)], { queued })).toEqual({});
  expect(rowsOf([source(channel, { front: { rank: 0, at: NOW } })], { queued })).toEqual({ "slack:C1": 2 });
});

test("one Slack channel's queue does not fill its workspace", () => {
  const { lane } = createLanes();
  expect(rowsOf([source(lane("slack:C2"))], { queued: [[lane("slack:C1"), 1, 45]] })).toEqual({ "slack:C2": 2 });
});

test("a claim is worth a call once a lane is half empty", () => {
  const host = createLanes().lane("webhook:h");
  expect([51, 50].map((sends) => share([source(host)], { queued: [[host, 1, sends]] })[0].runsLow)).toEqual([
    false,
    true,
  ]);
});

test("a lane that has its part of the memory gets no more rows", () => {
  const host = createLanes().lane("webhook:h");
  expect(rowsOf([source(host)], { queued: [[host, 1, 16, 4_000_000]] })).toEqual({});
});

test("a hundred hosts that have never answered keep out the next one, but not one that has", () => {
  const { lane } = createLanes();
  const queued = Array.from({ length: 100 }, (_, host) => [lane(`webhook:h${host}`), 1, 1]);
  const sources = [source(lane("webhook:new")), source(lane("webhook:known", { succeeded_at: 1 }))];
  expect(rowsOf(sources, { queued })).toEqual({ "webhook:known": 100 });
});

test("rows for two lanes are claimed at the slower one's pace from a list, and at the faster one's from a line", () => {
  const { lane } = createLanes();
  const lanes = [lane("slack:C1"), lane("webhook:h")];
  expect(share([source(lanes, { needs: "all" })])).toMatchObject([{ rows: 2, lanes }]);
  expect(share([source(lanes)])).toMatchObject([{ rows: 50, lanes: [lanes[1]] }]);
});

test("a quick lane leaves a paced one as much of the row limit as that could still use", () => {
  const { lane } = createLanes();
  const host = Object.assign(lane("webhook:h"), { claimed: 940 });
  expect(rowsOf([source(host), source(lane("slack:C1"))], { rows: 60, allRows: 1000 })).toEqual({
    "webhook:h": 10,
    "slack:C1": 2,
  });
});

test("a provider's lines divide its room", () => {
  const { lane } = createLanes();
  const shares = share([source(lane("slack"), { front: { rank: 1, at: 1 } }), source(lane("slack"))]);
  expect(shares.map(({ rows }) => rows)).toEqual([5, 5]);
});
