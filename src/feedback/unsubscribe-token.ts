// A token is what it stands for, encrypted with AES-GCM. So it needs no stored state, shows no address, and cannot be
// made or changed without the secret.

import { decodeBase64Url } from "hono/utils/encode";
import { decodeSigningSecrets } from "../channels/webhook-signature.ts";
import { packReference, type SendReference, toBase64Url, unpackReference } from "./reference.ts";

const NONCE_BYTES = 12;

export interface Subscription {
  address: string;
  topic: string;
  /** The e-mail that carried the link. */
  reference: SendReference;
}

/** A key for each secret in a `whsec_` list. The first makes tokens, and all of them read. */
export function importTokenKeys(secrets: string): Promise<CryptoKey[]> {
  const derivation = {
    name: "HKDF",
    hash: "SHA-256",
    salt: new Uint8Array(),
    info: new TextEncoder().encode("duebell unsubscribe"),
  };
  return Promise.all(
    (decodeSigningSecrets(secrets) ?? []).map(async (bytes) => {
      const secret = await crypto.subtle.importKey("raw", bytes, "HKDF", false, ["deriveKey"]);
      return crypto.subtle.deriveKey(derivation, secret, { name: "AES-GCM", length: 256 }, false, [
        "encrypt",
        "decrypt",
      ]);
    }),
  );
}

export async function makeToken({ address, topic, reference }: Subscription, key: CryptoKey): Promise<string> {
  const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
  const content = new TextEncoder().encode(JSON.stringify([address, topic, ...packReference(reference)]));
  const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, content);
  return toBase64Url(Uint8Array.from([...iv, ...new Uint8Array(sealed)]));
}

/** Undefined unless one of the keys made it. */
export async function readToken(token: string, keys: CryptoKey[]): Promise<Subscription | undefined> {
  const open = async (key: CryptoKey) => {
    const bytes = decodeBase64Url(token);
    const content = await crypto.subtle.decrypt(
      { name: "AES-GCM", iv: bytes.slice(0, NONCE_BYTES) },
      key,
      bytes.slice(NONCE_BYTES),
    );
    const [address, topic, ...packed] = JSON.parse(new TextDecoder().decode(content));
    const reference = unpackReference(packed);
    return reference && { address: String(address), topic: String(topic), reference };
  };
  return Promise.any(keys.map(open)).catch(() => undefined);
}
