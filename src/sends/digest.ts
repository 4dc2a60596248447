// A digest is a row of `notifications` that the queue makes when an item is due. It is sent, retried and dead-lettered
// like any other row, but it has no text of its own: its items stay in the table until it has been delivered, and its
// message is put together from them at each attempt. So deleting an item takes its text out of the digest.

import { type ItemContent, type ItemSize, MAX_ROW_BYTES } from "../notification/row.ts";
import { cut, oneLine } from "../notification/text.ts";

const MAX_ITEMS = 100;

/** The first title is repeated in a digest's own, up to this length. */
const HEADING_LENGTH = 200;
/** Kept free for that heading, at five characters for each once it is escaped. */
const HEADING_ROOM = 5 * HEADING_LENGTH + 20;

/** One item reads as itself. */
export function composeDigest([first, ...rest]: [ItemContent, ...ItemContent[]]) {
  if (rest.length === 0) return { title: first.title, body: first.body, json: first.data };
  const parts = [first, ...rest].map(({ title, body }) => (body ? `${oneLine(title)}\n${body}` : oneLine(title)));
  return {
    title: `${cut(oneLine(first.title), HEADING_LENGTH)} (+${rest.length} more)`,
    body: parts.join("\n\n"),
    json: null,
  };
}

/** Divides items, in their order, into as few digests as can carry them. An item that is too large goes by itself. */
export function splitIntoDigests<One extends ItemSize>(items: One[], textLimit: number): One[][] {
  const digests: One[][] = [];
  let room = { items: 0, bytes: 0, length: 0 };
  for (const item of items) {
    // A line break after the title, and two before the next item.
    const length = item.length + 3;
    if (room.items === 0 || item.bytes > room.bytes || length > room.length) {
      digests.push([]);
      room = { items: MAX_ITEMS, bytes: MAX_ROW_BYTES, length: textLimit - HEADING_ROOM };
    }
    digests.at(-1)?.push(item);
    room = { items: room.items - 1, bytes: room.bytes - item.bytes, length: room.length - length };
  }
  return digests;
}
