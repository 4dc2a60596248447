// A line is the rows that wait for the same lanes, and its name is their `waiting_on`. Nearly always that is one lane.
// A row with destinations on several closed lanes is in a line that names them all, so that any of them can wake it.

import type { ClaimedRow } from "./row.ts";

export function lineName(lanes: string[]): string {
  const [first = "", ...rest] = [...new Set(lanes)].sort();
  return rest.length === 0 ? first : JSON.stringify([first, ...rest]);
}

/** No lane's name starts with a bracket, since it starts with its channel's type. */
export function lanesOfLine(name: string): string[] {
  return name.startsWith("[") ? JSON.parse(name) : [name];
}

/** Where a row stands in any order of sending: by priority (`rank`, 0 to 2), and then by its occurrence's time. */
export interface Place {
  rank: number;
  at: number;
}

export const RANKS = [0, 1, 2] as const;

export function comparePlaces(a: Place, b: Place): number {
  return a.rank - b.rank || a.at - b.at;
}

/** The order of a line. */
export function compareRows(a: ClaimedRow, b: ClaimedRow): number {
  return (
    (a.rank ?? 0) - (b.rank ?? 0) || a.occurrence_at - b.occurrence_at || Number(a.id > b.id) - Number(a.id < b.id)
  );
}
