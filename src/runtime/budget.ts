import type { Clock } from "./clock.ts";
import { CALLS } from "./limits.ts";
import type { Settings } from "./settings.ts";

const RESERVE = { paid: 20, free: 3 };

/**
 * Thrown in place of a call that the invocation cannot afford. The work is then left for later, and does not count as
 * failed.
 */
export class BudgetSpent extends Error {
  override readonly name = "BudgetSpent";
}

/** The time and calls that one invocation has left. Some calls stay in reserve, for writing back. */
export class Budget {
  readonly durationMs: number;
  /** No work starts after this. */
  readonly deadline: number;
  /** No work is waited for after this. */
  readonly endsAt: number;
  readonly #clock: Clock;
  readonly #plan: Settings["plan"];
  #calls: { subrequests: number; d1Calls: number; reserve: number; costliestHook: number };

  constructor(clock: Clock, plan: Settings["plan"], durationMs: number, livesForMs = Infinity) {
    this.durationMs = durationMs;
    this.deadline = clock.startedAt + durationMs;
    this.endsAt = clock.startedAt + livesForMs;
    this.#clock = clock;
    this.#plan = plan;
    this.#calls = { ...CALLS[plan], reserve: RESERVE[plan], costliestHook: 0 };
  }

  /** For later work in the same invocation, which has a time of its own but spends the same calls. */
  renewed(clock: Clock, durationMs: number): Budget {
    const budget = new Budget(clock, this.#plan, durationMs);
    budget.#calls = this.#calls;
    return budget;
  }

  get remainingMs(): number {
    return Math.max(0, this.deadline - this.#clock.now());
  }

  /** Calls that new work may still make. */
  get spareCalls(): number {
    return Math.max(0, Math.min(this.#calls.subrequests, this.#calls.d1Calls) - this.#calls.reserve);
  }

  /** Sets calls aside for the end of some work. Call the function it returns just before making them. */
  reserve(calls: number): () => void {
    this.#calls.reserve += calls;
    return () => {
      this.#calls.reserve -= calls;
    };
  }

  /** A fetch may not use the calls that are kept for writing back. */
  spendFetch(): void {
    if (this.#calls.subrequests <= this.#calls.reserve) throw new BudgetSpent("the invocation has no subrequests left");
    this.#calls.subrequests -= 1;
  }

  spendD1Call(): void {
    if (this.#calls.subrequests < 1 || this.#calls.d1Calls < 1)
      throw new BudgetSpent("the invocation has no D1 calls left");
    this.#calls.subrequests -= 1;
    this.#calls.d1Calls -= 1;
  }

  /** Users' code may not use the calls that are kept for writing back. */
  checkCall(isD1: boolean): void {
    const { subrequests, d1Calls, reserve } = this.#calls;
    if (Math.min(subrequests, isD1 ? d1Calls : Infinity) <= reserve) throw new BudgetSpent("the run has no calls left");
  }

  /** Counts a call that users' code has made through a binding. */
  countCall(isD1: boolean): void {
    this.#calls.subrequests -= 1;
    this.#calls.d1Calls -= Number(isD1);
  }

  /** The most calls that one call of a hook has made. Work is started only while as many are left for it. */
  get costliestHook(): number {
    return this.#calls.costliestHook;
  }

  noteHook(calls: number): void {
    this.#calls.costliestHook = Math.max(this.#calls.costliestHook, calls);
  }

  /** The platform counted more than we did, as it will when users' code calls the global `fetch`. */
  exhaust(): void {
    this.#calls.subrequests = Math.min(this.#calls.subrequests, this.#calls.reserve);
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
