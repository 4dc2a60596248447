import { BudgetSpent } from "../../runtime/budget.ts";
import type { Run } from "../../runtime/run.ts";
import type { JobBudget } from "../job.ts";

/**
 * The part of an invocation's budget that jobs may spend. While delivery runs, that is a share which is reserved for
 * them, so that neither side can starve the other. Once it is widened, it is also whatever is left.
 */
export class Allowance implements JobBudget {
  /** The run as jobs see it: each of its calls is paid for from here. */
  readonly run: Run;
  /** One for each call that is reserved in the budget: calling it frees that call. */
  readonly #share: (() => void)[] = [];
  #widened = false;

  constructor(run: Run) {
    this.run = {
      ...run,
      db: run.db.behind(() => this.spend()),
      fetch: async (url, init) => {
        this.spend();
        return run.fetch(url, init);
      },
    };
  }

  get remainingMs(): number {
    return this.run.budget.remainingMs;
  }

  get remainingCalls(): number {
    return this.#share.length + (this.#widened ? this.run.budget.spareCalls : 0);
  }

  claimShare(calls: number): void {
    for (let call = 0; call < calls; call++) this.#share.push(this.run.budget.reserve(1));
  }

  widen(): void {
    this.#widened = true;
  }

  returnShare(): void {
    for (const free of this.#share.splice(0)) free();
  }

  reserve(calls: number): () => void {
    if (calls > this.remainingCalls) throw spent();
    this.claimShare(calls - this.#share.length);
    const reserved = this.#share.splice(0, calls);
    return () => void this.#share.push(...reserved.splice(0));
  }

  /** Pays for one call that is about to be made. */
  spend(): void {
    if (this.remainingCalls < 1) throw spent();
    this.#share.pop()?.();
  }
}

function spent(): BudgetSpent {
  return new BudgetSpent("jobs have no calls left in this tick");
}
