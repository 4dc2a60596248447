// Which items go together. Two rows may spell the same destinations in different ways, so they are compared once read.

import { BUILT_IN_CHANNELS, channelFor } from "../../notification/address.ts";
import { hashOf } from "../../notification/delivery-key.ts";
import { readFallback } from "../../notification/fallback.ts";
import { canonical, parseJson } from "../../notification/json.ts";
import type { Row } from "../../notification/row.ts";

type Grouped = Pick<Row, "digest" | "topic" | "tenant" | "channels">;

/**
 * The same for items with the same key, topic, tenant and destinations. A destination's other fields count too, or an item
 * could go to another's `cc` or thread. The order of the list and the spelling of an e-mail address do not.
 */
export function groupOf({ digest, topic, tenant, channels }: Grouped): Promise<string> {
  const destinations = entriesOf(channels).map(inOneSpelling);
  return hashOf(
    digest ?? "",
    String(topic ?? "")
      .trim()
      .toLowerCase(),
    ...[...new Set(destinations)].sort(),
    ...(tenant ? [`tenant ${tenant}`] : []),
  );
}

/** The most characters that every one of these destinations can take in a message. */
export function textLimitOf(channels: string): number {
  return Math.min(...entriesOf(channels).map((entry) => readBuiltIn(entry)?.channel.textLimit ?? Infinity));
}

function entriesOf(channels: string): unknown[] {
  return [parseJson(channels)].flat();
}

function inOneSpelling(entry: unknown): string {
  const read = readBuiltIn(entry);
  if (!read) return canonical(entry ?? null);
  const { channel, destination, fallbackMs } = read;
  return canonical({ ...destination, to: channel.address(destination), fallbackMs });
}

/** Undefined for an entry that is invalid or of a custom channel, which is then compared as it is written. */
function readBuiltIn(raw: unknown) {
  try {
    const { channel, entry: whole } = channelFor(raw, "channels", BUILT_IN_CHANNELS);
    const { entry, fallbackMs } = readFallback(whole, "channels");
    return { channel, destination: channel.parse(entry, "channels") as object, fallbackMs };
  } catch {
    return undefined;
  }
}
