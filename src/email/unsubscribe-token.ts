// A token is what it stands for, encrypted with AES-GCM. So it needs no stored state, shows no address, and cannot be
// made or changed without the secret.

import { decodeBase64Url } from "hono/utils/encode";
import { decodeSigningSecrets } from "../channels/webhook-signature.ts";
import type { Subscription } from "../store/feedback.ts";
import { packReference, toBase64Url, unpackReference } from "./reference.ts";

const NONCE_BYTES = 12;

/** What a link stands for. */
export interface Link extends Subscription {
  /** The sender's name, if the e-mail had a `from` of its own. */
  sender: string;
}

export interface TokenKey {
  secret: CryptoKey;
  cipher: CryptoKey;
}

/** A key for each secret in a `whsec_` list. The first makes tokens, and all of them read. */
export function importTokenKeys(secrets: string): Promise<TokenKey[]> {
  return Promise.all(
    (decodeSigningSecrets(secrets) ?? []).map(async (bytes) => {
      const secret = await crypto.subtle.importKey("raw", bytes, "HKDF", false, ["deriveKey", "deriveBits"]);
      const [derived, aes] = [derivation("duebell unsubscribe"), { name: "AES-GCM", length: 256 }];
      return { secret, cipher: await crypto.subtle.deriveKey(derived, secret, aes, false, ["encrypt", "decrypt"]) };
    }),
  );
}

function derivation(purpose: string, salt: Uint8Array = new Uint8Array()) {
  return { name: "HKDF", hash: "SHA-256", salt, info: new TextEncoder().encode(purpose) };
}

/** The nonce is derived from the content, so that an e-mail which is put together again has the same body. */
export async function makeToken({ address, topic, reference, tenant, sender }: Link, key: TokenKey): Promise<string> {
  const optional = sender ? [tenant, sender] : tenant ? [tenant] : [];
  const content = new TextEncoder().encode(JSON.stringify([address, topic, ...packReference(reference), ...optional]));
  const iv = await crypto.subtle.deriveBits(derivation("duebell nonce", content), key.secret, 8 * NONCE_BYTES);
  const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key.cipher, content);
  return toBase64Url(Uint8Array.from([...new Uint8Array(iv), ...new Uint8Array(sealed)]));
}

/** Undefined unless one of the keys made it. */
export async function readToken(token: string, keys: TokenKey[]): Promise<Link | undefined> {
  const open = async (key: TokenKey) => {
    const bytes = decodeBase64Url(token);
    const content = await crypto.subtle.decrypt(
      { name: "AES-GCM", iv: bytes.slice(0, NONCE_BYTES) },
      key.cipher,
      bytes.slice(NONCE_BYTES),
    );
    const [address, topic, ...packed] = JSON.parse(new TextDecoder().decode(content));
    const reference = unpackReference(packed);
    const [tenant = "", sender = ""] = packed.slice(3);
    return reference && { address: String(address), topic: String(topic), reference, tenant, sender };
  };
  return Promise.any(keys.map(open)).catch(() => undefined);
}
