import { createApp } from "./api/app.ts";
import type { CustomChannel } from "./channels/custom.ts";
import type { ResolveSecret } from "./channels/secrets.ts";
import type { Prepare } from "./delivery/prepare.ts";
import { answerDoorbell } from "./jobs/extra-drain.ts";
import { type TickOptions, tick } from "./jobs/tick.ts";
import type { Env } from "./runtime/settings.ts";
import { warmUp } from "./schedule/series.ts";

export interface WorkerOptions<Bindings extends Env = Env> {
  prepare?: Prepare<Bindings>;
  resolveSecret?: ResolveSecret<Bindings>;
  channels?: CustomChannel<Record<string, unknown>, Bindings>[];
}

export function createWorker<Bindings extends Env = Env>(given: WorkerOptions<Bindings> = {}) {
  // Hooks are only ever called with the `env` that the handlers below were given, so they get their own Bindings.
  const options = given as TickOptions;
  const app = createApp(options);
  warmUp();
  return {
    fetch: async (request: Request, env: Bindings, context: ExecutionContext) => app.fetch(request, env, context),
    async scheduled({ scheduledTime, cron }: ScheduledController, env: Bindings): Promise<void> {
      await tick({ scheduledTime, cron }, env, options);
    },
    queue: (batch: MessageBatch, env: Bindings) => answerDoorbell(batch, env, options),
  };
}
