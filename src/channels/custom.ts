import type { AnyBlock } from "@slack/types";
import { InvalidInput } from "../input/invalid-input.ts";
import type { Addressing } from "../notification/address.ts";
import { isWebUrl } from "../notification/destination.ts";
import type { UrlGuard } from "../notification/url-guard.ts";
import { BudgetSpent, type Fetch } from "../runtime/budget.ts";
import type { Env } from "../runtime/env.ts";
import { callHook, type HookContext } from "../runtime/hooks.ts";
import { describeError, describeFetchError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { SECOND } from "../schedule/time.ts";
import type { Channel, SendContext } from "./channel.ts";
import { delivered, failed, type Outcome, throttled } from "./outcome.ts";

/** The key under which a channel that ships with duebell gives each run its `Channel.lookUp`. It is not public. */
export const LOOK_UP = Symbol.for("duebell.lookUp");

/** What a custom channel's `send` is to deliver. */
export interface CustomMessage<Destination> {
  /** The delivery key: the same on every repeat. Give it to the provider as an idempotency key. */
  key: string;
  /** The notification's id. */
  id: string;
  /** The occurrence's own time, which stays the same through retries. */
  occurrence_at: Date;
  /** Plain text. */
  title: string;
  /** Plain text. */
  body: string | null;
  /** The row's `data`, parsed. */
  data: unknown;
  /** The row's `topic`. */
  topic: string | null;
  /** The row's `tenant`. */
  tenant: string | null;
  /** If `prepare` answered with it. Its `title`, `body` and `data` are in those fields. */
  html?: string;
  /** If `prepare` answered with them. */
  blocks?: AnyBlock[];
  /** Only a digest has them. Its `title` and `body` list them as text. */
  items?: { id: string; title: string; body: string | null; data: unknown }[];
  /** The entry of `channels`, as `parse` returned it. */
  destination: Destination;
}

/** A channel of your own. It gets timeouts, retries, pacing, holds and dead letters like the others. */
export interface CustomChannel<Destination = Record<string, unknown>, Bindings = Env> {
  /** The `type` of its entries in `channels`. */
  type: string;
  /** Checks an entry. If it throws, the destination is dead-lettered as `invalid`. */
  parse?(entry: Record<string, unknown>): Destination;
  /** With the type, the destination's identity. */
  address(destination: Destination): string;
  /** Splits the channel into lanes that are paced and held apart. The name is logged. */
  lane?(destination: Destination, tenant: string | null): string;
  /** The URL that `send` will fetch, if a customer gave it. It must then pass the guard that a webhook's does. */
  url?(destination: Destination): string;
  /** The most requests a second on each lane. With it, `throttled` pauses the whole lane for as long as it asks. */
  perSecond?: number;
  /** For `doctor`: what is wrong with its settings, if anything. */
  check?(env: Bindings): string | undefined | Promise<string | undefined>;
  /** For duebell's own use. */
  [LOOK_UP]?(run: Run): Channel<Destination>["lookUp"];
  /** Answering nothing means delivered. A throw is a retryable failure that counts towards a hold. */
  send(
    message: CustomMessage<Destination>,
    context: HookContext<Bindings>,
    // biome-ignore lint/suspicious/noConfusingVoidType: an async function with no return statement must fit.
  ): Promise<Outcome | void>;
}

export function customAddressing(custom: CustomChannel<unknown>, guard: UrlGuard): Addressing {
  return {
    parse(entry, field) {
      try {
        const destination = custom.parse ? custom.parse({ ...entry }) : entry;
        const address: unknown = custom.address(destination);
        if (typeof address !== "string" || !address) throw new Error("has no address");
        const problem = custom.url && findProblemWithUrl(custom.url(destination), guard);
        if (problem) throw new Error(`its URL ${problem}`);
        return destination;
      } catch (error) {
        throw new InvalidInput(field, describeError(error));
      }
    },
    address: (destination) => custom.address(destination),
  };
}

export function findProblemWithUrl(text: string, guard: UrlGuard): string | undefined {
  return isWebUrl(text) ? guard(new URL(text)) : "must start with https://, and have no user name or password in it";
}

export function customChannel(custom: CustomChannel<unknown>, run: Run): Channel {
  const { type, perSecond } = custom;
  return {
    ...customAddressing(custom, run.settings.urlGuard),
    type,
    batchSize: 1,
    callsHook: true,

    lane: (destination, tenant) => (custom.lane ? `${type}:${custom.lane(destination, tenant)}` : type),
    describeLane: () => ({ spacingMs: perSecond ? Math.ceil(SECOND / perSecond) : undefined }),

    lookUp: custom[LOOK_UP]?.(run),
    credential: async () => "",

    async send({ message: given }, context) {
      const { key, notificationId, occurrenceAt, title, body, json, topic, tenant, html, blocks, items, destination } =
        given;
      const data: unknown = JSON.parse(json ?? "null");
      const message = {
        key,
        id: notificationId,
        occurrence_at: new Date(occurrenceAt),
        title,
        body,
        data,
        topic,
        tenant,
        ...(html !== undefined && { html }),
        ...(blocks && { blocks }),
        ...(items && {
          items: items.map(({ id, title, body, data }) => ({ id, title, body, data: JSON.parse(data ?? "null") })),
        }),
        destination,
      };
      return callUsersSend(run, "channel", context, async (own) => checkOutcome(await custom.send(message, own)));
    },
  };
}

/** Calls the `send` of a user's channel or transport. What it throws is an unknown outcome. */
export async function callUsersSend<Answer extends Outcome | Outcome[]>(
  run: Run,
  source: "channel" | "transport",
  { fetch, signal, about }: SendContext,
  send: (context: HookContext<Env>) => Promise<Answer>,
): Promise<Answer | Outcome> {
  const fetchErrors = new Set<unknown>();
  const watchedFetch: Fetch = (url, init) =>
    fetch(url, init).catch((error: unknown) => {
      fetchErrors.add(error);
      throw error;
    });
  const hasDelivered = (answer: Outcome | Outcome[]) => [answer].flat().some(({ kind }) => kind === "delivered");
  try {
    return await callHook(run, { signal, fetch: watchedFetch }, send, hasDelivered);
  } catch (error) {
    if (!(error instanceof BudgetSpent)) void run.errors.tell(error, source, about);
    // A lost connection, a timeout or a spent budget means the same for every channel, and is read by the caller.
    if (fetchErrors.has(error) || error instanceof BudgetSpent || signal.aborted) throw error;
    return failed("lane", "channel_failed", `send() failed: ${describeFetchError(error)}`);
  }
}

/** An outcome may be written by hand, so nothing in it can be relied on. */
export function checkOutcome(answer: unknown): Outcome {
  if (!answer) return delivered();
  const outcome = answer as Outcome;
  if (outcome.kind === "delivered") return outcome;
  if (!["failed", "deferred"].includes(outcome.kind) || typeof outcome.code !== "string") {
    throw new Error("it must answer with an outcome, or with nothing");
  }
  if (Number.isFinite(outcome.retryAfterMs)) return outcome;
  if (outcome.kind === "failed") return { ...outcome, retryAfterMs: undefined };
  return { ...outcome, retryAfterMs: outcome.hold ? 0 : throttled().retryAfterMs };
}
