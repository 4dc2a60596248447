import { WorkerEntrypoint } from "cloudflare:workers";
import { workerContext } from "./api/worker-client.ts";
import { type Client, clientIn } from "./client/client.ts";
import { ENTRIES } from "./operations/list.ts";
import { checkOptions, type WorkerOptions } from "./options.ts";
import type { Env } from "./runtime/env.ts";

export type Entrypoint<Bindings> = new (
  context: ExecutionContext,
  env: Bindings,
) => WorkerEntrypoint<Bindings> & Client<object>;

/** The client's methods, for a service binding. Give it the options that you give `createWorker`. */
export function createEntrypoint<Bindings extends object = Env>(
  given: WorkerOptions<Bindings> = {},
): Entrypoint<Bindings> {
  const options = checkOptions(given);
  class Service extends WorkerEntrypoint<Env> {
    static {
      // RPC offers only what is on the prototype.
      for (const [name] of ENTRIES) {
        Object.defineProperty(Service.prototype, name, {
          value(this: Service, ...args: unknown[]) {
            return Reflect.apply(clientIn(workerContext(this.env, options, this.ctx))[name], undefined, args);
          },
        });
      }
    }
  }
  return Service as unknown as Entrypoint<Bindings>;
}
