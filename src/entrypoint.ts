import { WorkerEntrypoint } from "cloudflare:workers";
import { workerClient } from "./api/worker-client.ts";
import type { Client } from "./client/client.ts";
import { checkOptions, type WorkerOptions } from "./options.ts";
import type { Env } from "./runtime/env.ts";

type Service = Client<object>;
type Args<Method extends keyof Service> = Parameters<Service[Method]>;

type Entrypoint<Bindings> = new (context: ExecutionContext, env: Bindings) => WorkerEntrypoint<Bindings> & Service;

/** The client's methods, for a service binding. Give it the options that you give `createWorker`. */
export function createEntrypoint<Bindings extends object = Env>(
  given: WorkerOptions<Bindings> = {},
): Entrypoint<Bindings> {
  const options = checkOptions(given);
  // RPC offers only what is on the prototype, so each method is written out.
  return class extends WorkerEntrypoint<Bindings> implements Service {
    get #client(): Service {
      return workerClient(this.env as Env, options, this.ctx);
    }

    schedule(...args: Args<"schedule">) {
      return this.#client.schedule(...args);
    }
    scheduleMany(...args: Args<"scheduleMany">) {
      return this.#client.scheduleMany(...args);
    }
    replace(...args: Args<"replace">) {
      return this.#client.replace(...args);
    }
    update(...args: Args<"update">) {
      return this.#client.update(...args);
    }
    reschedule(...args: Args<"reschedule">) {
      return this.#client.reschedule(...args);
    }
    cancel(...args: Args<"cancel">) {
      return this.#client.cancel(...args);
    }
    pause(...args: Args<"pause">) {
      return this.#client.pause(...args);
    }
    resume(...args: Args<"resume">) {
      return this.#client.resume(...args);
    }
    get(...args: Args<"get">) {
      return this.#client.get(...args);
    }
    list(...args: Args<"list">) {
      return this.#client.list(...args);
    }
    deliveries(...args: Args<"deliveries">) {
      return this.#client.deliveries(...args);
    }
    resend(...args: Args<"resend">) {
      return this.#client.resend(...args);
    }
    suppress(...args: Args<"suppress">) {
      return this.#client.suppress(...args);
    }
    unsuppress(...args: Args<"unsuppress">) {
      return this.#client.unsuppress(...args);
    }
    eraseUser(...args: Args<"eraseUser">) {
      return this.#client.eraseUser(...args);
    }
  };
}
