import { decodeBase64, encodeBase64 } from "hono/utils/encode";

/** The keys in a list of space-separated `whsec_` secrets, or undefined if any of them is malformed. */
export function decodeSigningSecrets(secrets: string): Uint8Array[] | undefined {
  try {
    const keys = secrets.split(/\s+/).map((secret) => decodeBase64(secret.replace(/^whsec_/, "")));
    return keys.every(({ length }) => length > 0) ? keys : undefined;
  } catch {
    return undefined;
  }
}

/** `secrets` must be well formed. */
export function importSigningKeys(secrets: string): Promise<CryptoKey[]> {
  const importKey = (bytes: Uint8Array) =>
    crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return Promise.all((decodeSigningSecrets(secrets) ?? []).map(importKey));
}

/** The Standard Webhooks headers, with one signature for each key. */
export async function signatureHeaders(keys: CryptoKey[], id: string, seconds: number, body: string) {
  const content = new TextEncoder().encode(`${id}.${seconds}.${body}`);
  const signatures = await Promise.all(keys.map((key) => crypto.subtle.sign("HMAC", key, content)));
  return {
    "webhook-id": id,
    "webhook-timestamp": String(seconds),
    "webhook-signature": signatures.map((bytes) => `v1,${encodeBase64(bytes)}`).join(" "),
  };
}
