import { expect, test } from "vitest";
import { createLanes, NOW } from "../../support/lanes.ts";

const never = () => false;

test.each([
  ["it is open", {}, {}, undefined],
  ["its pause is at most 5 s beyond its pace", { not_before: NOW + 6000 }, {}, undefined],
  ["its pause is long", { not_before: NOW + 7000 }, {}, "slack:C1"],
  ["its workspace is held", {}, { held_since: 1 }, "slack"],
  ["its workspace is in doubt", {}, { failures: 5 }, "slack"],
  ["both are held", { held_since: 1 }, { held_since: 1 }, "slack:C1"],
])("where a send on a Slack channel waits if %s", (_, own, provider, expected) => {
  const { lane, lines } = createLanes();
  lane("slack", provider);
  expect(lines.laneToWaitOn(lane("slack:C1", own), 1, NOW, never)?.name).toBe(expected);
});

test("a send joins a line unless it is more urgent than all of it", () => {
  const { lane, lines } = createLanes();
  lines.join("email", { rank: 1, at: NOW }, "d");
  expect([0, 1, 2].map((rank) => lines.laneToWaitOn(lane("email:a.com"), rank, NOW, never)?.name)).toEqual([
    undefined,
    "email",
    "email",
  ]);
});

test("a line that names several lanes is a line for each", () => {
  const { lane, lines } = createLanes();
  lines.join('["email","slack:C1"]', { rank: 1, at: NOW }, "d");
  expect(["email", "slack:C1", "slack:C2"].map((name) => lines.has(lane(name)))).toEqual([true, true, false]);
});

test("a channel that has a line of its own keeps its rows in it when its workspace closes", () => {
  const { lane, lines } = createLanes();
  lines.join("slack:C1", { rank: 1, at: NOW }, "d");
  lane("slack").worker = "another run";
  expect(lines.laneToWaitOn(lane("slack:C1"), 0, NOW, never).name).toBe("slack:C1");
});

test.each([
  ["slack", "slack:C1", true],
  ["email", "email:a.com", false],
])("rows move from the line %s to a new line %s: %s", (provider, own, moves) => {
  const { lines } = createLanes();
  for (const name of [provider, own]) lines.join(name, { rank: 1, at: NOW }, "d");
  expect(lines.hasMoves).toBe(moves);
});
