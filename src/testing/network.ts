// Answers every `fetch` that is made under a test queue, and keeps what was accepted.

import { InvalidInput } from "../input/invalid-input.ts";
import { parseJson } from "../notification/json.ts";
import { RESEND_API_KEY } from "./env.ts";
import { fakePushService, type Push } from "./providers/push.ts";
import { type Email, fakeResend } from "./providers/resend.ts";
import { fakeSlack, type SlackMessage } from "./providers/slack.ts";
import type { WebhookBody } from "./providers/webhook.ts";
import type { VirtualTime } from "./virtual-time.ts";

/** `other` is every request that is none of the first four, such as one that a custom channel or a job makes. */
export type Provider = "email" | "slack" | "webhook" | "push" | "other";

/** How a provider fails. Give `status`, `timeout` or `error`. With none of them, it answers 500. */
export interface Failure {
  /** The HTTP status to answer with. */
  status?: number;
  /** It never answers. */
  timeout?: boolean;
  /** The provider's own name for an error, such as `channel_not_found` or `daily_quota_exceeded`. */
  error?: string;
  /** Seconds, for the `Retry-After` header. */
  retryAfter?: number;
  /** How many requests fail. By default all do, until `recover`. */
  times?: number;
  /** With `email`, only this transport fails: give its `name`, such as `resend`, or its key in `transports`. */
  transport?: string;
}

interface Timed {
  /** When it was accepted, in epoch milliseconds on the test queue's clock. */
  at: number;
}

/** An e-mail as Resend got it. An attachment's `content` is base64. */
export interface SentEmail extends Email, Timed {
  /** The `name` of the transport that accepted it, such as `resend` or `cloudflare`. */
  transport: string;
}

/** A Slack message. An edit changes it in place. */
export interface SentSlackMessage extends SlackMessage, Timed {}

/** A push, as one device got it. */
export interface SentPush extends Push, Timed {}

/** A request that went neither to Slack nor to Resend. */
export interface SentRequest extends Timed {
  /** The whole URL. */
  url: string;
  /** Such as `POST`. */
  method: string;
  /** By their names in lower case. */
  headers: Record<string, string>;
  /** The body, as text. */
  raw: string;
}

/** A signed webhook. */
export interface SentWebhook extends SentRequest {
  /** The body, parsed. */
  body: WebhookBody;
}

export type Answerer = (request: Request) => Response | undefined | Promise<Response | undefined>;

const PROVIDERS: Provider[] = ["email", "slack", "webhook", "push", "other"];

export class Network {
  readonly emails: SentEmail[] = [];
  readonly slackMessages: SentSlackMessage[] = [];
  readonly webhooks: SentWebhook[] = [];
  readonly pushes: SentPush[] = [];
  readonly pushService;
  readonly requests: SentRequest[] = [];
  readonly #time: VirtualTime;
  readonly #answer: Answerer | undefined;
  readonly #failures = new Map<Provider, (Failure & { times: number })[]>();
  readonly #madeUp = new WeakSet<Response>();
  readonly #resend;
  readonly #slack;

  constructor(time: VirtualTime, answer: Answerer | undefined) {
    const now = () => time.now;
    this.#time = time;
    this.#answer = answer;
    this.#resend = fakeResend({
      apiKey: RESEND_API_KEY,
      now,
      onAccepted: (email) => this.keepEmail(email),
    });
    this.pushService = fakePushService({ now, onAccepted: (push) => this.pushes.push({ ...push, at: now() }) });
    this.#slack = fakeSlack({
      now,
      // A test names a channel as its rows do, and not by the id that Slack would have for it.
      onAccepted: (message) => {
        const channel = String(message.body.channel ?? message.channel);
        this.slackMessages.push(showAs(Object.assign(message, { at: now() }), channel));
      },
    });
  }

  fail(provider: Provider, failure: Failure): void {
    if (!PROVIDERS.includes(provider)) throw new InvalidInput("provider", `must be one of ${PROVIDERS.join(", ")}`);
    this.#failures.set(provider, [
      ...(this.#failures.get(provider) ?? []),
      { ...failure, times: failure.times ?? Infinity },
    ]);
  }

  recover(provider: Provider | undefined): void {
    for (const one of provider ? [provider] : PROVIDERS) this.#failures.delete(one);
  }

  keepEmail(email: Email, transport = "resend"): void {
    this.emails.push({ ...email, transport, at: this.#time.now });
  }

  /** The answer of a provider that has been told to fail. */
  refuse(provider: Provider, signal: AbortSignal, transport = "resend"): Response | Promise<never> | undefined {
    const failure = this.#failures
      .get(provider)
      ?.find((one) => one.times > 0 && (one.transport ?? transport) === transport);
    if (!failure) return undefined;
    failure.times -= 1;
    return failure.timeout ? this.#hang(signal) : refusalOf(provider, failure);
  }

  /** The test gave no answer to that request. */
  isMadeUp(response: Response): boolean {
    return this.#madeUp.has(response);
  }

  readonly fetch = async (input: RequestInfo | URL, init?: RequestInit): Promise<Response> => {
    const request = new Request(input instanceof URL ? input.href : input, init);
    const provider = providerOf(request);
    // Slack's history is read before a repeat. Only what sends a message counts towards `times`.
    const isSearch = provider === "slack" && request.url.includes("/conversations.");
    const refusal = isSearch ? undefined : this.refuse(provider, request.signal);
    if (refusal) return refusal;
    if (provider === "webhook" || provider === "other") return this.#receive(request, provider);
    const answering = { email: this.#resend, slack: this.#slack, push: this.pushService }[provider].fetch(request);
    this.#time.track(answering);
    return answering;
  };

  async #receive(request: Request, provider: "webhook" | "other"): Promise<Response> {
    const { url, method } = request;
    const raw = new TextDecoder().decode(await request.clone().arrayBuffer());
    const sent = { url, method, headers: Object.fromEntries(request.headers), raw, at: this.#time.now };
    const answer = await this.#answer?.(request);
    const response = answer ?? Response.json({});
    if (!answer) this.#madeUp.add(response);
    if (response.ok && provider === "webhook") this.webhooks.push({ ...sent, body: parseJson(raw) as WebhookBody });
    else if (response.ok) this.requests.push(sent);
    return response;
  }

  #hang(signal: AbortSignal): Promise<never> {
    signal.throwIfAborted();
    this.#time.hanging += 1;
    return new Promise((_, reject) => {
      signal.addEventListener("abort", () => {
        this.#time.hanging -= 1;
        reject(signal.reason);
      });
    });
  }
}

/** A view of the message that follows its edits. */
function showAs(message: SentSlackMessage, channel: string): SentSlackMessage {
  return new Proxy(message, { get: (target, name) => (name === "channel" ? channel : Reflect.get(target, name)) });
}

function providerOf({ url, headers }: Request): Provider {
  const { hostname } = new URL(url);
  if (headers.has("webhook-signature")) return "webhook";
  if (headers.get("content-encoding") === "aes128gcm") return "push";
  if (hostname === "api.resend.com") return "email";
  return /(^|\.)slack\.com$/.test(hostname) ? "slack" : "other";
}

/** Slack gives most of its errors with a 200. */
function refusalOf(provider: Provider, { error, retryAfter, ...failure }: Failure): Response {
  const usual = !error ? 500 : provider === "slack" ? 200 : /quota|rate_limit/.test(error) ? 429 : 422;
  const status = failure.status ?? usual;
  const init = { status, headers: retryAfter === undefined ? undefined : { "retry-after": String(retryAfter) } };
  const message = "The test queue was told to fail.";
  if (provider === "slack") return Response.json({ ok: false, error }, init);
  return Response.json(provider === "email" ? { statusCode: status, name: error, message } : { message }, init);
}
