import { expect, test } from "vitest";
import { NEW_LANE } from "../../../src/delivery/lanes/state.ts";
import { limitDeferral, waitLimit } from "../../../src/delivery/rules/wait-limit.ts";
import { ALWAYS_OPEN, readWindow } from "../../../src/notification/timing.ts";
import { DAY, HOUR } from "../../../src/schedule/time.ts";
import { parseZone } from "../../../src/schedule/zone.ts";
import { T0 as NOW } from "../../support/world.ts";

const IN_LINE = { kind: "deferred", code: "paced", lane: "email", until: Infinity };
const wait = (lane, more) => ({
  since: NOW,
  window: ALWAYS_OPEN,
  maxWaitMs: DAY,
  lane: { ...NEW_LANE, ...lane },
  ...more,
});

test.each([
  [{ succeeded_at: NOW - HOUR }, 0],
  [{ succeeded_at: NOW + HOUR }, HOUR],
  [{ held_since: NOW + HOUR }, HOUR],
  [{ error_code: "daily_quota_exceeded", not_before: NOW + HOUR }, HOUR],
  [{ error_code: "rate_limited", not_before: NOW + HOUR }, 0],
])("on a lane with %j, the wait counts from %i ms in", (lane, laterMs) => {
  expect(waitLimit(wait(lane))).toBe(NOW + laterMs + DAY);
});

test.each([
  ["09:00-16:59", "UTC", "2090-01-04T17:00:00.000Z"],
  ["sat,sun 00:00-11:59", "UTC", "2090-01-08T12:00:00.000Z"],
  ["22:00-09:59", "UTC", "2090-01-04T09:00:00.000Z"],
  ["17:00-20:59", "Asia/Tokyo", "2090-01-08T09:00:00.000Z"],
])("a day inside the window %s in %s is over at %s", (send_window, zone, limit) => {
  const window = readWindow({ send_window }, parseZone(zone));
  expect(new Date(waitLimit(wait({}, { window }))).toISOString()).toBe(limit);
});

test("before the limit, a deferral ends at the limit or at its own time", () => {
  const untils = [Infinity, NOW + HOUR].map((until) => limitDeferral({ ...IN_LINE, until }, wait({}), NOW).until);
  expect(untils).toEqual([NOW + DAY, NOW + HOUR]);
});

test("at the limit, it fails for good with what the lane last refused with", () => {
  const status = limitDeferral(IN_LINE, wait({ error_code: "timeout" }), NOW + DAY);
  expect(status).toMatchObject({ kind: "failed", permanent: true, code: "timeout" });
});

test.each([null, "daily_quota_exceeded"])("unless that was %s", (error_code) => {
  expect(limitDeferral(IN_LINE, wait({ error_code }), NOW + DAY)).toEqual({ ...IN_LINE, until: NOW + 2 * DAY });
});
