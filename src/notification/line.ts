// A line is the rows of one priority and one tenant that wait for the same lane, oldest first. A row is in one line
// for each lane that it still has to be sent on, and lists its places in its column `lines`.

import type { Row } from "./row.ts";

/** Priorities as numbers, from `high` to `low`. */
export const RANKS = [0, 1, 2] as const;

export interface LineKey {
  rank: number;
  lane: string;
  /** Empty for rows that have none. */
  tenant: string;
}

export interface Place {
  lane: string;
  /** The provider's lane, if `lane` is a part of it. */
  within?: string;
  /** The lane that `duebell_status` names, if that is not `lane`. */
  shown_as?: string;
  /** The start of its destination's id: enough to tell destinations apart, and too little to stand for an address. */
  to: string;
}

export function markOf(destinationId: string): string {
  return destinationId.slice(0, 4);
}

/** The lines that a row is in when it has these `lines`. */
export function linesOf({ rank, tenant }: Pick<Row, "rank" | "tenant">, lines: string | null | undefined): LineKey[] {
  const places: Place[] = JSON.parse(lines ?? "[]");
  return places.map(({ lane }) => ({ rank: rank ?? 0, lane, tenant: tenant ?? "" }));
}
