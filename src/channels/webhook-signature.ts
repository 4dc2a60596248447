/** The keys in a list of space-separated `whsec_` secrets, or undefined if any of them is malformed. */
export async function importSigningKeys(secrets: string): Promise<CryptoKey[] | undefined> {
  try {
    return await Promise.all(
      secrets.split(/\s+/).map((secret) => {
        const bytes = Uint8Array.from(atob(secret.replace(/^whsec_/, "")), (character) => character.charCodeAt(0));
        return crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
      }),
    );
  } catch {
    return undefined;
  }
}

/** The Standard Webhooks headers, with one signature for each key. */
export async function signatureHeaders(keys: CryptoKey[], id: string, seconds: number, body: string) {
  const content = new TextEncoder().encode(`${id}.${seconds}.${body}`);
  const signatures = await Promise.all(keys.map((key) => crypto.subtle.sign("HMAC", key, content)));
  return {
    "webhook-id": id,
    "webhook-timestamp": String(seconds),
    "webhook-signature": signatures
      .map((bytes) => `v1,${btoa(String.fromCharCode(...new Uint8Array(bytes)))}`)
      .join(" "),
  };
}
