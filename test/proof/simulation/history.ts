// A history is plain data: what is scheduled, which invocations run, and what goes wrong around them.

import fc from "fast-check";
import { email, hook, MINUTE, SECOND, slack, T0 } from "../../support/world.ts";

export const GONE = hook("status/410");
export const REJECTED = email("nobody@example.com");
/** Resend fails on any request that has it, for as long as the faults last. */
export const POISON = email("poison@example.com");
export const INCOMING_WEBHOOK = { type: "slack", webhook: "OPS" };
export const INCOMING_PATH = "/services/T0/B0/ops";

export const weighted = (...choices) =>
  fc.oneof(
    ...choices.map(([weight, choice]) => ({
      weight,
      arbitrary: choice instanceof fc.Arbitrary ? choice : fc.constant(choice),
    })),
  );
export const list = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });

const destination = weighted(
  [4, slack("C1")],
  [2, { ...slack("C2"), thread_ts: "1.000001" }],
  [1, INCOMING_WEBHOOK],
  [4, email("ada@example.com")],
  [3, email("bob@example.com")],
  [1, REJECTED],
  [1, POISON],
  [4, hook("a")],
  [2, hook("b", "other.example.com")],
  [1, GONE],
);

const row = fc.record({
  channels: fc.uniqueArray(destination, { minLength: 1, maxLength: 3, selector: (entry) => JSON.stringify(entry) }),
  start: weighted([4, T0], [1, T0 + MINUTE]),
  /** A series fires three times, this many minutes apart. */
  everyMinutes: weighted([4, null], [1, 1], [1, 2]),
  on_partial: fc.constantFrom("advance", "retry"),
  expires_after_ms: weighted([7, null], [1, 90 * SECOND]),
  tenant: weighted([2, null], [1, "a"], [1, "b"]),
  priority: weighted([4, "normal"], [1, "high"], [1, "low"]),
  /** It opens two minutes after T0. */
  send_window: weighted([9, null], [1, "09:02-18:00"]),
});

const action = fc.record({
  act: weighted(
    [2, "edit"],
    [1, "rearrange"],
    [2, "reschedule"],
    [2, "replace"],
    [2, "pause"],
    [2, "resume"],
    [2, "cancel"],
    [1, "readdress"],
    [1, "suppress"],
    [3, "replay"],
  ),
  row: fc.nat(4),
});

/** Strikes an invocation before or after its `call`th D1 call or fetch. */
const mishap = (action) =>
  fc.record({
    call: weighted([3, fc.nat(8)], [1, fc.nat(16)]),
    when: fc.constantFrom("before", "after"),
    what: weighted(
      [3, { kind: "kill" }],
      [2, fc.record({ kind: fc.constant("freeze"), ms: fc.constantFrom(5 * SECOND, 58 * SECOND, 150 * SECOND) })],
      [3, { kind: "disconnect" }],
      [1, { kind: "d1 down" }],
      [6, fc.record({ kind: fc.constant("owner"), action })],
    ),
  });

/** One minute in which something runs. A second `tick` in it is a duplicate. */
export function round(action) {
  const invocation = (kind, afterMs) => fc.record({ kind, afterMs, mishaps: list(mishap(action), 0, 2) });
  return fc.record({
    minutesLater: weighted([12, 1], [5, 2], [2, 6], [1, 25 * 60]),
    actions: list(action, 0, 1),
    outage: weighted([9, null], [1, "slack"], [1, "email"], [1, "webhook"]),
    first: invocation(fc.constant("tick"), weighted([5, 0], [1, 30 * SECOND], [1, 59 * SECOND])),
    others: weighted(
      [3, []],
      [2, list(invocation(fc.constantFrom("tick", "consumer", "sendNow"), fc.constantFrom(0, 100, 1500)), 1, 2)],
    ),
  });
}

/** What becomes of a fetch. The requests of a history take these in turn, and succeed once they are used up. */
export const fate = weighted(
  [8, "ok"],
  [2, "slow"],
  [2, "429"],
  [1, "long 429"],
  [2, "500"],
  [2, "500 from behind the key"],
  [1, "hang"],
  [1, "bad credential"],
  [2, "accepted, then 500"],
  [2, "accepted, then cut off"],
  [1, "accepted, then hang"],
  [1, "accepted after the timeout"],
);

/** A Slack channel has time for two messages, so the rest stay in line. */
const SHORT_TICKS = { TICK_BUDGET_MS: 2000 };
const POLLING = { POLL_INTERVAL_MS: 10 * SECOND };

export const history = fc.record({
  settings: weighted(
    [8, {}],
    [1, { PLAN: "free" }],
    [1, { TICK_LIMIT: 2 }],
    [1, { BACKOFF: "1m" }],
    [3, SHORT_TICKS],
    [2, POLLING],
  ),
  d1Ms: weighted([1, 0], [1, 30]),
  cronSecond: weighted([2, 0], [1, 34], [1, 58]),
  keyAfterFailure: weighted([4, "free"], [1, "for_that_body"], [1, "failed"]),
  historyScope: weighted([9, true], [1, false]),
  rows: weighted([4, list(row, 1, 4)], [1, list(row, 8, 12)]),
  rounds: list(round(action), 1, 4),
  fates: list(fate, 0, 14),
});
