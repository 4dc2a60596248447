import { expect, test } from "vitest";
import { planDigests } from "../../src/planner/digests/plan.ts";
import { composeDigest, splitIntoDigests } from "../../src/sends/digest.ts";

const sizes = (items, limit = Infinity) => splitIntoDigests(items, limit).map(({ length }) => length);

test("a digest is split at 100 items, at 256 KB and at the channel's limit, and an item that is too large goes alone", () => {
  expect(sizes(Array(201).fill({ bytes: 1, length: 1 }))).toEqual([100, 100, 1]);
  expect(sizes(Array(3).fill({ bytes: 100_000, length: 1 }))).toEqual([2, 1]);
  expect(
    sizes(
      [10, 50_000, 10, 10].map((length) => ({ bytes: 1, length })),
      40_000,
    ),
  ).toEqual([1, 1, 2]);
});

test("a long first title is cut in the heading alone, so that the count still shows", () => {
  const title = "x".repeat(2000);
  const digest = composeDigest([{ title }, { title: "Two\nlines" }]);
  expect(digest).toEqual({ title: `${"x".repeat(193)}… [cut] (+1 more)`, body: `${title}\n\nTwo lines`, json: null });
});

test("the last digest of a full page waits for the next page", () => {
  const groups = ["a", "b", "c"].map((digest_group) => ({ digest_group, textLimit: Infinity }));
  const page = [..."a".repeat(3), ..."b".repeat(130)].map((digest_group, at) => ({
    digest_group,
    at,
    bytes: 1,
    length: 1,
  }));
  const { digests, unfinished } = planDigests(groups, page, true, () => "id");
  expect([digests.map(({ items }) => items.length), unfinished]).toEqual([[3, 100], groups.slice(1)]);
});
