// All runs are the same loop. They differ in what is here: the size of their budget, and the lanes that they look at.

import { SECOND } from "../schedule/time.ts";

export interface Scope {
  /** A tick ends the holds that no row waits for. One that is started by hand also probes every hold, due or not. */
  tick?: "scheduled" | "by hand";
  /** Of the due rows, only these join their lines, and only the lanes that they join are worked. */
  only?: string[];
  /** If it is less than `TICK_LIMIT`. */
  rowLimit?: number;
  /** The run before this one died, so no code of the user's is run on a row until it has been claimed. */
  afterCrash?: boolean;
}

/** The Free plan allows 50 calls of any kind, so there D1 is called less often, and there is less to read. */
export const SIZES = {
  paid: {
    flushEveryMs: 500,
    horizonMs: 2 * SECOND,
    rows: Infinity,
    rulesRows: 50_000,
    pageRows: 1000,
    pages: 100,
    lines: 10_000,
  },
  free: {
    flushEveryMs: 5 * SECOND,
    horizonMs: 10 * SECOND,
    rows: 200,
    rulesRows: 200,
    pageRows: 500,
    pages: 3,
    lines: 500,
  },
} satisfies Record<string, Sizes>;

interface Sizes {
  /** How long what has been sent may go unrecorded. */
  flushEveryMs: number;
  /** How long a run acts on what it last heard from D1, and how far ahead of their turn it claims rows. */
  horizonMs: number;
  /** The most rows that it claims, whatever `TICK_LIMIT` is. */
  rows: number;
  /** The most that it claims only to apply the rules to them. */
  rulesRows: number;
  /** Due rows join in pages of this size, and a run catches up on so many full ones. */
  pageRows: number;
  pages: number;
  /** How many lines it chooses among. */
  lines: number;
}
