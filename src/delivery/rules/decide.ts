import type { DestinationStatus } from "../../notification/destination-status.ts";
import type { DeadReason, Row } from "../../notification/row.ts";

export type Verdict =
  | { kind: "wait" }
  | { kind: "done" }
  | { kind: "retry"; errorCount: number; afterMs: number }
  | { kind: "dead"; errorCount: number; reason: DeadReason };

export interface Policy {
  onPartial: Row["on_partial"];
  backoff: number[];
  /** How many attempts at this occurrence have failed before this one. */
  errorCount: number;
}

/** The partial-success rule: what becomes of an occurrence, given how each destination fared in this attempt. */
export function decide(statuses: DestinationStatus[], { onPartial, backoff, errorCount }: Policy): Verdict {
  if (statuses.some(({ kind }) => kind === "deferred")) return { kind: "wait" };

  const failures = statuses.filter((status) => status.kind === "failed");
  if (failures.length === 0) return { kind: "done" };

  const invalid = failures.every(({ code }) => code === "invalid");
  const someDelivered = statuses.some(({ kind }) => kind === "delivered");
  if (someDelivered && onPartial === "advance") {
    return { kind: "dead", errorCount: 0, reason: invalid ? "invalid" : "partial" };
  }
  if (failures.every(({ permanent }) => permanent)) {
    const reason = invalid ? "invalid" : failures.some(({ waitedOut }) => waitedOut) ? "exhausted" : "permanent";
    return { kind: "dead", errorCount: errorCount + 1, reason };
  }

  const afterMs = backoff[errorCount];
  if (afterMs === undefined) return { kind: "dead", errorCount: errorCount + 1, reason: "exhausted" };
  return { kind: "retry", errorCount: errorCount + 1, afterMs };
}
