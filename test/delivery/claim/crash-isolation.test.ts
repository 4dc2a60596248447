import { expect, test } from "vitest";
import { hasCrashedTooOften, needsIsolation, takeLeastCrashed } from "../../../src/delivery/crash-isolation.ts";

test("a row is tried by itself once two runs have died holding it", () => {
  expect([0, 1, 2, 3].map((takeovers) => needsIsolation({ takeovers }))).toEqual([false, false, true, true]);
});

test("it is given up after three crashes by itself", () => {
  expect([0, 2, 3].map((strikes) => hasCrashedTooOften({ strikes }))).toEqual([false, false, true]);
});

test("the row with the fewest crashes is tried first", () => {
  const rows = [{ strikes: 2 }, { strikes: 0 }, { strikes: 1 }];
  expect([takeLeastCrashed(rows), takeLeastCrashed(rows)]).toEqual([{ strikes: 0 }, { strikes: 1 }]);
  expect(rows).toEqual([{ strikes: 2 }]);
});
