import { InvalidInput } from "../../input/invalid-input.ts";
import {
  type Addressing,
  addressOfEntry,
  areSeparate,
  BUILT_IN_CHANNELS,
  channelFor,
  emailAddressing,
  findPayloadProblem,
  type KnownChannels,
  type Listing,
} from "../../notification/address.ts";
import { readFallback } from "../../notification/fallback.ts";
import { canonical } from "../../notification/json.ts";
import type { OwnerValues } from "../../store/notifications/columns.ts";
import type { Insertion } from "../../store/notifications/insert.ts";

/** For `createClient` and the statement builders. */
export interface ClientOptions {
  /** The types of your Worker's own channels. Their entries are stored as given; any other unknown type is refused. */
  customTypes?: readonly string[];
  /** The names of your Worker's `transports`. An e-mail that names any other is refused. */
  transports?: readonly string[];
  /** As given to `createWorker`. */
  tablePrefix?: string;
}

/** An entry of `channels`, in the forms in which it is compared with the others. */
interface Listed extends Listing {
  field: string;
  address: string;
  content: string;
  copies: string;
}

const OWN_LAYOUT = ["html", "blocks", "attachments"];

const UNCHECKED: Addressing = { parse: (entry) => entry, address: canonical };

export function knownChannels({ customTypes = [], transports }: ClientOptions): KnownChannels {
  return new Map([
    ...customTypes.map((type) => [type, UNCHECKED] as const),
    ...BUILT_IN_CHANNELS,
    ["email", emailAddressing(transports)],
  ]);
}

/**
 * Whether an entry of `channels` is the destination that a record names. A client that is told only the type of a custom
 * channel cannot work out its addresses, and goes by the entry's fields.
 */
export function hasAddress(entry: object, address: string, known: KnownChannels): boolean {
  return recipientOf(entry, known).addresses.includes(address);
}

export function recipientOf(entry: object, known: KnownChannels): Insertion["recipients"][number] {
  const { type, address } = addressOfEntry(entry, known);
  const isUnchecked = known.get(type ?? "") === UNCHECKED;
  return { type, addresses: isUnchecked ? Object.values(entry).map(String) : [address ?? ""] };
}

/** Entries that are one destination are sent once, as the first, so a second that differs would be lost. */
export function checkChannels(entries: unknown[], known: KnownChannels): void {
  const listed: Listed[] = [];
  let fallbacks = 0;
  for (const [index, raw] of entries.entries()) {
    const field = `channels[${index}]`;
    const { type, channel, entry } = channelFor(raw, field, known);
    const { entry: own, fallbackMs } = readFallback(entry, field);
    if (fallbackMs !== undefined) fallbacks += 1;
    const destination = channel.parse(own, field);
    const { cc, bcc } = destination as { cc?: unknown; bcc?: unknown };
    const one: Listed = {
      field,
      fallbackMs,
      transport: channel.transportOf?.(destination, field),
      address: JSON.stringify([type, channel.address(destination)]),
      content: canonical([destination, fallbackMs]),
      copies: canonical([cc, bcc]),
    };
    for (const first of listed) if (first.address === one.address) checkListedAgain(one, first);
    listed.push(one);
  }
  if (fallbacks === entries.length) {
    throw new InvalidInput(
      "channels",
      "every destination has a fallback; add a destination without the field fallback, to be tried first",
    );
  }
}

function checkListedAgain(again: Listed, first: Listed): void {
  const isSeparate = areSeparate(again, first);
  if (isSeparate ? again.copies === first.copies : again.content === first.content) return;
  const cure = isSeparate
    ? "give both the same cc and bcc"
    : again.transport === first.transport
      ? "merge them, or use two notifications"
      : "make one a fallback for the other";
  throw new InvalidInput(
    again.field,
    `has the same address as ${first.field} but differs from it, and only one of the two would be sent; ${cure}`,
  );
}

/** A digest is made of its items' titles and bodies, so whatever else they said would be lost. */
export function checkItem(recurrence: string | null | undefined, entries: object[]): void {
  if (recurrence)
    throw new InvalidInput("recurrence", "an item of a digest is sent once; leave out recurrence or digest");
  for (const [index, entry] of entries.entries()) {
    const [name] = Object.entries(entry).find(([name, value]) => OWN_LAYOUT.includes(name) && value?.length) ?? [];
    if (name)
      throw new InvalidInput(
        `channels[${index}].${name}`,
        "is not allowed on an item of a digest; leave it out, and lay the digest out in your prepare hook",
      );
  }
}

export function checkPayloads({ channels = "[]", data, digest }: OwnerValues): void {
  for (const [index, entry] of JSON.parse(channels).entries()) {
    const problem = entry?.type === "webhook" && findPayloadProblem(entry, data, digest);
    if (problem) throw new InvalidInput(`channels[${index}].payload`, problem.problem);
  }
}
