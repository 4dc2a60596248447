import {
  bareAddress,
  type EmailDestination,
  emailDestination,
  parseDestination,
  type SlackDestination,
  slackDestination,
  type WebhookDestination,
  webhookDestination,
} from "./destination.ts";

/** The part of a channel that reads an entry of `channels`. It needs no settings and no provider's SDK. */
export interface Addressing<Destination = unknown> {
  /** @throws InvalidInput naming the part of `field` that is wrong. */
  parse(entry: object, field: string): Destination;
  /** With the type, the destination's identity. */
  address(destination: Destination): string;
}

export const slackAddressing: Addressing<SlackDestination> = {
  parse: (entry, field) => parseDestination(slackDestination, entry, field),
  address: ({ channel, webhook }) => channel ?? `webhook:${webhook}`,
};

export const emailAddressing: Addressing<EmailDestination> = {
  parse: (entry, field) => parseDestination(emailDestination, entry, field),
  address: ({ to }) => [...new Set([to].flat().map((one) => bareAddress(one).toLowerCase()))].sort().join(", "),
};

export const webhookAddressing: Addressing<WebhookDestination> = {
  parse(entry, field) {
    const destination = parseDestination(webhookDestination, entry, field);
    const { origin, pathname, search } = new URL(destination.url);
    return { ...destination, url: origin + pathname + search };
  },
  address: ({ url }) => url,
};

/** Addressing, by the `type` that rows name a channel by. */
export type KnownChannels = ReadonlyMap<string, Addressing>;

export const BUILT_IN_CHANNELS: KnownChannels = new Map<string, Addressing>([
  ["slack", slackAddressing],
  ["email", emailAddressing],
  ["webhook", webhookAddressing],
]);
