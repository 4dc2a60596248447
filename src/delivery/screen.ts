// Keeps back the claimed rows that it is not safe to work on straight away.
//
// A row can kill the invocation that works on it, for example through a hook that runs out of memory. Every row that
// was claimed at the time is then taken over, and the same happens again. To find the one at fault, rows that have
// been through this are isolated: tried one at a time, each with its crash count (`strikes`) raised beforehand.

import type { ClaimedRow } from "../notification/row.ts";
import { findUnusableValue } from "../notification/stored-values.ts";
import { SECOND } from "../schedule/time.ts";
import { type ClaimedRows, occurrenceKey } from "./claimed-rows.ts";
import { deadLetter, putOff, refuse } from "./rules/transition.ts";

/** A single crash is usually a deploy that ended the run, so it takes two. */
const TAKEOVERS_BEFORE_ISOLATION = 2;
/** A harmless row can be counted twice for the crashes of a new row that has not been isolated yet. */
const CRASHES_ALLOWED = 3;
const CRASHED = "the invocation died each time this row was tried";

export class Screen {
  readonly #rows: ClaimedRows;
  readonly #isolated: ClaimedRow[] = [];
  #beingTried: ClaimedRow | undefined;

  constructor(rows: ClaimedRows) {
    this.#rows = rows;
  }

  /** Of these newly claimed rows, gives those that can go ahead. */
  pass(fresh: ClaimedRow[], now: number): ClaimedRow[] {
    const isFresh = new Set(fresh);
    const known = new Set(this.#rows.all.flatMap((row) => (isFresh.has(row) ? [] : identitiesOf(row))));
    return fresh.filter((row) => {
      const sharesKeys = identitiesOf(row).some((identity) => known.has(identity));
      for (const identity of identitiesOf(row)) known.add(identity);
      const unusable = findUnusableValue(row);
      const crashed =
        row.strikes >= CRASHES_ALLOWED ? deadLetter(row, "exhausted", "crashed", CRASHED, now) : undefined;
      const ending = unusable ? refuse(row, unusable, now) : crashed;

      // Another claimed row has the same delivery keys. This one waits, or both could send before either records it.
      if (sharesKeys) this.#rows.settle(row, putOff(row, now + SECOND));
      else if (ending) {
        this.#rows.count(row);
        this.#rows.settle(row, ending);
      } else if (row.takeovers >= TAKEOVERS_BEFORE_ISOLATION) this.#isolated.push(row);
      else return true;
      return false;
    });
  }

  /** A row is waiting to be tried by itself, and the one before it has ended. */
  get hasIsolatedRow(): boolean {
    return this.#isolated.length > 0 && !(this.#beingTried && this.#rows.turns(this.#beingTried).length > 0);
  }

  /** The row that is least likely to crash, so that harmless rows get through before the run dies again. */
  takeIsolatedRow(): ClaimedRow {
    this.#beingTried = this.#isolated.sort((a, b) => a.strikes - b.strikes).shift() as ClaimedRow;
    return this.#beingTried;
  }

  /** Gives up the rows that there was no time to try, and answers whether there were any. */
  giveUp(): boolean {
    const rows = this.#isolated.splice(0);
    for (const row of rows) this.#rows.settle(row);
    return rows.length > 0;
  }
}

/** Two rows that share one of these could make the same sends, because one replaced the other or is its leftover. */
function identitiesOf(row: ClaimedRow): string[] {
  return [`row ${row.id}`, occurrenceKey(row)];
}
