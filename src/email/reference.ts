// What comes back about an e-mail: Resend's reports, and a recipient's unsubscribing. Neither needs stored state to
// find its notification, because each e-mail carries a reference to its own send. That is in its tags for Resend, and
// encrypted in its unsubscribe link.

import { decodeBase64Url, encodeBase64Url } from "hono/utils/encode";
import type { SendReference } from "../notification/delivery-key.ts";
import { isTime } from "../notification/stored-values.ts";

/**
 * Resend allows letters, digits, `_` and `-` in a tag, and this many of them. A longer reference takes several tags.
 */
const TAG_LENGTH = 256;

export function toBase64Url(bytes: Uint8Array): string {
  return encodeBase64Url(bytes.slice().buffer).replaceAll("=", "");
}

export function packReference({ notificationId, occurrenceAt, destinationId }: SendReference): unknown[] {
  return [notificationId, occurrenceAt, destinationId];
}

export function unpackReference(packed: unknown): SendReference | undefined {
  const [notificationId, occurrenceAt, destinationId]: unknown[] = Array.isArray(packed) ? packed : [];
  const isWhole = typeof notificationId === "string" && isTime(occurrenceAt) && typeof destinationId === "string";
  return isWhole ? { notificationId, occurrenceAt: Number(occurrenceAt), destinationId } : undefined;
}

export function toTags(reference: SendReference): { name: string; value: string }[] {
  const text = toBase64Url(new TextEncoder().encode(JSON.stringify(packReference(reference))));
  return Array.from({ length: Math.ceil(text.length / TAG_LENGTH) }, (_, part) => ({
    name: `duebell_${part}`,
    value: text.slice(part * TAG_LENGTH, (part + 1) * TAG_LENGTH),
  }));
}

/** Undefined for mail that was not sent by duebell. */
export function fromTags(tags: Record<string, unknown>): SendReference | undefined {
  let text = "";
  for (let part = 0; tags[`duebell_${part}`]; part++) text += tags[`duebell_${part}`];
  try {
    return unpackReference(JSON.parse(new TextDecoder().decode(decodeBase64Url(text))));
  } catch {
    return undefined;
  }
}
