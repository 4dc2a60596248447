import type { ClaimedRow } from "../../notification/row.ts";
import { findUnusableValue } from "../../notification/stored-values.ts";
import { type ClaimedRows, identitiesOf } from "../claimed-rows.ts";
import { hasCrashedTooOften, needsIsolation, takeLeastCrashed } from "../crash-isolation.ts";
import { deadLetter, leaveDue, refuse } from "../rules/transition.ts";
import type { Claimed } from "./claim-shares.ts";

const CRASHED = "the invocation died each time this row was tried";

/** Keeps back the claimed rows that it is not safe to work on straight away. */
export class Screen {
  readonly #rows: ClaimedRows;
  readonly #isolated = new Map<ClaimedRow, Claimed>();
  #beingTried: ClaimedRow | undefined;

  constructor(rows: ClaimedRows) {
    this.#rows = rows;
  }

  /** Takes rows on, and gives those that can go ahead. `known` are the identities from before they were claimed. */
  pass(claimed: Claimed[], known: Set<string>, now: number): Claimed[] {
    return claimed.filter((one) => {
      const { row } = one;
      this.#rows.take(row);
      const sharesKeys = !this.#rows.isBack(row) && identitiesOf(row).some((identity) => known.has(identity));
      for (const identity of identitiesOf(row)) known.add(identity);

      const unusable = findUnusableValue(row);

      // Another claimed row has the same delivery keys. Give this one up, or both could send before either records it.
      if (sharesKeys) this.#rows.settle(row, leaveDue(row, now));
      else if (unusable) this.#rows.settle(row, refuse(row, unusable, now));
      else if (hasCrashedTooOften(row)) this.#rows.settle(row, deadLetter(row, "exhausted", "crashed", CRASHED, now));
      else if (needsIsolation(row)) this.#isolated.set(row, one);
      else return true;
      return false;
    });
  }

  /** A row is waiting to be tried by itself, and the one before it has ended. */
  get hasIsolatedRow(): boolean {
    return this.#isolated.size > 0 && !(this.#beingTried && this.#rows.has(this.#beingTried));
  }

  takeIsolatedRow(): Claimed {
    this.#beingTried = takeLeastCrashed([...this.#isolated.keys()]) as ClaimedRow;
    const claimed = this.#isolated.get(this.#beingTried) as Claimed;
    this.#isolated.delete(this.#beingTried);
    return claimed;
  }

  /** Gives up the rows that there was no time to try, and answers whether there were any. */
  giveUp(): boolean {
    const rows = [...this.#isolated.keys()];
    for (const row of rows) this.#rows.settle(row);
    this.#isolated.clear();
    return rows.length > 0;
  }
}
