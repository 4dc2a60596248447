// A Worker's clock stands still while it computes, so the CPU time that searches for occurrences take is estimated.

/** An ordinary rule's search costs less than this. */
const CHEAP_MS = 1;
/** Costly searches stop first, so that they cannot use up what ordinary rules need. */
const LIMITS_MS = { costly: 6000, cheap: 14_000 };

/** Thrown in place of a search that the run cannot afford. It says nothing about the rule. */
export class EffortSpent extends Error {
  override readonly name = "EffortSpent";
}

export class Effort {
  #spentMs = 0;

  /** Call it before a search, with what the search may cost. */
  spend(ms: number): void {
    const limit = ms < CHEAP_MS ? LIMITS_MS.cheap : LIMITS_MS.costly;
    if (this.#spentMs >= limit) throw new EffortSpent("the run has no time left for recurrence rules");
    this.add(ms);
  }

  /** For a cost that is known only afterwards. */
  add(ms: number): void {
    this.#spentMs += ms;
  }
}
