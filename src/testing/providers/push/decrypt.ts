// A browser's half of RFC 8291.

export interface DeviceKeys {
  privateKey: CryptoKey;
  publicKey: Uint8Array;
  auth: Uint8Array;
}

const LAST_RECORD = 2;
const bytesOf = (text: string) => new TextEncoder().encode(text);

/** The body is a salt of 16 bytes, the record size in 4, the length of the sender's key in 1, that key, and one record. */
export async function decrypt(body: Uint8Array, { privateKey, publicKey, auth }: DeviceKeys): Promise<string> {
  const recordAt = 21 + (body[20] ?? 0);
  const [salt, sendersKey, record] = [body.slice(0, 16), body.slice(21, recordAt), body.slice(recordAt)];
  const sender = await crypto.subtle.importKey("raw", sendersKey, { name: "ECDH", namedCurve: "P-256" }, false, []);
  const agreement = { name: "ECDH", public: sender };
  const shared = await crypto.subtle.deriveBits(agreement, privateKey, 256);

  const keyInfo = Uint8Array.of(...bytesOf("WebPush: info\0"), ...publicKey, ...sendersKey);
  const secret = await hkdf(shared, auth, keyInfo, 32);
  const keyBytes = await hkdf(secret, salt, bytesOf("Content-Encoding: aes128gcm\0"), 16);
  const iv = await hkdf(secret, salt, bytesOf("Content-Encoding: nonce\0"), 12);

  const key = await crypto.subtle.importKey("raw", keyBytes, "AES-GCM", false, ["decrypt"]);
  const padded = new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, record));
  const end = padded.findLastIndex((byte) => byte !== 0);
  if (padded[end] !== LAST_RECORD) throw new Error("The push does not end with a last record");
  return new TextDecoder().decode(padded.slice(0, end));
}

async function hkdf(secret: ArrayBuffer, salt: Uint8Array, info: Uint8Array, bytes: number): Promise<ArrayBuffer> {
  const key = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const derivation = { name: "HKDF", hash: "SHA-256", salt: salt.slice().buffer, info: info.slice().buffer };
  return crypto.subtle.deriveBits(derivation, key, 8 * bytes);
}
