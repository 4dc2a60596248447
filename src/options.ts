import type { Authorize } from "./api/staff.ts";
import type { AppOptions } from "./api/worker-client.ts";
import type { CustomChannel } from "./channels/custom.ts";
import type { ResolveSecret } from "./channels/secrets.ts";
import type { UnsubscribePage } from "./email/own-unsubscribe-page.ts";
import { isOwnTransport, type Transport } from "./email/transport.ts";
import { InvalidInput } from "./input/invalid-input.ts";
import { quote } from "./input/text.ts";
import { checkJobs } from "./jobs/check-jobs.ts";
import type { Job } from "./jobs/job.ts";
import { BUILT_IN_CHANNELS } from "./notification/address.ts";
import { isTransportName } from "./notification/destination.ts";
import { type Limit, readLimits } from "./notification/limits.ts";
import { OUTCOMES } from "./notification/own-rows.ts";
import type { OnOutcome } from "./outcomes/event.ts";
import type { Env } from "./runtime/env.ts";
import type { OnError } from "./runtime/errors.ts";
import { checkPlacement, type Placement } from "./runtime/placement.ts";
import type { Prepare } from "./sender/prepare.ts";

/** Where duebell lives, and hooks and extensions, for `createWorker`. `Bindings` is the type of your `env`. */
export interface WorkerOptions<Bindings extends object = Env> extends Placement<Bindings> {
  /** Supplies fresh content, or skips, once for each occurrence. */
  prepare?: Prepare<Bindings>;
  /** Told what became of each occurrence, and of bounces, complaints and unsubscribes. */
  onOutcome?: OnOutcome<Bindings>;
  /** Looks up the secrets that rows name. */
  resolveSecret?: ResolveSecret<Bindings>;
  /** Given each error that duebell catches and goes on from, for your error tracker. */
  onError?: OnError<Bindings>;
  /** Says who is at the console or the API, and in what role, if they have no token. */
  authorize?: Authorize<Bindings>;
  /** Who carries e-mail, if it is not Resend: `cloudflareEmail(…)`, or a transport of your own. */
  email?: Transport<Bindings>;
  /** Further transports, by the name that an e-mail gives as its `transport`. */
  transports?: Record<string, Transport<Bindings>>;
  /** Gives the page that an unsubscribe link opens, in place of the built-in one. */
  unsubscribePage?: UnsubscribePage<Bindings>;
  /** Channels of your own, beside Slack, e-mail and webhooks. */
  channels?: CustomChannel<unknown, Bindings>[];
  /** How many messages of some topics one person may get. */
  limits?: Limit[];
  /** Scheduled work that shares the tick. */
  jobs?: Job<Bindings>[];
}

const HOOKS = ["prepare", "onOutcome", "resolveSecret", "onError", "authorize", "unsubscribePage"] as const;
const NAMES: (keyof WorkerOptions)[] = [
  "database",
  "tablePrefix",
  "basePath",
  ...HOOKS,
  "email",
  "transports",
  "channels",
  "limits",
  "jobs",
];

/** Runs as the Worker starts, so that a mistake fails the deploy and not a tick. */
export function checkOptions<Bindings extends object>(options: WorkerOptions<Bindings>): AppOptions {
  const unknown = Object.keys(options).find((given) => !NAMES.some((name) => name === given));
  if (unknown) throw new InvalidInput(unknown, `is not an option; use ${NAMES.join(", ")}`);
  const notCallable = HOOKS.find((name) => options[name] != null && typeof options[name] !== "function");
  if (notCallable) throw new InvalidInput(notCallable, "must be a function");
  checkCustomChannels(options.channels ?? []);
  if (options.email !== undefined) checkTransport(options.email, "email");
  if (options.transports !== undefined) checkNamedTransports(options.transports);
  readLimits(options.limits);
  checkJobs(options.jobs);
  // Hooks are only ever called with the `env` that the handlers were given, so they get their own Bindings.
  return { ...options, ...checkPlacement(options) } as unknown as AppOptions;
}

function checkCustomChannels(channels: CustomChannel<unknown, never>[]): void {
  const types = new Set([...BUILT_IN_CHANNELS.keys(), OUTCOMES]);
  for (const [index, { type, address, send, perSecond = 1 }] of channels.entries()) {
    const refusal = (field: string, problem: string) => new InvalidInput(`channels[${index}].${field}`, problem);
    if (typeof type !== "string" || !/^[\w.-]{1,64}$/.test(type)) {
      throw refusal("type", "use up to 64 letters, digits, dots, dashes and underscores");
    }
    if (types.has(type)) throw refusal("type", `${quote(type)} is taken by another channel; give each its own`);
    if (typeof address !== "function") throw refusal("address", "must be a function");
    if (typeof send !== "function") throw refusal("send", "must be a function");
    if (!(perSecond > 0)) throw refusal("perSecond", "must be a number above 0");
    types.add(type);
  }
}

function checkNamedTransports(transports: Record<string, Transport<never>> | null): void {
  if (typeof transports !== "object" || transports === null || Array.isArray(transports))
    throw new InvalidInput("transports", "must be an object, such as { backup: resendEmail() }");
  for (const [name, transport] of Object.entries(transports)) {
    if (!isTransportName(name))
      throw new InvalidInput(
        "transports",
        `${quote(name)} is no name; use up to 64 letters, digits, dashes and underscores`,
      );
    checkTransport(transport, `transports.${name}`);
  }
}

function checkTransport(given: Transport<never> | null, field: string): void {
  const transport: Transport<never> = Object(given);
  if (!isOwnTransport(transport)) return;
  const { name, send, batchSize = 1, perSecond = 1 } = transport;
  const refusal = (part: string, problem: string) => new InvalidInput(`${field}.${part}`, problem);
  if (typeof send !== "function") throw refusal("send", "must be a function");
  if (typeof name !== "string" || !name.trim()) throw refusal("name", "must be text, such as postmark");
  if (!Number.isInteger(batchSize) || batchSize < 1) throw refusal("batchSize", "must be a whole number above 0");
  if (!(perSecond > 0)) throw refusal("perSecond", "must be a number above 0");
}
