// A load is plain data: a few bursts of rows, each for a lane of its own.

import fc from "fast-check";

export const TICKS = 9;

const count = (...choices) => fc.constantFrom(...choices);
const arrival = {
  /** The tick before which the rows are inserted. */
  minute: fc.constantFrom(0, 0, 0, 1, 2),
  /** Every this many rows, one has high priority. */
  urgentEvery: fc.constantFrom(null, null, 40),
  /** The rows' send window opens this many minutes in. */
  opensAt: fc.constantFrom(null, null, null, 3),
};

const burst = fc.oneof(
  fc.record({ kind: fc.constant("host"), latencyMs: count(20, 300), rows: count(1, 20, 200), ...arrival }),
  fc.record({ kind: fc.constant("host"), latencyMs: count(1500, 4000), rows: count(1, 300, 3000), ...arrival }),
  fc.record({ kind: fc.constant("hung host"), rows: count(5, 2500), ...arrival }),
  fc.record({ kind: fc.constant("missing secret"), rows: count(5, 2500), ...arrival }),
  fc.record({ kind: fc.constant("slack"), rows: count(1, 70, 1200), ...arrival }),
  fc.record({ kind: fc.constant("email"), rows: count(1, 250), ...arrival }),
  fc.record({
    kind: fc.constant("host"),
    latencyMs: count(20, 100),
    rows: count(20),
    minute: count(0),
    /** Further rows for the same URL, which always get a 500. */
    rejected: fc.record({ rows: count(1, 8, 40), place: fc.constantFrom("first", "last") }),
    /** For this many ticks, every row does. */
    outage: count(0, 1, 3),
  }),
);

export const load = fc.record({
  bursts: fc.uniqueArray(burst, {
    minLength: 2,
    maxLength: 4,
    size: "max",
    comparator: (a, b) => a.kind === "email" && b.kind === "email",
  }),
  /** Queue consumers that run beside each tick. */
  consumers: fc.constantFrom(0, 0, 0, 1),
  /** This tick is killed a few seconds in. */
  killedTick: fc.constantFrom(null, null, null, 1),
});
