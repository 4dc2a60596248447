import type { Row } from "./row.ts";

/** How one destination stands in the attempt under way. */
export type DestinationStatus = { kind: "delivered" } | { kind: "skipped"; code?: string } | Failure | Deferral;

/** What a row's column `standings` has for a destination, by its id. One that merely waits in line has no entry. */
export type Standing = DestinationStatus & {
  /** It was delivered in an earlier attempt, so it does not make this one a partial success. */
  earlier?: boolean;
  /** Set once nothing more is owed to it: its places in `channels`, which the view `dead_letters` leaves out. */
  slots?: number[];
};

export interface Failure {
  kind: "failed";
  code: string;
  message: string;
  permanent: boolean;
  /** It is permanent only because its time to wait for an outage is up. */
  waitedOut?: boolean;
  /** The receiver asked not to be tried again before this. */
  notBefore?: number;
}

/** What a dead letter keeps of a destination that failed. */
export interface DeadCause {
  /** The destination's id. */
  id: string;
  code: string;
  message: string;
  lane: string | null;
  /** A webhook's. Receivers that share a host, and so a lane, fail and are mended each by itself. */
  url?: string;
}

export interface Deferral {
  kind: "deferred";
  code: string;
  until: number;
  /** It goes when its turn comes in its lane's line, and `until` is only the limit on waiting. */
  inLine?: boolean;
  /** The failure that it waits to retry, while a fallback keeps the row's own backoff from being applied. */
  after?: Failure;
}

/** The code of a destination that is in line on an open lane. */
export const NO_TURN_YET = "paced";

export function inLine(code: string, until = Infinity): Deferral {
  return { kind: "deferred", code, until, inLine: true };
}

export function standingsOf(row: Pick<Row, "standings">): Record<string, Standing | undefined> {
  return JSON.parse(row.standings ?? "{}");
}

/** The ids of the destinations that the row knows to have accepted its occurrence. */
export function reachedBy(row: Pick<Row, "standings">): string[] {
  return Object.entries(standingsOf(row)).flatMap(([id, standing]) => (standing?.kind === "delivered" ? id : []));
}

export function causesOf(row: Pick<Row, "causes">): DeadCause[] {
  return JSON.parse(row.causes ?? "[]");
}
