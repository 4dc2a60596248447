import type { Clock } from "./clock.ts";
import { CALLS } from "./limits.ts";
import type { Settings } from "./settings.ts";

const RESERVE = { paid: 20, free: 3 };

/** Thrown in place of a call that the invocation cannot afford. It is a truncation, never a failed send. */
export class BudgetSpent extends Error {
  override readonly name = "BudgetSpent";
}

/** The time and calls that one invocation has left. Some calls stay in reserve, for writing back. */
export class Budget {
  readonly durationMs: number;
  readonly deadline: number;
  readonly #clock: Clock;
  #subrequests: number;
  #d1Calls: number;
  #reserve: number;

  constructor(clock: Clock, plan: Settings["plan"], durationMs: number) {
    this.durationMs = durationMs;
    this.deadline = clock.startedAt + durationMs;
    this.#clock = clock;
    this.#subrequests = CALLS[plan].subrequests;
    this.#d1Calls = CALLS[plan].d1Calls;
    this.#reserve = RESERVE[plan];
  }

  get remainingMs(): number {
    return Math.max(0, this.deadline - this.#clock.now());
  }

  /** Calls that new work may still make. */
  get spareCalls(): number {
    return Math.max(0, Math.min(this.#subrequests, this.#d1Calls) - this.#reserve);
  }

  /** Sets calls aside for the end of some work. Call the function it returns just before making them. */
  reserve(calls: number): () => void {
    this.#reserve += calls;
    return () => {
      this.#reserve -= calls;
    };
  }

  /** A fetch never dips into the reserve. */
  spendFetch(): void {
    if (this.#subrequests <= this.#reserve) throw new BudgetSpent("the invocation has no subrequests left");
    this.#subrequests -= 1;
  }

  spendD1Call(): void {
    if (this.#subrequests < 1 || this.#d1Calls < 1) throw new BudgetSpent("the invocation has no D1 calls left");
    this.#subrequests -= 1;
    this.#d1Calls -= 1;
  }

  /** Counts a call that users' code is assumed to have made through a binding of its own. */
  assumeCall(): void {
    if (this.spareCalls === 0) return;
    this.#subrequests -= 1;
    this.#d1Calls -= 1;
  }

  /** The platform counted more than we did, as it will when users' own code makes calls. */
  exhaust(): void {
    this.#subrequests = Math.min(this.#subrequests, this.#reserve);
  }
}

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

export function budgetedFetch(budget: Budget): Fetch {
  return async (url, init) => {
    budget.spendFetch();
    try {
      return await fetch(url, init);
    } catch (error) {
      if (!/too many subrequests/i.test(String(error))) throw error;
      budget.exhaust();
      throw new BudgetSpent("the platform allows no more subrequests");
    }
  };
}
