import { createApp } from "./app.ts";
import { checkOptions, type WorkerOptions } from "./options.ts";
import type { Env } from "./runtime/env.ts";
import { warmUp } from "./schedule/series.ts";
import { consume, sendNowById } from "./tick/extra-drain.ts";
import { tick } from "./tick/tick.ts";

/** A plain object, so that a Worker with handlers of its own can spread it or call into it. */
export interface Handlers<Bindings = Env> {
  /** Serves `/console`, `/unsubscribe`, `/health`, `/metrics`, `/openapi.json` and the API under `/v1`. */
  fetch(request: Request, env: Bindings, context: ExecutionContext): Promise<Response>;
  /** Runs a tick. Call it from a cron that fires every minute, and await it. */
  scheduled(controller: ScheduledController, env: Bindings, context?: ExecutionContext): Promise<void>;
  /** Consumes `DELIVERY_QUEUE`, if you have one. */
  queue(batch: MessageBatch, env: Bindings, context?: ExecutionContext): Promise<void>;
  /**
   * Sends these notifications now, if they are due. It never rejects, so you can hand it to
   * `ctx.waitUntil` after your own `db.batch()`. The next tick sends any that it could not.
   */
  sendNow(ids: readonly string[], env: Bindings): Promise<void>;
}

/**
 * The handlers of a Worker that sends notifications. Export them as your default, or call them from your own.
 * @throws InvalidInput naming the option that is wrong.
 */
export function createWorker<Bindings extends Env = Env>(given: WorkerOptions<Bindings> = {}): Handlers<Bindings> {
  const options = checkOptions(given);
  const app = createApp(options);
  warmUp();
  return {
    fetch: async (request, env, context) => app.fetch(request, env, context),
    async scheduled({ scheduledTime, cron }, env) {
      await tick({ scheduledTime, cron }, env, options);
    },
    queue: (batch, env) => consume(batch, env, options),
    sendNow: (ids, env) => sendNowById(ids, env, options),
  };
}
