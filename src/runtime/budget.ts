import type { Clock } from "./clock.ts";
import type { Settings } from "./settings.ts";

/** The lower of the figures that Cloudflare gives, with D1 calls counted as subrequests too. */
const LIMITS = {
  paid: { subrequests: 10_000, d1Calls: 1000, reserve: 20 },
  free: { subrequests: 50, d1Calls: 50, reserve: 3 },
};

/** Thrown in place of a call that the invocation cannot afford. It is a truncation, never a failed send. */
export class BudgetSpent extends Error {
  override readonly name = "BudgetSpent";
}

/** The time and calls that one invocation has left. Some calls stay in reserve, for writing back. */
export class Budget {
  readonly deadline: number;
  readonly #clock: Clock;
  #subrequests: number;
  #d1Calls: number;
  #reserve: number;

  constructor(clock: Clock, plan: Settings["plan"], durationMs: number) {
    this.deadline = clock.startedAt + durationMs;
    this.#clock = clock;
    this.#subrequests = LIMITS[plan].subrequests;
    this.#d1Calls = LIMITS[plan].d1Calls;
    this.#reserve = LIMITS[plan].reserve;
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
