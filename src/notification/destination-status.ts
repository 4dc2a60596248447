import { DAY } from "../schedule/time.ts";
import type { Row } from "./row.ts";

/** How one destination stands in the attempt under way. Stored, by destination id, in the row's `standings`. */
export type DestinationStatus = { kind: "delivered" } | { kind: "skipped" } | Failure | Deferral;

export interface Failure {
  kind: "failed";
  code: string;
  message: string;
  permanent: boolean;
  /** The receiver asked not to be tried again before this. */
  notBefore?: number;
}

export interface Deferral {
  kind: "deferred";
  code: string;
  until: number;
  /** The closed lane whose opening ends the wait early. */
  lane?: string;
  /** When the destination was first deferred. Set as the deferral is recorded. */
  since?: number;
}

/** The longest that a destination is deferred before it has failed for good. */
const MAX_DEFERRAL_MS = DAY;

/** A deferral with no wait: the row keeps its place in the queue, and is looked at afresh. */
export function withdrawn(now: number, code = "withdrawn"): Deferral {
  return { kind: "deferred", code, until: now };
}

export function storedStatuses(row: Pick<Row, "standings">): Record<string, DestinationStatus | undefined> {
  return JSON.parse(row.standings ?? "{}");
}

/** Dates a deferral from the first one in an unbroken run of them, and turns it into a failure after a day. */
export function continueDeferral(
  deferral: Deferral,
  before: DestinationStatus | undefined,
  now: number,
): Deferral | Failure {
  const since = (before?.kind === "deferred" ? before.since : undefined) ?? now;
  const limit = since + MAX_DEFERRAL_MS;
  if (now < limit) return { ...deferral, since, until: Math.min(deferral.until, limit) };
  return { kind: "failed", code: deferral.code, message: `deferred for 24 hours (${deferral.code})`, permanent: true };
}
