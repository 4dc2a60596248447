import { expect, test } from "vitest";
import { delivered, failed, held, throttled } from "../../../src/channels/outcome.ts";
import { NEW_LANE } from "../../../src/notification/send.ts";
import { asOf, learn, learnOfHost } from "../../../src/sender/breaker.ts";
import { DAY, HOUR, MINUTE, SECOND, T0 } from "../../support/world.ts";

const OUTAGE = failed("lane", "http_503");
const HOST = { longestProbeGapMs: 10 * MINUTE };
const PACED = { spacingMs: SECOND };
const OPEN = { held_since: null };
const HELD = { held_since: T0, not_before: T0 + MINUTE };
const heldFor = (ms, more) => ({ held_since: T0 - ms, failures: 5, error_code: "http_503", ...more });
const lane = (state = {}, spec = HOST, hasDelivered = false) => ({
  state: { ...NEW_LANE, ...state },
  spec,
  hasDelivered,
});

test.each([
  ["a fourth failure leaves it open", lane({ failures: 3 }), { outcome: OUTAGE }, { ...OPEN, failures: 4 }],
  ["a fifth holds it", lane({ failures: 4 }), { outcome: OUTAGE }, { ...HELD, error_code: "http_503" }],
  ["unless it has delivered in this run", lane({ failures: 48 }, HOST, true), { outcome: OUTAGE }, OPEN],
  ["when it takes fifty", lane({ failures: 49 }, HOST, true), { outcome: OUTAGE }, HELD],
  [
    "a delivery starts the count again",
    lane({ failures: 4 }),
    { outcome: delivered() },
    { failures: 0, succeeded_at: T0 },
  ],
  [
    "so does a refusal of the message",
    lane({ failures: 4 }),
    { outcome: failed("permanent", "http_410") },
    { failures: 0 },
  ],
  [
    "a refused credential holds it at once",
    lane(),
    { outcome: held("invalid_credential", "no") },
    { ...HELD, refusal: "no" },
  ],
  ["one failure holds a tenant on a failing host", lane(), { outcome: OUTAGE, hostFailures: 4 }, HELD],
  ["but not on a host that has failed less", lane(), { outcome: OUTAGE, hostFailures: 3 }, OPEN],
  ["a failing host never stops a tenant that works", lane(), { outcome: delivered(), hostFailures: 99 }, OPEN],
  [
    "a 429 pauses a paced lane as asked",
    lane({}, PACED),
    { outcome: throttled(HOUR) },
    { failures: 0, not_before: T0 + HOUR },
  ],
  [
    "and any other for a second",
    lane(),
    { outcome: throttled(HOUR) },
    { ...OPEN, failures: 1, not_before: T0 + SECOND },
  ],
  ["where it counts towards a hold", lane({ failures: 4 }), { outcome: throttled(HOUR) }, HELD],
  [
    "a probe that succeeds ends a hold",
    lane(heldFor(HOUR)),
    { outcome: delivered(), isProbe: true },
    { ...OPEN, not_before: 0 },
  ],
  [
    "one that is refused for good does not",
    lane(heldFor(0)),
    { outcome: failed("permanent", "x"), isProbe: true },
    HELD,
  ],
  [
    "nor does a late answer, after a refused credential",
    lane(heldFor(0, { refusal: "no" })),
    { outcome: delivered() },
    { held_since: T0 },
  ],
])("%s", (_, before, answer, after) => {
  expect(learn([before], { isProbe: false, ...answer }, T0)).toMatchObject([after]);
});

test.each([
  [HOST, 5 * MINUTE, 1],
  [HOST, 45 * MINUTE, 4],
  [HOST, DAY, 10],
  [PACED, DAY, 1],
])("on a lane like %j that has been held for %i ms, the next probe is %i minutes off", (spec, age, minutes) => {
  const [{ not_before }] = learn([lane(heldFor(age), spec)], { outcome: OUTAGE, isProbe: true }, T0 + SECOND);
  expect(not_before).toBe(T0 + minutes * MINUTE);
});

test.each([
  ["a missing secret holds only the secret's lane", held("missing_credential", "", "own"), [HELD, OPEN]],
  ["a refused token holds only the provider's", held("invalid_auth"), [OPEN, HELD]],
  ["and so does an outage", OUTAGE, [{ ...OPEN, failures: 0 }, HELD]],
])("%s", (_, outcome, after) => {
  expect(learn([lane({}, { credentialOnly: true }), lane({ failures: 4 })], { outcome }, T0)).toMatchObject(after);
});

test.each([
  [OUTAGE, 8],
  [throttled(), 7],
  [failed("permanent", "http_410"), 0],
  [delivered(), 0],
])("after %j a host that had seven failures has %i, and is not held", (outcome, failures) => {
  expect(learnOfHost({ ...NEW_LANE, failures: 7 }, { outcome })).toMatchObject({ ...OPEN, failures });
});

test.each([
  ["a daily quota that has been reset", heldFor(HOUR, { error_code: "daily_quota_exceeded", asked_until: T0 }), false],
  ["one that has not", heldFor(HOUR, { error_code: "daily_quota_exceeded", asked_until: T0 + 1 }), true],
  ["a tenant's hold that nothing has tried for a day", heldFor(2 * DAY, { tenant: "acme" }), false],
  ["one that is being probed", heldFor(2 * DAY, { tenant: "acme", tried_at: T0 - HOUR }), true],
  ["anybody else's", heldFor(2 * DAY), true],
])("by time alone, %s", (_, state, staysHeld) => {
  expect(asOf({ ...NEW_LANE, ...state }, T0).held_since !== null).toBe(staysHeld);
});
