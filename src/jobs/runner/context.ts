import { createSecrets, type ResolveSecret } from "../../channels/secrets.ts";
import { clientIn } from "../../client/client.ts";
import { Interrupted } from "../../operations/errors.ts";
import { type ClientOptions, knownChannels } from "../../operations/input/check-channels.ts";
import { BudgetSpent, type Fetch } from "../../runtime/budget.ts";
import { withTimeout } from "../../runtime/clock.ts";
import type { Env } from "../../runtime/env.ts";
import { NO_NOTIFICATION } from "../../runtime/errors.ts";
import { Meter } from "../../runtime/hooks.ts";
import { confirmLease } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import type { JobContext, JobHandler } from "../job.ts";
import type { Allowance } from "./allowance.ts";
import type { Assignment } from "./assignment.ts";
import { type Ending, failure, readEnding } from "./ending.ts";
import { Memory } from "./memory.ts";

export interface HandlerOptions<Bindings = Env> extends ClientOptions {
  /** Looks up the secrets that a job asks for by name. */
  resolveSecret?: ResolveSecret<Bindings>;
}

/** Calls a handler with its context. It never rejects, and ends in time even if the handler does not. */
export async function perform(
  handler: JobHandler,
  assignment: Assignment,
  allowance: Allowance,
  options: HandlerOptions,
): Promise<Ending> {
  const { run } = allowance;
  const { period, attempt, lease } = assignment;
  const counters = new Map<string, number>();
  const timeUp = new AbortController();
  const signal = AbortSignal.any([timeUp.signal, lease.signal]);
  const check = () => {
    if (!lease.lasts(0)) lease.lose();
    signal.throwIfAborted();
  };
  const memory = new Memory(run, assignment, allowance, check);
  const meter = new Meter(run, () => allowance.spend());
  const secrets = createSecrets(run, options.resolveSecret);

  const context: JobContext = {
    period,
    attempt,
    env: meter.env,
    budget: allowance,
    signal,
    fetch: jobFetch(run, signal, check),
    client: clientIn({ db: run.db.behind(check), known: knownChannels(options) }),
    async secret(kind, name) {
      const secret = await secrets({ kind, name, ...NO_NOTIFICATION }, "provider");
      if (typeof secret !== "string") throw new Error(secret.message);
      return secret;
    },
    state: memory,
    once: (key, effect, options) => memory.once(key, effect, options),
    async holdsLease() {
      if (!lease.lasts(0) || !(await run.db.run(confirmLease(lease)))) lease.lose();
      return lease.lasts(0);
    },
    count(more) {
      for (const [name, amount] of Object.entries(more)) counters.set(name, (counters.get(name) ?? 0) + amount);
    },
    now: run.clock.now,
  };

  try {
    const answer = await withTimeout<unknown>(timeLimit(run), (expiry) => {
      expiry.addEventListener("abort", () => timeUp.abort(expiry.reason));
      return handler(context);
    });
    return readEnding(answer, Object.fromEntries(counters));
  } catch (error) {
    // With nothing remembered, going on would repeat the same calls on every tick for ever.
    const goesOn =
      ((error instanceof Interrupted ? error.cause : error) instanceof BudgetSpent || meter.refusal) &&
      memory.progressed;
    if (!goesOn) await run.errors.tell(error, "job");
    return goesOn
      ? readEnding({ more: true }, Object.fromEntries(counters))
      : failure(meter.refusal ?? error, Object.fromEntries(counters));
  } finally {
    meter.stop();
  }
}

/** Half a timeout past the tick's deadline, which leaves the other half for recording the outcome. */
export function timeLimit({ budget, settings }: Run): number {
  return budget.remainingMs + Math.floor(settings.channelTimeoutMs / 2);
}

/** One request at a time, so that jobs never take the connections that delivery needs. */
function jobFetch({ fetch, settings }: Run, signal: AbortSignal, check: () => void): Fetch {
  let previous: Promise<unknown> = Promise.resolve();
  return (url, init) => {
    const send = (limit: AbortSignal) => fetch(url, { ...init, signal: AbortSignal.any([signal, limit]) });
    const response = previous.then(() => {
      check();
      return init?.signal ? send(init.signal) : withTimeout(settings.channelTimeoutMs, send);
    });
    previous = response.catch(() => undefined);
    return response;
  };
}
