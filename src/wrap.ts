// Shares a Worker's events between duebell and the app. What is not duebell's reaches the app as it came.

import { InvalidInput } from "./input/invalid-input.ts";
import type { Env } from "./runtime/env.ts";
import { isEveryMinute } from "./schedule/time.ts";

export interface EventHandlers<Bindings> {
  /** Serves `/console`, `/unsubscribe`, `/health`, `/metrics`, `/openapi.json` and the API under `/v1`. */
  fetch(request: Request, env: Bindings, context: ExecutionContext): Promise<Response>;
  /** Runs a tick. Call it from a cron that fires every minute, and await it. */
  scheduled(controller: ScheduledController, env: Bindings, context?: ExecutionContext): Promise<void>;
  /** Consumes `DELIVERY_QUEUE`, if you have one. */
  queue(batch: MessageBatch, env: Bindings, context?: ExecutionContext): Promise<void>;
}

/** For `wrap`. */
export interface WrapOptions {
  /** Your `scheduled` handler is called for the every-minute cron too, beside the tick. */
  everyMinute?: boolean;
}

export type Wrapped<App> = App & EventHandlers<object>;

interface Duebell extends EventHandlers<Env> {
  hasRoute(request: Request, env: Env): boolean;
  isOwnMessage(message: Message): boolean;
  /** Cloudflare's e-mail events are about all of a domain's mail, so both sides get them. */
  isSharedMessage(message: Message): boolean;
}

/** An instance of a class has these on its prototype, where spreading would miss them. */
const OTHER_HANDLERS = ["email", "tail", "tailStream", "trace", "connect", "test"];

export function wrap<App extends object>(given: App, duebell: Duebell, options: WrapOptions = {}): Wrapped<App> {
  if (typeof given !== "object" || given === null) {
    throw new InvalidInput(
      "app",
      "must be an object with handlers, or a Hono app. From a class, call duebell's handlers yourself",
    );
  }
  const app: Partial<EventHandlers<Env>> = given;
  const others = OTHER_HANDLERS.flatMap((name) => {
    const handler: unknown = Reflect.get(app, name);
    return typeof handler === "function" && !Object.hasOwn(app, name) ? [[name, handler.bind(app)]] : [];
  });

  const shared: EventHandlers<Env> = {
    fetch: async (request, env, context) =>
      app.fetch && !duebell.hasRoute(request, env)
        ? app.fetch(request, env, context)
        : duebell.fetch(request, env, context),

    async scheduled(controller, env, context) {
      const isOurs = isEveryMinute(controller.cron) || !app.scheduled;
      await allEnded(
        async () => isOurs && duebell.scheduled(controller, env, context),
        async () => (!isOurs || options.everyMinute) && app.scheduled?.(controller, env, context),
      );
    },

    async queue(batch, env, context) {
      const ours = batch.messages.filter(duebell.isOwnMessage);
      const theirs = batch.messages.filter((message) => !ours.includes(message));
      const ofBoth = theirs.filter(duebell.isSharedMessage);
      if (!app.queue) return duebell.queue(batch, env, context);
      if (ours.length === 0 && ofBoth.length === 0) return app.queue(batch, env, context);
      // Each side's messages are acknowledged when it ends well, so that the other's failure does not bring them back.
      const handle = async (side: typeof app, messages: Message[]) => {
        if (messages.length === 0) return;
        const part = partOf(batch, messages);
        await side.queue?.(part, env, context);
        part.ackAll();
      };
      // duebell goes first, so that the app cannot acknowledge a message that duebell has failed on.
      const handleInTurn = async () => {
        const part = partOf(batch, ofBoth);
        try {
          if (ofBoth.length > 0) await duebell.queue(part, env, context);
        } catch (error) {
          part.retryAll();
          throw error;
        } finally {
          await handle(app, theirs);
        }
      };
      await allEnded(() => handle(duebell, ours), handleInTurn);
    },
  };
  return { ...given, ...Object.fromEntries(others), ...shared };
}

/** The invocation ends with its handler, so one side's failure is thrown only when the other has finished. */
async function allEnded(...sides: (() => Promise<unknown>)[]): Promise<void> {
  const results = await Promise.allSettled(sides.map((start) => start()));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** The first `ack` or `retry` of a message counts, and any later one is ignored. */
function partOf({ queue, metadata }: MessageBatch, messages: Message[]): MessageBatch {
  return {
    queue,
    metadata,
    messages,
    ackAll() {
      for (const message of messages) message.ack();
    },
    retryAll(options) {
      for (const message of messages) message.retry(options);
    },
  };
}
