import * as z from "zod/mini";
import { SUPPRESSION_REASONS } from "../../../drizzle/suppressions.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { BUILT_IN_CHANNELS, channelFor, type KnownChannels } from "../../notification/address.ts";
import { readMailbox } from "../../notification/mailbox.ts";
import { parseInstant } from "../../schedule/instant.ts";
import type { Suppressed, SuppressionRow } from "../../store/suppressions.ts";
import type { Time } from "./notification.ts";
import { choice, key, time } from "./schemas.ts";

/** Which suppression is meant. */
export interface SuppressionKey {
  /** One recipient: an e-mail address, a Slack channel's id, a webhook's URL, or your own channel's address. */
  address: string;
  /** `email` if left out. */
  channel?: string;
  /** Only notifications with this `topic`. Left out, everything. */
  topic?: string | null;
  /** Only this tenant's notifications. Left out, everybody's. */
  tenant?: string | null;
  /** `manual` if left out. `unsuppress` lifts only a suppression that has this reason. */
  reason?: SuppressionRow["reason"];
}

/** A recipient who is not to be sent to. */
export interface NewSuppression extends SuppressionKey {
  /** For good, if left out. */
  expires_at?: Time | null;
}

/** A suppression as it is stored. */
export interface Suppression extends Omit<SuppressionRow, "created_at" | "expires_at"> {
  /** When it was made or last renewed. */
  created_at: Date;
  /** Null if it is for good. */
  expires_at: Date | null;
}

export const suppressionKey = z.strictObject({
  address: key.check(
    z.maxLength(2048),
    z.refine((address) => address.trim() !== "", "must not be empty"),
  ),
  channel: z.optional(key),
  topic: z.nullish(z.string().check(z.trim(), z.maxLength(255))),
  tenant: z.nullish(z.string().check(z.maxLength(255))),
  reason: z.optional(choice(SUPPRESSION_REASONS)),
});

export const newSuppression = z.extend(suppressionKey, {
  expires_at: z.nullish(time),
});

/** With its defaults, and otherwise as it was given. */
export function asGiven({ address, channel = "email", topic, tenant, reason = "manual" }: SuppressionKey): Suppressed {
  return { channel, address, topic: topic ?? "", tenant: tenant ?? "", reason };
}

export function toSuppressed(key: SuppressionKey, known: KnownChannels): Suppressed {
  const given = asGiven(key);
  const channel = readType(given.channel, known);
  return { ...given, channel, address: readRecipient(channel, given.address) };
}

export function toNewSuppression(
  { expires_at, ...key }: NewSuppression,
  known: KnownChannels,
): Omit<SuppressionRow, "created_at"> {
  return {
    ...toSuppressed(key, known),
    expires_at: expires_at == null ? null : parseInstant(expires_at, "expires_at", undefined).instant,
  };
}

/** For a search, where the channel is not known: an e-mail address is cleaned, and anything else only trimmed. */
export function asStoredAddress(typed: string): string {
  const mailbox = readMailbox(typed.slice(0, 320));
  return mailbox instanceof InvalidInput ? typed.trim() : mailbox.address;
}

function readType(channel: string, known: KnownChannels): string {
  try {
    return channelFor({ type: channel }, "channel", known).type;
  } catch (error) {
    throw new InvalidInput("channel", InvalidInput.from(error, "channel").problem);
  }
}

/** The address as its channel would give it for a row, so that the two match. */
function readRecipient(type: string, address: string): string {
  const field = { email: "to", webhook: "url" }[type];
  const channel = BUILT_IN_CHANNELS.get(type);
  if (!field || !channel) return address.trim();
  try {
    return channel.address(channel.parse({ type, [field]: address }, "address"));
  } catch (error) {
    throw new InvalidInput("address", InvalidInput.from(error, "address").problem);
  }
}
