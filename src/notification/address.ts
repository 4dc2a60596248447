import { InvalidInput } from "../input/invalid-input.ts";
import { emailDestination, parseDestination, slackDestination, webhookDestination } from "./destination.ts";
import type { EmailDestination, SlackDestination, WebhookDestination } from "./destination-types.ts";
import { tidyEmail } from "./email-input.ts";
import { readFallback } from "./fallback.ts";
import { bareAddress } from "./mailbox.ts";
import type { UrlGuard } from "./url-guard.ts";

/** The part of a channel that reads an entry of `channels`. It needs no settings and no provider's SDK. */
export interface Addressing<Destination = unknown> {
  /** @throws InvalidInput naming the part of `field` that is wrong. */
  parse(entry: object, field: string): Destination;
  /** With the type, the destination's identity. */
  address(destination: Destination): string;
  /**
   * The transport that a destination names.
   * @throws InvalidInput if there is no such transport.
   */
  transportOf?(destination: Destination, field: string): string | undefined;
  /** The most characters that one message can have, if that is less than a row can hold. */
  textLimit?: number;
}

export const SLACK_TEXT_LIMIT = 40_000;

export const slackAddressing: Addressing<SlackDestination> = {
  parse: (entry, field) => parseDestination(slackDestination, entry, field),
  address: ({ channel, webhook }) => channel ?? `webhook:${webhook}`,
  textLimit: SLACK_TEXT_LIMIT,
};

/** `transports` are the names that a destination may give. */
export function emailAddressing(transports: readonly string[] = []): Addressing<EmailDestination> {
  return {
    parse: (entry, field) => parseDestination(emailDestination, tidyEmail({ ...entry }), field),
    address: ({ to }) => [...new Set([to].flat().map((one) => bareAddress(one).toLowerCase()))].sort().join(", "),
    transportOf({ transport }, field) {
      if (transport === undefined || transports.includes(transport)) return transport;
      const problem =
        transports.length > 0 ? `must be one of ${transports.join(", ")}` : "must be named in the option transports";
      throw new InvalidInput(`${field}.transport`, `${problem}, or be left out`);
    },
  };
}

/** How an address is listed in `channels`. */
export interface Listing {
  transport?: string;
  fallbackMs?: number;
}

/** Two listings of one address are one destination, unless one is a fallback for the other through another transport. */
export function areSeparate(one: Listing, other: Listing): boolean {
  return one.transport !== other.transport && one.fallbackMs !== other.fallbackMs;
}

const webhookAddressing: Addressing<WebhookDestination> = {
  parse(entry, field) {
    const destination = parseDestination(webhookDestination, entry, field);
    const { origin, pathname, search } = new URL(destination.url);
    return { ...destination, url: origin + pathname + search };
  },
  address: ({ url }) => url,
};

/** A webhook whose body is the row's `data` needs some. A digest has only its items'. */
export function findPayloadProblem(entry: { payload?: unknown }, data: string | null | undefined, digest: unknown) {
  if (!entry.payload || (data && !digest)) return undefined;
  const cause = digest ? "a digest has no data of its own" : "the notification has no data";
  return new InvalidInput("payload", `makes data the whole body, but ${cause}`);
}

/** The URL guard depends on a Worker's settings, which a bare client cannot know. */
export function guardedWebhookAddressing(guard: UrlGuard): Addressing<WebhookDestination> {
  return {
    ...webhookAddressing,
    parse(entry, field) {
      const destination = webhookAddressing.parse(entry, field);
      const problem = guard(new URL(destination.url));
      if (problem) throw new InvalidInput(`${field}.url`, problem);
      return destination;
    },
  };
}

/** Addressing, by the `type` that rows name a channel by. */
export type KnownChannels = ReadonlyMap<string, Addressing>;

export const BUILT_IN_CHANNELS: KnownChannels = new Map<string, Addressing>([
  ["slack", slackAddressing],
  ["email", emailAddressing()],
  ["webhook", webhookAddressing],
]);

/** @throws InvalidInput unless `entry` is an object whose `type` names one of `channels`. */
export function channelFor<Channel>(entry: unknown, field: string, channels: ReadonlyMap<string, Channel>) {
  if (typeof entry !== "object" || entry === null) {
    throw new InvalidInput(field, 'must be an object, such as {"type":"email","to":"ada@example.com"}');
  }
  const typed = "type" in entry && typeof entry.type === "string" ? entry.type : "";
  const type = channels.has(typed) ? typed : typed.trim().toLowerCase();
  const channel = channels.get(type);
  if (!channel)
    throw new InvalidInput(
      `${field}.type`,
      `must be one of ${[...channels.keys()].filter((one) => !one.startsWith("duebell.")).join(", ")}`,
    );
  return { type, channel, entry: { ...entry, type } };
}

/** The address of a stored entry of `channels`, if it can be read. */
export function addressOfEntry(raw: unknown, channels: KnownChannels): { type?: string; address?: string } {
  try {
    const { type, channel, entry } = channelFor(raw, "", channels);
    return { type, address: channel.address(channel.parse(readFallback(entry, "").entry, "")) };
  } catch {
    return {};
  }
}
