import { describe, expect, test } from "vitest";
import { STATE_COLUMNS } from "../../../src/notification/row.ts";
import { NEW_LANE } from "../../../src/notification/send.ts";
import { decide } from "../../../src/planner/decide.ts";
import { newSend } from "../../../src/planner/occurrence.ts";
import { DAY, HOUR, MINUTE, SECOND, T0 } from "../../support/world.ts";

const ROW = {
  ...Object.fromEntries(STATE_COLUMNS.map((column) => [column, null])),
  ...{ id: "a", parent_id: null, channels: "[]", bad_column: null, markers: {}, marked_at: null, digest: null },
  ...{ next_fire_at: T0, occurrence_at: T0, recurrence: null, timezone: "UTC", starts_at: null, start_wall: null },
  ...{
    ends_at: null,
    follow_ups: null,
    send_window: null,
    expires_after_ms: null,
    backoff: null,
    error_count: 0,
    strikes: 0,
    replayed: 0,
  },
  ...{ on_partial: "advance", on_expiry: "dead_letter" },
};
const MOMENT = { polls: false, backoff: [MINUTE, 5 * MINUTE], maxWaitMs: DAY, tellsApp: false };
const HELD = [{ ...NEW_LANE, lane: "sms", held_since: T0, error_code: "timeout" }];

/** The ways in which a destination can stand. A fallback is called after ten minutes. */
const SENDS = {
  new: undefined,
  fallback: undefined,
  waiting: { state: "waiting", waiting_since: T0 },
  claimed: { state: "waiting", waiting_since: T0, is_claimed: 1 },
  held: { state: "waiting", waiting_since: T0, lanes: HELD },
  throttled: { state: "deferred", waiting_since: T0, error_code: "rate_limited", not_before: T0 + HOUR },
  delivered: { state: "delivered", ended_at: T0 },
  suppressed: { state: "skipped", error_code: "suppressed" },
  skipped: { state: "skipped", error_code: "prepare" },
  timeout: { state: "failed", failure: "retryable", error_code: "timeout", error: "no answer" },
  gone: { state: "failed", failure: "permanent", error_code: "http_410", error: "gone" },
};

function given(standing, columns = {}, afterMs = 0) {
  const channel = { describeLane: () => ({}) };
  const names = standing.split(" ");
  const destinations = names.map((name, slot) => {
    const route = { channel, lane: "sms", fallbackMs: name === "fallback" ? 10 * MINUTE : undefined };
    return { id: `d${slot}`, key: `k${slot}`, type: "sms", address: name, slots: [slot], route };
  });
  const row = { ...ROW, ...columns, destinations };
  const sends = names.flatMap((name, slot) =>
    SENDS[name] ? { ...newSend(row, destinations[slot]), ...SENDS[name] } : [],
  );
  const now = T0 + afterMs;
  return [row, sends, { ...MOMENT, now, scheduledTime: now, startedAt: now }];
}

const statesOf = ({ sends }) => sends.map(({ state }) => state).join(" ");
const dead = (dead_reason) => ({ next_fire_at: null, review_at: null, dead_reason });
const RETRY = { on_partial: "retry" };
const WINDOW = { send_window: "10:00-11:00" };
const EXPIRES = { expires_after_ms: MINUTE };

describe("a one-shot", () => {
  test.each([
    // How its destinations stand, its columns, the time since it was due; its next state, and that of its sends.
    ["new new", {}, 0, { next_fire_at: T0, review_at: T0 + DAY }, "waiting waiting"],
    ["delivered delivered", {}, 0, null, ""],
    ["delivered suppressed", {}, 0, null, ""],
    ["skipped waiting", {}, 0, null, ""],
    ["timeout", {}, 0, { next_fire_at: T0 + MINUTE, error_count: 1, wait_reason: "retry" }, "retrying"],
    ["timeout", { error_count: 1 }, 0, { next_fire_at: T0 + 5 * MINUTE, error_count: 2 }, "retrying"],
    ["timeout", { error_count: 2 }, 0, dead("exhausted"), "failed"],
    ["timeout", { backoff: "1h" }, 0, { next_fire_at: T0 + HOUR }, "retrying"],
    ["gone", {}, 0, dead("permanent"), "failed"],
    ["gone timeout", {}, 0, { error_count: 1, error_code: "timeout" }, "failed retrying"],
    ["timeout waiting", {}, 0, { next_fire_at: T0, error_count: 0 }, "failed waiting"],
    ["delivered timeout", {}, 0, dead("partial"), "delivered failed"],
    ["delivered timeout", RETRY, 0, { next_fire_at: T0 + MINUTE }, "delivered retrying"],
    ["throttled", {}, 0, { next_fire_at: T0, error_count: 0, review_at: T0 + HOUR }, "deferred"],
    ["throttled", {}, HOUR, { error_count: 0 }, "waiting"],
    ["held", {}, DAY - 1, { next_fire_at: T0, review_at: T0 + DAY }, "waiting"],
    ["held", {}, DAY, { ...dead("exhausted"), error_code: "timeout" }, "failed"],
    ["held", { backoff: "1d,1d" }, DAY, { review_at: T0 + 2 * DAY }, "waiting"],
    ["waiting", {}, 2 * DAY, { dead_reason: null }, "waiting"],
    ["new", WINDOW, 0, { next_fire_at: T0, review_at: T0 + HOUR, wait_reason: "window" }, "owed"],
    ["new", WINDOW, HOUR, { review_at: T0 + 2 * HOUR + MINUTE }, "waiting"],
    ["waiting", WINDOW, 3 * HOUR, { review_at: T0 + DAY + HOUR }, "owed"],
    ["new", EXPIRES, MINUTE, { review_at: T0 + MINUTE + 1 }, "waiting"],
    ["waiting", EXPIRES, MINUTE + 1, dead("expired"), ""],
    ["waiting", { ...EXPIRES, on_expiry: "discard" }, MINUTE + 1, null, ""],
    ["claimed", EXPIRES, 2 * MINUTE, { dead_reason: null, review_at: T0 + 2 * MINUTE + 2 * SECOND }, "waiting"],
    ["new", { ...EXPIRES, replayed: 1 }, HOUR, { dead_reason: null }, "waiting"],
    ["new fallback", {}, 0, { review_at: T0 + 10 * MINUTE }, "waiting"],
    ["held fallback", {}, 10 * MINUTE, { dead_reason: null }, "waiting waiting"],
    ["gone fallback", {}, 0, { dead_reason: null }, "failed waiting"],
    ["timeout fallback", {}, 0, { next_fire_at: T0 + MINUTE }, "retrying"],
    ["delivered fallback", {}, 0, null, ""],
    ["new new", { markers: { d0: { accepted_at: T0 } } }, 0, { last_fired_at: T0 }, "delivered waiting"],
    ["new", { timezone: "Mars" }, 0, dead("invalid"), ""],
    ["new", { strikes: 4 }, 0, { ...dead("exhausted"), error_code: "crashed" }, ""],
  ])("that stands as %s, with %j, after %i ms", (standing, columns, afterMs, state, sends) => {
    const [row, before, moment] = given(standing, columns, afterMs);
    const decision = decide(row, before, moment);
    expect([decision.state, statesOf(decision)]).toMatchObject([state, sends]);
    if (decision.state?.review_at == null) return;

    const again = decide({ ...row, ...decision.state }, decision.sends, moment);
    expect([again.state, again.sends, again.records], "asked again").toEqual([decision.state, decision.sends, []]);
  });
});

describe("an hourly series", () => {
  const next = (hours) => ({ next_fire_at: T0 + hours * HOUR, occurrence_at: null, error_count: 0 });

  test.each([
    // As above, with the state of the leftover in place of that of the sends.
    ["delivered", {}, 0, next(1), undefined],
    ["delivered", { ends_at: T0 + MINUTE }, 0, null, undefined],
    ["gone", {}, 0, next(1), dead("permanent")],
    ["timeout", {}, 0, { occurrence_at: T0, next_fire_at: T0 + MINUTE }, undefined],
    ["delivered timeout", {}, 0, next(1), dead("partial")],
    ["delivered timeout", RETRY, 0, next(1), { next_fire_at: T0 + MINUTE }],
    ["delivered held", {}, 0, { occurrence_at: T0, review_at: T0 + HOUR }, undefined],
    ["delivered held", {}, HOUR, next(1), { occurrence_at: T0 }],
    ["held", {}, 3 * HOUR, { occurrence_at: T0 }, undefined],
    ["new", EXPIRES, 3 * HOUR, next(3), dead("expired")],
    ["new", { resumed_at: T0 + 90 * MINUTE }, 90 * MINUTE, next(2), undefined],
  ])("that stands as %s, with %j, after %i ms", (standing, columns, afterMs, state, leftover) => {
    const decision = decide(...given(standing, { recurrence: "every 1h", ...columns }, afterMs));
    expect([decision.state, decision.leftover?.state]).toMatchObject([state, leftover]);
  });
});
