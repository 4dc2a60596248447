import { expect, test } from "vitest";
import { SendQueue } from "../../../src/delivery/send/queue.ts";
import { createLanes, NOW } from "../../support/lanes.ts";

function queueOf(...sends) {
  const queue = new SendQueue();
  for (const [lane, id, row, more] of sends) {
    queue.add({ lane, occurrence: { row: { id, rank: 1, occurrence_at: NOW, bytes: 100, ...row } }, ...more });
  }
  return queue;
}

function requests(queue) {
  const all = [];
  while (!queue.isEmpty)
    all.push(
      queue
        .next(() => true)
        .map(({ occurrence }) => occurrence.row.id)
        .join(""),
    );
  return all;
}

test("a lane's sends go by priority, then age, then id", () => {
  const host = createLanes().lane("webhook:h#S");
  const queue = queueOf(
    [host, "e", { rank: 2, occurrence_at: 1 }],
    [host, "d"],
    [host, "c"],
    [host, "x", { occurrence_at: 1 }],
    [host, "y", { rank: 0 }],
  );
  expect(requests(queue)).toEqual(["y", "x", "c", "d", "e"]);
});

test("lanes go by fewest in flight, then priority, then who was tried longest ago", () => {
  const { lane } = createLanes();
  const [busy, recent, stale, urgent] = [1, 3, 2, 4].map((tried_at) => lane(`webhook:h${tried_at}`, { tried_at }));
  busy.inFlight.push(NOW);
  const queue = queueOf(
    [busy, "busy", { rank: 0 }],
    [recent, "recent"],
    [stale, "stale"],
    [urgent, "urgent", { rank: 0 }],
  );
  expect(requests(queue)).toEqual(["urgent", "stale", "recent", "busy"]);
});

test("within a workspace, the Slack channel that was tried longest ago goes first", () => {
  const { lane } = createLanes();
  expect(requests(queueOf([lane("slack:C1", { tried_at: 2 }), "a"], [lane("slack:C2", { tried_at: 1 }), "b"]))).toEqual(
    ["b", "a"],
  );
});

test("a batch ends at 100 e-mails, at 250 KB, and passes over one that must go alone", () => {
  const email = createLanes().lane("email:a.com");
  expect(requests(queueOf(...Array(150).fill([email, "a"]))).map(({ length }) => length)).toEqual([100, 50]);
  expect(requests(queueOf(...[..."abc"].map((id) => [email, id, { bytes: 100_000 }])))).toEqual(["ab", "c"]);
  expect(requests(queueOf([email, "a"], [email, "b", {}, { alone: true }], [email, "c"], [email, "d"]))).toEqual([
    "acd",
    "b",
  ]);
});
