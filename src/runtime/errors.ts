// Hands the errors that duebell catches to the app's `onError`, which can neither fail a run nor slow its sends.

import { SECOND } from "../schedule/time.ts";
import type { Budget } from "./budget.ts";
import { withTimeout } from "./clock.ts";
import type { Env } from "./env.ts";
import { Meter } from "./hooks.ts";

/** The longest that an invocation stays for a call of `onError`. */
const WAIT_MS = 2 * SECOND;

/** The second argument of `onError`. */
export interface ErrorContext<Bindings = Env> {
  /** What threw. `channel` is one of your own, and `tick` is any run that delivers. */
  source:
    | "prepare"
    | "resolveSecret"
    | "onOutcome"
    | "unsubscribePage"
    | "channel"
    | "transport"
    | "job"
    | "request"
    | "tick";
  /** Null unless the error is about one notification. */
  notification_id: string | null;
  /** That notification's. */
  tenant: string | null;
  /** Your Worker's bindings and settings. */
  env: Bindings;
}

/** Given each error that duebell catches, as it was thrown. What it throws itself is ignored. */
export type OnError<Bindings = Env> = (error: unknown, context: ErrorContext<Bindings>) => unknown;

export interface ErrorOptions {
  onError?: OnError;
}

/** The notification that some work is for. */
export type About = Pick<ErrorContext, "notification_id" | "tenant">;

export const NO_NOTIFICATION: About = { notification_id: null, tenant: null };

/** What work that was done for all of these is about. */
export function aboutAll([first = NO_NOTIFICATION, ...rest]: About[]): About {
  const shared = (field: keyof About) => (rest.every((one) => one[field] === first[field]) ? first[field] : null);
  return { notification_id: shared("notification_id"), tenant: shared("tenant") };
}

export class Errors {
  readonly #hook: OnError | undefined;
  readonly #env: Env;
  readonly #budget: Budget | undefined;
  readonly #calls = new Set<Promise<unknown>>();

  /** With a `budget`, the hook's calls through `env` are counted. */
  constructor({ onError }: ErrorOptions, env: Env, budget?: Budget) {
    this.#hook = onError;
    this.#env = env;
    this.#budget = budget;
  }

  /** It never rejects. A run does not await it, but awaits `allTold` as it ends. */
  async tell(error: unknown, source: ErrorContext["source"], about = NO_NOTIFICATION): Promise<void> {
    const hook = this.#hook;
    if (!hook) return;
    const meter = this.#budget && new Meter({ env: this.#env, budget: this.#budget });
    const context = { source, ...about, env: meter?.env ?? this.#env };
    const call = withTimeout(WAIT_MS, () => hook(error, context)).catch(() => undefined);
    this.#calls.add(call);
    await call;
    this.#calls.delete(call);
    meter?.stop();
  }

  allTold(): Promise<unknown> {
    return Promise.all(this.#calls);
  }
}
