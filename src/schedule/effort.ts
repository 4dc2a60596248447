// A Worker's clock stands still while it computes, so the CPU time that searches for occurrences take is estimated from
// how far each may go. A search is first tried within narrow limits, which nearly every rule keeps to.

/** In estimated milliseconds. Long searches stop first, so that they cannot use up what ordinary rules need. */
const LIMITS = { long: 6000, short: 14_000 };

/** Thrown in place of a search that the run cannot afford. It says nothing about the rule. */
export class EffortSpent extends Error {
  override readonly name = "EffortSpent";
}

export class Effort {
  #spentMs = 0;

  spend(search: keyof typeof LIMITS, ms: number): void {
    if (this.#spentMs >= LIMITS[search]) throw new EffortSpent("the run has no time left for recurrence rules");
    this.#spentMs += ms;
  }
}
