import { describe, expect, test } from "vitest";
import { failed, held as refusal } from "../../../src/channels/outcome.ts";
import {
  afterDelivery,
  afterFailedProbe,
  afterFailure,
  afterRefusal,
  isHeld,
  isInDoubt,
  isProbeDue,
  NEW_LANE,
  quotaHasReset,
  withNoRows,
} from "../../../src/delivery/lanes/state.ts";
import { HOUR, MINUTE } from "../../../src/schedule/time.ts";
import { NOW } from "../../support/lanes.ts";

const lane = (state) => ({ ...NEW_LANE, ...state });
const fail = (state, cause = "lane", failedAt = [null]) =>
  afterFailure(state, { outcome: failed(cause, `a_${cause}`), failedAt, destination: "d" });
const HELD = lane({ held_since: NOW, failures: 5, error_code: "timeout", tried_at: NOW });

describe("failures", () => {
  test("put a lane in doubt at the fifth in a row, a batch counting as one", () => {
    expect([3, 4].map((failures) => isInDoubt(fail(lane({ failures }))))).toEqual([false, true]);
    expect(isInDoubt(fail(NEW_LANE, "lane", Array(5).fill(null)))).toBe(false);
  });

  test.each(["retryable", "permanent"])("start from nothing after a %s one, which shows that it answers", (cause) => {
    expect(fail(lane({ failures: 5 }), cause)).toMatchObject({ failures: 0 });
  });

  test("of a row that failed before the latest delivery do not count, and of one that failed since, do", () => {
    const counts = [NOW - 1, NOW, NOW + 1].map((at) => fail(lane({ succeeded_at: NOW }), "lane", [at]).failures);
    expect(counts).toEqual([0, 0, 1]);
  });

  test("change the code of a hold, unless they are about one destination, and never end it", () => {
    expect(fail(HELD, "retryable")).toEqual({ ...HELD, error_code: "a_retryable" });
    expect(fail(HELD, "permanent")).toEqual(HELD);
  });
});

test("a lane in doubt is held by its fourth failed probe", () => {
  const states = [1, 2, 3].map((probes) => afterFailedProbe(lane({ failures: 5, probes }), NOW));
  expect(states.map(isHeld)).toEqual([false, false, true]);
});

test("a refusal holds at once, and a second one does not make the hold younger", () => {
  const first = afterRefusal(NEW_LANE, refusal("bad_key"), NOW);
  expect(afterRefusal(first, refusal("no_key"), NOW + HOUR)).toMatchObject({ held_since: NOW, error_code: "no_key" });
});

test("a delivery releases a lane, unless it was already in flight when a quota ran out", () => {
  expect(afterDelivery({ ...HELD, probes: 7 }, false, NOW)).toEqual(lane({ succeeded_at: NOW, tried_at: NOW }));
  expect(isHeld(afterDelivery(HELD, true, NOW))).toBe(true);
});

test("only a daily quota ends by itself, and not before its time", () => {
  const quota = (error_code, not_before) => quotaHasReset({ ...HELD, error_code, not_before }, NOW);
  expect([quota("daily_quota_exceeded", NOW), quota("daily_quota_exceeded", NOW + 1)]).toEqual([true, false]);
  expect(quota("monthly_quota_exceeded", NOW)).toBe(false);
});

describe("probes", () => {
  /** The minutes at which a lane is probed from `age` on, given a probe just before. */
  function probesAt(name, age, minutes) {
    const times = [];
    let tried_at = NOW + (age - 1) * MINUTE;
    for (let minute = age; minute < age + minutes; minute++) {
      if (!isProbeDue(name, { ...HELD, tried_at }, NOW + minute * MINUTE)) continue;
      tried_at = NOW + minute * MINUTE;
      times.push(minute);
    }
    return times;
  }

  test.each([
    [1, 10],
    [21, 5],
    [51, 2],
    [101, 1],
    [5000, 1],
  ])("at a hold's minute %i come %i times in ten minutes", (age, count) => {
    expect(probesAt("email", age, 10)).toHaveLength(count);
  });

  test("do not come twice in a minute", () => {
    expect(isProbeDue("email", HELD, NOW + MINUTE - 1)).toBe(false);
  });

  test("of lanes that failed together fall in different minutes", () => {
    const minutes = Array.from({ length: 50 }, (_, host) => probesAt(`webhook:h${host}.example.com`, 200, 10)[0]);
    expect(new Set(minutes).size).toBe(10);
  });
});

describe("a hold with no rows", () => {
  test("ends after two minutes, and leaves a lane that was failing in doubt", () => {
    expect(withNoRows(HELD, NOW + MINUTE)).toBe(HELD);
    expect(isInDoubt(withNoRows(HELD, NOW + 2 * MINUTE))).toBe(true);
    expect(withNoRows({ ...HELD, failures: 0 }, NOW + 2 * MINUTE)).toEqual(lane({ tried_at: NOW }));
  });

  test("lasts until the time that the provider named", () => {
    expect(isHeld(withNoRows({ ...HELD, not_before: NOW + HOUR }, NOW + 5 * MINUTE))).toBe(true);
  });
});
