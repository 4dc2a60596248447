import { expect, test } from "vitest";
import { sortLists } from "../../../src/delivery/claim/overflow.ts";
import { createLanes, NOW } from "../../support/lanes.ts";

/** For each list, given as its lanes and its length, the lanes that it has to wait on. */
function awaited({ lane, lines }, lists, room) {
  const full = lists.map(([names, length]) => ({
    lanes: [names].flat().map((name) => lane(name)),
    rank: 1,
    rows: Array(length),
  }));
  const sorteds = sortLists(full, lines, { runMs: 50_000, rows: 20_000, ...room }, NOW);
  return sorteds.map((sorted) => sorted.awaited.map(({ name }) => name).join());
}

test("rows wait only if their lane cannot send them all in this run", () => {
  expect(
    awaited(createLanes(), [
      ["slack:C1", 50],
      ["slack:C2", 51],
    ]),
  ).toEqual(["", "slack:C2"]);
});

test("a host's rows wait once it is known to be too slow for them", () => {
  const lanes = createLanes();
  const lists = [["webhook:h#S", 201]];
  expect(awaited(lanes, lists)).toEqual([""]);
  lanes.lane("webhook:h", {}, { latencyMs: 1500 });
  expect(awaited(lanes, lists)).toEqual(["webhook:h"]);
});

test("many Slack channels wait on their workspace, but not on account of one that waits anyway", () => {
  const many = Array.from({ length: 240 }, (_, user) => [`slack:U${user}`, 1]);
  expect(new Set(awaited(createLanes(), many))).toEqual(new Set(["slack"]));
  expect(
    awaited(createLanes(), [
      ["slack:C1", 2000],
      ["slack:C2", 1],
    ]),
  ).toEqual(["slack:C1", ""]);
});

test("when too many rows are listed, the longest lists wait, and never a single row", () => {
  const lists = [
    ["webhook:a#S", 60],
    ["webhook:b#S", 70],
    ["webhook:c#S", 1],
  ];
  expect(awaited(createLanes(), lists, { rows: 100 })).toEqual(["", "webhook:b", ""]);
  expect(awaited(createLanes(), lists, { rows: 0 })).toEqual(["webhook:a", "webhook:b", ""]);
});

test("each of a row's lanes is judged by itself", () => {
  expect(awaited(createLanes(), [[["slack:C1", "webhook:h#S"], 300]])).toEqual(["slack:C1"]);
});
