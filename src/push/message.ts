// What a push says, and the headers that tell its service how to carry it.

import type { Message } from "../channels/channel.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { DAY, SECOND, toIso } from "../schedule/time.ts";
import type { PushDestination } from "./destination.ts";

/** A service need take only 4,096 bytes, and encryption uses the rest. */
const MOST_BYTES = 3993;
/** The longest that Chrome's service keeps a push. */
const LONGEST_TTL_MS = 28 * DAY;

/** What a service worker reads with `event.data.json()`. */
export interface PushPayload {
  /** The notification's id. */
  id: string;
  /** In ISO 8601. With `id`, it is the same on every repeat. */
  occurrence_at: string;
  /** Plain text. */
  title: string;
  /** Plain text. */
  body: string | null;
  /** The row's `data`. */
  data: unknown;
  /** The destination's `url`. */
  url: string | null;
}

export function composePayload(message: Message<PushDestination>): Uint8Array | InvalidInput {
  const { notificationId: id, occurrenceAt, title, body, json, destination } = message;
  const fields = JSON.stringify({ id, occurrence_at: toIso(occurrenceAt), title, body, url: destination.url ?? null });
  // `data` goes in as the text it was stored as: parsing it would round large integers.
  const bytes = new TextEncoder().encode(`${fields.slice(0, -1)},"data":${json ?? "null"}}`);
  if (bytes.length <= MOST_BYTES) return bytes;
  return new InvalidInput("push", `is ${bytes.length} bytes, and the most is ${MOST_BYTES}; shorten its body or data`);
}

export function composeHeaders({ key, priority, expiresAt }: Message<PushDestination>, now: number) {
  const ttlMs = Math.min(Math.max(0, expiresAt - now), LONGEST_TTL_MS);
  return {
    "content-encoding": "aes128gcm",
    "content-type": "application/octet-stream",
    ttl: String(Math.floor(ttlMs / SECOND)),
    urgency: priority,
    // A repeat replaces a push that still waits at the service. A topic has at most 32 characters.
    topic: key.slice(-32),
  };
}
