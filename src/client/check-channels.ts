import { InvalidInput } from "../input/invalid-input.ts";
import { type Addressing, BUILT_IN_CHANNELS, channelFor, type KnownChannels } from "../notification/address.ts";

export interface ClientOptions {
  /** The types of your Worker's own channels. Their entries are stored as given; any other unknown type is refused. */
  customTypes?: readonly string[];
}

const UNCHECKED: Addressing = { parse: (entry) => entry, address: canonical };

export function knownChannels({ customTypes = [] }: ClientOptions): KnownChannels {
  return new Map([...customTypes.map((type) => [type, UNCHECKED] as const), ...BUILT_IN_CHANNELS]);
}

/** Entries with the same type and address are sent once, as the first, so a second that differs would be lost. */
export function checkChannels(entries: unknown[], known: KnownChannels): void {
  const firsts = new Map<string, { field: string; content: string }>();
  for (const [index, raw] of entries.entries()) {
    const field = `channels[${index}]`;
    const { type, channel, entry } = channelFor(raw, field, known);
    const destination = channel.parse(entry, field);
    const address = channel.address(destination);
    const identity = JSON.stringify([type, address]);
    const first = firsts.get(identity) ?? { field, content: canonical(destination) };
    if (first.content !== canonical(destination)) {
      const cure = "merge them, or use two notifications";
      throw new InvalidInput(field, `has the address of ${first.field} but differs, and only one is sent; ${cure}`);
    }
    firsts.set(identity, first);
  }
}

/** JSON in which the order of keys makes no difference. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    typeof part === "object" && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}
