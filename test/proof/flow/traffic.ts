// Traffic is plain data: streams of rows, and the platform that they meet. Nothing fails, so every wait is the queue's.

import fc from "fast-check";
import { SECOND } from "../../support/world.ts";

const pick = (...choices) => fc.constantFrom(...choices);

const stream = (lane, rows) =>
  fc.record({
    lane: fc.constant(lane),
    rows,
    /** From the first tick's scheduled time. With no gap, all the rows are inserted at once. */
    startMs: pick(-SECOND, -SECOND, 5 * SECOND, 40 * SECOND, 55 * SECOND),
    gapMs: pick(0, 0, 250, 3 * SECOND),
    sendsNow: pick(false, false, true),
    priority: pick("high", "normal", "normal", "low"),
    tenant: pick(null, null, "a", "b"),
    window: pick(null, null, null, null, "opens", "closes"),
    /** Each row has a fallback, which it should never need. Or every third is suppressed, or each is a login code. */
    extra: pick(null, null, null, "fallback", "suppressions", "codes"),
  });

export const traffic = fc.record({
  streams: fc.array(
    fc.oneof(stream("email", pick(1, 30, 30, 500)), stream("slack", pick(1, 8, 25)), stream("host", pick(1, 30, 90))),
    { minLength: 2, maxLength: 5, size: "max" },
  ),
  d1Ms: pick(0, 30, 30, 80),
  providerMs: pick(20, 150, 600),
  cronSecond: pick(0, 34, 58),
  lateMs: pick(0, 2 * SECOND, 7 * SECOND),
  settings: pick({}, {}, { POLL_INTERVAL_MS: 1000 }, { POLL_INTERVAL_MS: 1000 }, { TICK_LIMIT: 100 }),
  hasConsumer: pick(false, false, true),
});
