// Users' code shares its invocation's limits with the run that calls it. If it used up D1's calls, the run could not
// record what it has sent. So it gets an `env` whose calls are paid for from the run's budget, and are refused before
// they would reach what is kept for writing back.

import { MINUTE } from "../schedule/time.ts";
import { type Budget, BudgetSpent, type Fetch } from "./budget.ts";
import type { Env } from "./env.ts";
import { HOOK_CALLS } from "./limits.ts";
import type { Settings } from "./settings.ts";
import { type Watcher, watchBinding } from "./watch-binding.ts";

/** The second argument of `prepare`, `onOutcome` and a custom channel's `send`. */
export interface HookContext<Bindings> {
  /** Your Worker's bindings and settings. Use these in place of any others, so that their calls are counted. */
  env: Bindings;
  /** Aborts after `CHANNEL_TIMEOUT_MS`. */
  signal: AbortSignal;
  /** Use it in place of the global one, so that its requests count against the run's limits. */
  fetch: Fetch;
}

/** The meters of the code that is running in this isolate. */
const running = new Set<Meter>();

/** Counts the calls of one piece of users' code, from now until `stop`. */
export class Meter {
  readonly env: Env;
  calls = 0;
  /** The code may have caught this error or wrapped it, so it is kept here. */
  refusal: BudgetSpent | undefined;
  readonly #budget: Budget;
  readonly #startedAt = Date.now();
  #isStopped = false;

  /** `pay` is called for each call before the budget is, and may refuse it by throwing. */
  constructor({ env, budget }: { env: Env; budget: Budget }, pay?: () => void) {
    this.#budget = budget;
    // An invocation that is killed never stops its meters.
    for (const other of running) if (other.#startedAt < this.#startedAt - MINUTE) running.delete(other);
    const watcher: Watcher = {
      mayCall: (isD1) => {
        try {
          if (this.#isStopped) return;
          pay?.();
          budget.checkCall(isD1);
        } catch (error) {
          this.refusal = error as BudgetSpent;
          throw error;
        }
      },
      // Code may keep a client that it made from an earlier `env`. Its calls count against whatever is running now.
      called: (_, isD1) => (this.#isStopped ? [...running].at(-1) : this)?.count(isD1),
    };
    const bindings = new Map<string | symbol, unknown>();
    this.env = new Proxy(
      { ...env },
      {
        get(_, name) {
          if (!bindings.has(name)) bindings.set(name, watchBinding(Reflect.get(env, name), watcher));
          return bindings.get(name);
        },
      },
    );
    running.add(this);
  }

  stop(): void {
    this.#isStopped = true;
    running.delete(this);
  }

  count(isD1: boolean): void {
    this.calls += 1;
    this.#budget.countCall(isD1);
  }
}

/**
 * Calls a hook with an `env` and a `fetch` that are counted.
 * @throws BudgetSpent if one of its calls was refused, unless `stands` says that its answer holds all the same.
 */
export async function callHook<Answer>(
  run: { env: Env; budget: Budget; settings: Settings },
  { fetch, signal, callsToLeave = 0 }: Omit<HookContext<Env>, "env"> & { callsToLeave?: number },
  hook: (context: HookContext<Env>) => Answer | Promise<Answer>,
  stands: (answer: Answer) => boolean = () => false,
): Promise<Answer> {
  const pay = () => {
    if (callsToLeave > 0 && run.budget.spareCalls <= callsToLeave) throw new BudgetSpent("the run has no calls left");
  };
  const meter = new Meter(run, pay);
  const countedFetch: Fetch = async (url, init) => {
    meter.calls += 1;
    try {
      pay();
      return await fetch(url, { signal, ...init });
    } catch (error) {
      if (error instanceof BudgetSpent) meter.refusal = error;
      throw error;
    }
  };
  try {
    const answer = await hook({ env: meter.env, signal, fetch: countedFetch });
    if (!meter.refusal || stands(answer)) return answer;
  } catch (error) {
    if (!meter.refusal) throw error;
  } finally {
    meter.stop();
    run.budget.noteHook(meter.calls);
  }
  // Left for later, it would use up every run in the same way.
  if (meter.calls > HOOK_CALLS[run.settings.plan])
    throw new Error(`it made ${meter.calls} calls, and a run has no more`);
  throw meter.refusal;
}
