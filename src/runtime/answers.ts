// Asks a hook about many items, within what the run can afford.

import { isBatched, MOST_AT_ONCE } from "./batched.ts";
import { BudgetSpent } from "./budget.ts";
import { sleep, TimedOut } from "./clock.ts";
import { CALLS_AFTER_HOOK, HOOK_CALLS } from "./limits.ts";
import type { Run } from "./run.ts";

interface Question<Item, Answer> {
  item: Item;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/**
 * A plain hook is asked about up to 100 items at the same time. A batched hook is given up to 100 in a call, and one
 * call at a time. If it throws, the list is halved until the item at fault is found, so that one item fails no other. If
 * it does not answer, halving would take too long, so each item is asked about alone.
 */
export class Answers<Item, Answer> {
  readonly #run: Run;
  readonly #isBatched: boolean;
  readonly #ask: (items: Item[]) => Promise<Answer[]>;
  readonly #together: Question<Item, Answer>[] = [];
  readonly #alone: Question<Item, Answer>[] = [];
  #running = 0;
  #isAskingTogether = false;
  #isAboutToStart = false;
  #knowsItsCalls = false;
  /** So many of the first items are known to include one that it throws for. */
  #suspects = 0;
  /** How many to give it next, which is twice as many as it has answered since it last threw for one. */
  #size = MOST_AT_ONCE;
  #answeredSinceFault = 0;

  constructor(run: Run, hook: object | undefined, ask: (items: Item[]) => Promise<Answer[]>) {
    this.#run = run;
    this.#isBatched = isBatched(hook);
    this.#ask = ask;
  }

  get isAsking(): boolean {
    return this.#running > 0;
  }

  /** @throws what the hook threw for this item, or BudgetSpent. */
  about(item: Item): Promise<Answer> {
    return new Promise((resolve, reject) => {
      (this.#isBatched ? this.#together : this.#alone).push({ item, resolve, reject });
      if (this.#isAboutToStart) return;
      // The other sends of the same claim ask within the same moment.
      this.#isAboutToStart = true;
      void sleep(0).then(() => {
        this.#isAboutToStart = false;
        this.#startCalls();
      });
    });
  }

  #startCalls(): void {
    if (this.#together.length > 0 && !this.#isAskingTogether && this.#hasRoom()) this.#count(this.#askTogether());
    while (this.#alone.length > 0 && this.#hasRoom())
      this.#count(this.#askAlone(this.#alone.shift() as Question<Item, Answer>));
    if (this.#running > 0) return;
    for (const { reject } of [...this.#together.splice(0), ...this.#alone.splice(0)])
      reject(new BudgetSpent("the run has no calls or time left for the hook"));
  }

  /** Hooks that ran out of calls together would do so in every run. So until one has ended, each gets all that it may use. */
  #hasRoom(): boolean {
    const { budget, settings } = this.#run;
    if (budget.remainingMs === 0 || this.#running >= MOST_AT_ONCE) return false;
    if (this.#running === 0)
      return !this.#knowsItsCalls || budget.spareCalls >= CALLS_AFTER_HOOK + budget.costliestHook;
    const calls = this.#knowsItsCalls ? 2 * budget.costliestHook + 1 : HOOK_CALLS[settings.plan];
    return budget.spareCalls >= CALLS_AFTER_HOOK + calls * (this.#running + 1);
  }

  #count(call: Promise<void>): void {
    this.#running += 1;
    void call.then(() => {
      this.#running -= 1;
      this.#knowsItsCalls = true;
      this.#startCalls();
    });
  }

  #askAlone({ item, resolve, reject }: Question<Item, Answer>): Promise<void> {
    return this.#ask([item]).then(([answer]) => resolve(answer as Answer), reject);
  }

  async #askTogether(): Promise<void> {
    const asked = this.#together.splice(0, this.#suspects > 0 ? Math.ceil(this.#suspects / 2) : this.#size);
    this.#isAskingTogether = true;
    try {
      const answers = await this.#ask(asked.map(({ item }) => item));
      for (const [index, { resolve }] of asked.entries()) resolve(answers[index] as Answer);
      this.#suspects = Math.max(0, this.#suspects - asked.length);
      this.#answeredSinceFault += asked.length;
      this.#size = Math.min(MOST_AT_ONCE, Math.max(this.#size, 2 * this.#answeredSinceFault));
    } catch (error) {
      this.#suspects = 0;
      if (asked.length === 1 || error instanceof BudgetSpent) {
        for (const { reject } of asked) reject(error);
        this.#size = Math.min(MOST_AT_ONCE, Math.max(1, 2 * this.#answeredSinceFault));
        this.#answeredSinceFault = 0;
      } else if (error instanceof TimedOut) this.#alone.push(...asked);
      else {
        this.#together.unshift(...asked);
        this.#suspects = asked.length;
      }
    }
    this.#isAskingTogether = false;
  }
}
