import { RANKS } from "../../notification/line.ts";
import type { Settings } from "../../runtime/settings.ts";
import { SECOND } from "../../schedule/time.ts";
import type { DuePage, DueRow } from "../../store/queue/read-due.ts";

/**
 * How many due rows a run reads, apart from those that it claims. On the Free plan each page uses a call that a send
 * could have had.
 */
const BUDGET = {
  paid: { pageRows: 1000, rows: 200_000, repeats: true },
  free: { pageRows: 500, rows: 1500, repeats: false },
};
/** A run that is busy anyway looks this often for rows that have come due, or more often if ticks poll. */
export function lookAgainMs({ pollIntervalMs = Infinity }: Pick<Settings, "pollIntervalMs">): number {
  return Math.min(2 * SECOND, pollIntervalMs);
}
/** Listed rows are still due, and are read again on each pass, so a pass waits longer the more of them there are. */
const MS_PER_LISTED_ROW = 2;

interface Pass {
  rank: number;
  after: DuePage["after"];
  endedAt: number | undefined;
  /** This run has itself made a row due since the pass began. */
  outdated: boolean;
}

export type PageToRead = Pick<DuePage, "rank" | "after" | "limit">;

/** Keeps a run's place in its passes over the due rows, of which there is one for each priority. */
export class DueScan {
  readonly #passes: Pass[] = RANKS.map((rank) => ({ rank, after: undefined, endedAt: undefined, outdated: false }));
  readonly #pageRows: number;
  readonly #lookAgainMs: number;
  readonly #repeats: boolean;
  #rowsLeft: number;

  constructor({ plan, pollIntervalMs }: Pick<Settings, "plan" | "pollIntervalMs">, once: boolean) {
    this.#lookAgainMs = lookAgainMs({ pollIntervalMs });
    this.#pageRows = BUDGET[plan].pageRows;
    this.#repeats = BUDGET[plan].repeats && !once;
    this.#rowsLeft = BUDGET[plan].rows;
  }

  /** There may be due rows that it has not read. */
  get isUnfinished(): boolean {
    return this.#passes.some(({ endedAt, outdated }) => endedAt === undefined || outdated);
  }

  /** A pass is part of the way through, and can go on. */
  get isUnderWay(): boolean {
    return this.#rowsLeft > 0 && this.#passes.some(({ after }) => after !== undefined);
  }

  outdate(rank: number): void {
    const pass = this.#passes[rank];
    if (pass) pass.outdated = true;
  }

  /** Starts again the passes for which it is time. `listed` counts the rows of a rank that the run has listed. */
  restart(now: number, listed: (rank: number) => number): void {
    for (const pass of this.#passes) {
      if (pass.endedAt === undefined || !(pass.outdated || this.#repeats)) continue;
      const waitMs = Math.max(pass.outdated ? 0 : this.#lookAgainMs, listed(pass.rank) * MS_PER_LISTED_ROW);
      if (now - pass.endedAt >= waitMs) Object.assign(pass, { endedAt: undefined, outdated: false });
    }
  }

  nextPages(): PageToRead[] {
    if (this.#rowsLeft <= 0) return [];
    const open = this.#passes.filter(({ endedAt }) => endedAt === undefined);
    return open.map(({ rank, after }) => ({ rank, after, limit: this.#pageRows }));
  }

  advance({ rank, limit }: PageToRead, rows: DueRow[], now: number): void {
    this.#rowsLeft -= rows.length;
    const place = rows.length < limit ? { after: undefined, endedAt: now } : { after: rows.at(-1) };
    Object.assign(this.#passes[rank] as Pass, place);
  }
}
