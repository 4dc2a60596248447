// A test queue runs the user's own Worker, with its real engine and its real database, under a virtual clock and with
// stand-ins in place of the network. It plays only the ticks that have something to do, which is why a day is quick.

import { listRecipients } from "../email/recipients.ts";
import { reportEmail } from "../email/reports.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { Subscription } from "../push/index.ts";
import type { Env } from "../runtime/env.ts";
import { checkPlacement, findD1, PLACEMENT } from "../runtime/placement.ts";
import { withSecrets } from "../runtime/secret-store.ts";
import { readText } from "../runtime/settings.ts";
import { parseDuration } from "../schedule/duration.ts";
import { parseInstant } from "../schedule/instant.ts";
import { EARLIEST_TIME, nextTickAfter } from "../schedule/time.ts";
import { prepareDatabase } from "./database.ts";
import { standInsForStore } from "./env.ts";
import type { Failure, Provider, SentEmail, SentPush, SentRequest, SentSlackMessage, SentWebhook } from "./network.ts";
import { eventAbout, signEvent, unsubscribeLink } from "./providers/resend/events.ts";
import { Simulation, type TestedWorker, type TestQueueOptions } from "./simulation.ts";

/** Your Worker under a clock that you move, and all that it has sent. */
export interface TestQueue<Bindings = Env> {
  /** The time, in epoch milliseconds. Only `advance` moves it. A row that is inserted with no time is due now. */
  readonly now: number;
  /** Your `env` as the Worker gets it, with made-up credentials. */
  readonly env: Bindings & Env;
  /** The e-mails that Resend or your transport has accepted, oldest first. */
  readonly emails: SentEmail[];
  /** The messages that Slack has accepted, oldest first. */
  readonly slackMessages: SentSlackMessage[];
  /** The webhooks that have been accepted, oldest first. */
  readonly webhooks: SentWebhook[];
  /** The pushes that have been accepted, one for each device, oldest first. */
  readonly pushes: SentPush[];
  /** Every other request that has been accepted, such as those of a custom channel. */
  readonly requests: SentRequest[];
  /** The lines that would have gone to Workers Logs. */
  readonly logs: ({ event: string } & Record<string, unknown>)[];
  /**
   * Moves the clock on by a duration such as `"24h"`, or by milliseconds, and runs the ticks that have work until then.
   * A tick that starts in that time is played to its end.
   */
  advance(duration: string | number): Promise<void>;
  /**
   * Runs your own code with `Date` at `now` and the stand-ins as its network, and waits for what it gives `waitUntil`.
   */
  run<Result>(code: (env: Bindings, context: ExecutionContext) => Result | Promise<Result>): Promise<Result>;
  /** Sends your Worker a request in the same way. A path is enough. */
  fetch(url: string, init?: RequestInit): Promise<Response>;
  /** A new subscription to pushes, as a browser would give it. The push service answers 404 for any other. */
  newDevice(): Promise<Subscription>;
  /** Makes a provider fail. Failures that have `times` are used up in the order in which they were given. */
  fail(provider: Provider, failure?: Failure): void;
  /** Ends the failures of a provider, or of all. */
  recover(provider?: Provider): void;
  /** Has the provider report a permanent bounce: of this e-mail, or of the latest one to this address. */
  bounce(email: SentEmail | string): Promise<void>;
  /** Has the provider report that the recipient marked it as spam. */
  complain(email: SentEmail | string): Promise<void>;
  /** Has the recipient unsubscribe in one click. The e-mail's row must have had a `topic`. */
  unsubscribe(email: SentEmail | string): Promise<void>;
}

/**
 * Gives a queue that sends nothing and waits for nothing. It migrates the Worker's database if need be, and empties
 * what a test queue has left there within the hour. It refuses a database that has any other rows of duebell's.
 */
export async function createTestQueue<Bindings extends object>(
  givenWorker: TestedWorker<NoInfer<Bindings>>,
  givenEnv: Bindings,
  givenOptions: TestQueueOptions<NoInfer<Bindings>> = {},
): Promise<TestQueue<Bindings>> {
  const [worker, options] = [givenWorker as TestedWorker<Env>, givenOptions as TestQueueOptions];
  if (typeof worker?.scheduled !== "function") {
    throw new InvalidInput(
      "worker",
      "has no scheduled handler; give what createWorker returns, or an object whose scheduled calls that",
    );
  }
  const own = { ...Reflect.get(worker, PLACEMENT), ...options };
  const placement = checkPlacement<Env>(own);
  const d1 = findD1(givenEnv as Env, placement);
  const start =
    options.now === undefined ? nextTickAfter(Date.now()) : parseInstant(options.now, "now", undefined).instant;
  const settings = { ...(await standInsForStore(givenEnv as Env)), ...options.settings };
  const simulation = new Simulation(worker, givenEnv as Env, placement, start, { ...options, settings });
  const { env, network, logs } = simulation;
  await prepareDatabase(d1, placement.tablePrefix, start);

  const fetch: TestQueue["fetch"] = (url, init) =>
    simulation.run((env, context) => {
      if (!worker.fetch) throw new InvalidInput("worker", "has no fetch handler");
      return worker.fetch(new Request(new URL(url, readText(env, "PUBLIC_URL")), init) as never, env, context);
    });

  async function post(url: string, init: RequestInit): Promise<void> {
    const response = await fetch(url, init);
    if (response.ok) return;
    const cure = "If your Worker has a fetch handler of its own, export duebell.wrap(app).";
    throw new Error(`The Worker answered ${new URL(url, "https://worker").pathname} with ${response.status}. ${cure}`);
  }

  function find(email: SentEmail | string): { email: SentEmail; address?: string } {
    if (typeof email !== "string") return { email };
    const isTo = (one: SentEmail) =>
      listRecipients({ ...one, type: "email", attachments: undefined }).includes(email.toLowerCase());
    const found = network.emails.findLast(isTo);
    if (!found) throw new InvalidInput("email", `none has been sent to ${email}; call advance first`);
    return { email: found, address: email };
  }

  async function report(kind: "bounced" | "complained", given: SentEmail | string): Promise<void> {
    const { email, address } = find(given);
    // Only Resend's mail has a key, and only its reports have a route.
    if (email.idempotencyKey === null) {
      const report = { type: kind, provider_id: email.id, address: address ?? [email.to].flat()[0], permanent: true };
      return simulation.run((env) => reportEmail(env, report, own));
    }
    const [secret = ""] = readText(await withSecrets(env), "RESEND_WEBHOOK_SECRET")?.split(" ") ?? [];
    await post(
      `${placement.basePath}/v1/events/resend`,
      signEvent(eventAbout(email, kind, address), secret, simulation.now),
    );
  }

  return {
    get now() {
      return simulation.now;
    },
    env: env as Bindings & Env,
    emails: network.emails,
    slackMessages: network.slackMessages,
    webhooks: network.webhooks,
    pushes: network.pushes,
    requests: network.requests,
    logs,
    advance: async (duration) => simulation.advance(readDuration(duration)),
    run: (code) => simulation.run((env, context) => code(env as Bindings, context)),
    fetch,
    newDevice: () => network.pushService.subscribe(),
    fail(provider, { transport, ...failure } = {}) {
      network.fail(provider, { ...failure, transport: own.transports?.[transport ?? ""]?.name ?? transport });
    },
    recover: (provider) => network.recover(provider),
    bounce: (email) => report("bounced", email),
    complain: (email) => report("complained", email),
    async unsubscribe(email) {
      const link = unsubscribeLink(find(email).email);
      if (!link) throw new InvalidInput("email", "has no unsubscribe link; give its row a topic");
      await post(link, { method: "POST", body: new URLSearchParams({ "List-Unsubscribe": "One-Click" }) });
    },
  };
}

function readDuration(duration: string | number): number {
  if (typeof duration === "string") return parseDuration(duration, "duration");
  if (duration >= 0 && duration < EARLIEST_TIME) return Math.round(duration);
  throw new InvalidInput("duration", 'must be a length of time from now on, such as "24h" or 86400000');
}
