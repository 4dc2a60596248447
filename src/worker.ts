import type { BatchItem } from "drizzle-orm/batch";
import { PREFIXED } from "../drizzle/prefix.ts";
import { workerChannels, workerContext } from "./api/worker-client.ts";
import { createApp } from "./app.ts";
import { type Client, clientIn } from "./client/client.ts";
import { asDrizzleItem, type DrizzleDatabase, type Statements, statementsAs } from "./client/statements.ts";
import { type EmailReport, reportEmail } from "./email/reports.ts";
import { usesOwnTransport } from "./email/transport.ts";
import { isEmailEvent } from "./email/transports/cloudflare.ts";
import { createEntrypoint, type Entrypoint } from "./entrypoint.ts";
import { checkOptions, type WorkerOptions } from "./options.ts";
import { isAskForConsumer } from "./run/consumers.ts";
import { consume, sendNowById } from "./run/extra-runs.ts";
import { tick } from "./run/tick.ts";
import { prepareStatement } from "./runtime/database.ts";
import type { Env } from "./runtime/env.ts";
import { findD1, PLACEMENT, type Placement } from "./runtime/placement.ts";
import { withSecrets } from "./runtime/secret-store.ts";
import { warmUp } from "./schedule/series.ts";
import { createSchema } from "./schema.ts";
import { type EventHandlers, type WrapOptions, type Wrapped, wrap } from "./wrap.ts";

/** A plain object, so that a Worker can export it, spread it or call into it. */
export interface Handlers<Bindings = Env> extends EventHandlers<Bindings> {
  /**
   * Takes your default export, a plain object or a Hono app, and gives the one to export in its place. duebell's routes,
   * its cron and its queue messages go to duebell, and everything else to your app.
   */
  wrap<App extends object>(app: App, options?: WrapOptions): Wrapped<App>;
  /** A client that knows this Worker's options, channels and settings. Given `ctx`, it sends due rows at once. */
  client<Custom = never>(env: Bindings, ctx?: Pick<ExecutionContext, "waitUntil">): Client<Custom>;
  /** The same writes as statements, for your own `db.batch()`. */
  statements<Custom = never>(env: Bindings): Statements<D1PreparedStatement, Custom>;
  /** The same for drizzle's `db.batch()`. */
  drizzleStatements<Custom = never>(env: Bindings, db: DrizzleDatabase): Statements<BatchItem<"sqlite">, Custom>;
  /** The tables and views, for drizzle-orm, with this Worker's `tablePrefix`. */
  schema: ReturnType<typeof createSchema>;
  /** For your own SQL: the four names that take the `tablePrefix`, with it. */
  tables: Record<(typeof PREFIXED)[number], string>;
  /** A class with the client's methods. Export it, and other Workers can call them by a service binding. */
  entrypoint(): Entrypoint<Bindings>;
  /** Tells duebell what your e-mail provider has reported, such as a bounce. It may come early, or more than once. */
  reportEmail(env: Bindings, report: EmailReport): Promise<void>;
  /**
   * Sends these notifications now, if they are due. It never rejects, so you can hand it to
   * `ctx.waitUntil` after your own `db.batch()`. The next tick sends any that it could not.
   */
  sendNow(ids: readonly string[], env: Bindings): Promise<void>;
}

/**
 * The handlers of a Worker that sends notifications. Export them as your default, or `wrap` your own in them.
 * @throws InvalidInput naming the option that is wrong.
 */
export function createWorker<Bindings extends object = Cloudflare.Env>(
  options: WorkerOptions<Bindings> & Required<Pick<Placement<Bindings>, "database">>,
): Handlers<Bindings>;
export function createWorker<Bindings extends object = Env>(options?: WorkerOptions<Bindings>): Handlers<Bindings>;
export function createWorker(given: WorkerOptions = {}): Handlers {
  const options = checkOptions(given);
  const { tablePrefix = "" } = options;
  const { app, hasRoute } = createApp(options);
  warmUp();
  const handlers: EventHandlers<Env> = {
    fetch: async (request, env, context) => app.fetch(request, await withSecrets(env), context),
    async scheduled({ scheduledTime, cron }, env) {
      await tick({ scheduledTime, cron }, await withSecrets(env), options);
    },
    queue: async (batch, env) => consume(batch, await withSecrets(env), options),
  };
  const isSharedMessage = (message: Message) => usesOwnTransport(options) && isEmailEvent(message);
  const wrappable = { ...handlers, hasRoute, isOwnMessage: isAskForConsumer, isSharedMessage };
  const placed = { [PLACEMENT]: options };
  return {
    ...handlers,
    ...placed,
    wrap: (own, how) => ({ ...wrap(own, wrappable, how), ...placed }),
    client: (env, context) => clientIn(workerContext(env, options, context)),
    statements(env) {
      const d1 = findD1(env, options);
      return statementsAs((one) => prepareStatement(d1, one, tablePrefix), workerChannels(env, options));
    },
    drizzleStatements: (env, db) => statementsAs(asDrizzleItem(db, tablePrefix), workerChannels(env, options)),
    schema: createSchema({ tablePrefix }),
    tables: Object.fromEntries(PREFIXED.map((name) => [name, tablePrefix + name])) as Handlers["tables"],
    entrypoint: () => createEntrypoint(given),
    reportEmail: (env, report) => reportEmail(env, report, options),
    sendNow: (ids, env) => sendNowById(ids, env, options),
  };
}
