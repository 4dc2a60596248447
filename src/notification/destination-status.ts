import type { Row } from "./row.ts";

/** How one destination stands in the attempt under way. Stored, by destination id, in the row's `standings`. */
export type DestinationStatus = { kind: "delivered" } | { kind: "skipped"; code?: string } | Failure | Deferral;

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
  /** The lane in whose line it waits. It goes when its turn comes, and `until` is only the limit on waiting. */
  lane?: string;
  /** The failure that it waits to retry, while a fallback keeps the row's own backoff from being applied. */
  after?: Failure;
}

/** A deferral with no wait: the row stays due, and is looked at afresh. */
export function withdrawn(now: number, code = "withdrawn"): Deferral {
  return { kind: "deferred", code, until: now };
}

export function storedStatuses(row: Pick<Row, "standings">): Record<string, DestinationStatus | undefined> {
  return JSON.parse(row.standings ?? "{}");
}
