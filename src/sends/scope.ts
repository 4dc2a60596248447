// All runs are the same two loops. They differ in what is here: the rows that they are for, and the size of their budget.

import { SECOND } from "../schedule/time.ts";

/** A run stays for a lane whose pace or pause ends within this long. Any other is left to later runs. */
export const STAY_MS = 25 * SECOND;

export interface Scope {
  /** Of the due rows, only these are planned, and only the lanes that they wait for are served. */
  only?: string[];
  /** The most sends, if that is less than `TICK_LIMIT`. */
  sendLimit?: number;
  /** The tick before this one died. */
  afterCrash?: boolean;
}

export interface Sizes {
  /** The most sends in a run, whatever `TICK_LIMIT` is. */
  sends: number;
  /** How much work each channel has claimed, and how long a claim lasts. */
  claimAheadMs: number;
  claimLastsMs: number;
  /** How long what has been sent may go unrecorded. */
  writeEveryMs: number;
  /** How often the planner looks while the sender is at work. */
  planEveryMs: number;
  /** The planner reads this many rows at a time, and takes on this many due rows in a run. */
  pageRows: number;
  dueRows: number;
  /** The calls that the sender leaves the planner, to finish the rows that it has sent. */
  plannerCalls: number;
}

/** The Free plan allows 50 calls of any kind, so there D1 is called less often, and there is less to read. */
export const SIZES = {
  paid: {
    sends: Infinity,
    claimAheadMs: 1200,
    claimLastsMs: 2 * SECOND,
    writeEveryMs: 500,
    planEveryMs: 2 * SECOND,
    pageRows: 500,
    dueRows: 50_000,
    plannerCalls: 12,
  },
  free: {
    sends: 200,
    claimAheadMs: 9 * SECOND,
    claimLastsMs: 10 * SECOND,
    writeEveryMs: 10 * SECOND,
    planEveryMs: 20 * SECOND,
    pageRows: 500,
    dueRows: 500,
    plannerCalls: 2,
  },
} satisfies Record<string, Sizes>;
