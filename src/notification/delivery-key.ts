// These derivations are a stored format: markers and receivers remember their results.

/**
 * A destination's identity: its type and its address, never its place in `channels`, its content or its transport. If the
 * address is listed through several transports, `listedBefore` is how many of those are tried before this one.
 */
export async function destinationId(type: string, address: string, listedBefore = 0): Promise<string> {
  return (await sha256(listedBefore > 0 ? [type, address, listedBefore] : [type, address])).slice(0, 16);
}

export async function deliveryKey(notificationId: string, occurrenceAt: number, destination: string): Promise<string> {
  return `msg_${await sha256([notificationId, occurrenceAt, destination])}`;
}

/** A batch that is put together again must not meet the key of an earlier one, so this is random. */
export function newBatchKey(): string {
  return `batch_${crypto.randomUUID().replaceAll("-", "")}`;
}

export function isBatchKey(key: string): boolean {
  return key.startsWith("batch_");
}

export async function eventKey(...parts: (string | number)[]): Promise<string> {
  return `evt_${await sha256(parts)}`;
}

export function hashOf(...parts: string[]): Promise<string> {
  return sha256(parts);
}

async function sha256(parts: (string | number)[]): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(parts)));
  return Array.from(new Uint8Array(hash, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Names one send: an occurrence, to one destination. */
export interface SendReference {
  notificationId: string;
  occurrenceAt: number;
  destinationId: string;
}
