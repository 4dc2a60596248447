import { describe, expect, test } from "vitest";
import { decide } from "../../../src/delivery/rules/decide.ts";

const delivered = { kind: "delivered" };
const skipped = { kind: "skipped" };
const deferred = { kind: "deferred", code: "paced", until: 0 };
const retryable = { kind: "failed", code: "http_500", message: "", permanent: false };
const permanent = { kind: "failed", code: "http_410", message: "", permanent: true };
const invalid = { ...permanent, code: "invalid" };

const verdict = (statuses, policy) =>
  decide(statuses, { onPartial: "advance", backoff: [100, 500], errorCount: 0, ...policy });

describe("the partial-success rule", () => {
  test.each([[[deferred]], [[delivered, deferred]], [[permanent, deferred]], [[delivered, retryable, deferred]]])(
    "is put off while any destination is deferred: %j",
    (statuses) => expect(verdict(statuses)).toEqual({ kind: "wait" }),
  );

  test.each([[[]], [[delivered]], [[skipped]], [[delivered, skipped]]])("is done if none failed: %j", (statuses) =>
    expect(verdict(statuses)).toEqual({ kind: "done" }),
  );

  test.each([
    [[delivered, retryable], "partial"],
    [[delivered, permanent], "partial"],
    [[delivered, invalid, permanent], "partial"],
    [[delivered, invalid], "invalid"],
  ])("does not retry a partial success: %j", (statuses, reason) =>
    expect(verdict(statuses, { errorCount: 1 })).toEqual({ kind: "dead", errorCount: 0, reason }),
  );

  test("retries a partial success if the row asks for that, and a retry could help", () => {
    expect(verdict([delivered, retryable], { onPartial: "retry" })).toMatchObject({ kind: "retry" });
    expect(verdict([delivered, permanent], { onPartial: "retry" })).toMatchObject({ reason: "permanent" });
  });

  test("does not count a skip as a success", () => {
    expect(verdict([skipped, retryable])).toMatchObject({ kind: "retry" });
  });

  test("takes each backoff step in turn, and then gives up", () => {
    expect([0, 1, 2].map((errorCount) => verdict([retryable, permanent], { errorCount }))).toEqual([
      { kind: "retry", errorCount: 1, afterMs: 100 },
      { kind: "retry", errorCount: 2, afterMs: 500 },
      { kind: "dead", errorCount: 3, reason: "exhausted" },
    ]);
  });

  test.each([
    [[permanent, invalid], "permanent"],
    [[invalid, invalid], "invalid"],
  ])("gives up at once if no failure is retryable: %j", (statuses, reason) =>
    expect(verdict(statuses)).toEqual({ kind: "dead", errorCount: 1, reason }),
  );
});
