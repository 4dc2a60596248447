// A row can kill the invocation that works on it, for example through a hook that runs out of memory. Every row that
// was claimed at the time is then taken over, and the same happens again. To find the one at fault, rows that have
// been through this are tried one at a time, each with its crash count (the column `strikes`) raised beforehand.

import type { ClaimedRow } from "../notification/row.ts";

/** A single crash is usually a deploy that ended the run, so it takes two. */
const TAKEOVERS_BEFORE_ISOLATION = 2;
/** A harmless row can be counted twice for the crashes of a new row that has not been isolated yet. */
const CRASHES_ALLOWED = 3;

export function needsIsolation(row: ClaimedRow): boolean {
  return row.takeovers >= TAKEOVERS_BEFORE_ISOLATION;
}

export function hasCrashedTooOften(row: ClaimedRow): boolean {
  return row.strikes >= CRASHES_ALLOWED;
}

/** Removes the row that is least likely to crash, so that harmless rows get through before the run dies again. */
export function takeLeastCrashed(rows: ClaimedRow[]): ClaimedRow | undefined {
  return rows.sort((a, b) => a.strikes - b.strikes).shift();
}
