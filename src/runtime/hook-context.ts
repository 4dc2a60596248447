import type { Fetch } from "./budget.ts";

/** The second argument of `prepare`, `onOutcome` and a custom channel's `send`. */
export interface HookContext<Bindings> {
  /** Your Worker's bindings and settings. */
  env: Bindings;
  /** Aborts after `CHANNEL_TIMEOUT_MS`. */
  signal: AbortSignal;
  /** Use it in place of the global one, so that its requests count against the run's limits. */
  fetch: Fetch;
}
