import { expect, test } from "vitest";
import { DueScan } from "../../../src/delivery/claim/due-scan.ts";

/** Answers each page with `rowsOf(page)` rows, and gives the ranks that were read. */
function read(scan, now, rowsOf = () => 0, listed = () => 0) {
  scan.restart(now, listed);
  const pages = scan.nextPages();
  for (const page of pages) scan.advance(page, Array(rowsOf(page)).fill({ id: "last" }), now);
  return pages.map(({ rank }) => rank);
}

test("a pass goes on from the last row of a full page, and the other priorities do not wait for it", () => {
  const scan = new DueScan({ plan: "paid" }, false);
  expect(read(scan, 0, ({ rank, limit }) => (rank === 1 ? limit : 0))).toEqual([0, 1, 2]);
  expect([scan.isUnderWay, scan.nextPages()]).toMatchObject([true, [{ rank: 1, after: { id: "last" } }]]);
});

test("it is repeated every two seconds, and less often for a priority with many rows listed", () => {
  const scan = new DueScan({ plan: "paid" }, false);
  const listed = (rank) => (rank === 1 ? 5000 : 0);
  expect([0, 1999, 2000, 10_000].map((now) => read(scan, now, undefined, listed))).toEqual([
    [0, 1, 2],
    [],
    [0, 2],
    [0, 1, 2],
  ]);
});

test.each([
  ["free", false],
  ["paid", true],
])("on the %s plan, once: %s, it is repeated only for a row that the run has made due", (plan, once) => {
  const scan = new DueScan({ plan }, once);
  read(scan, 0);
  expect(read(scan, 9000)).toEqual([]);
  scan.outdate(2);
  expect(read(scan, 9000)).toEqual([2]);
});

test("it stops at its budget, and says that it has not finished", () => {
  const scan = new DueScan({ plan: "free" }, false);
  read(scan, 0, ({ limit }) => limit);
  expect([scan.nextPages(), scan.isUnderWay, scan.isUnfinished]).toEqual([[], false, true]);
});
