// The VAPID settings, by which push services know the sender.

import { type VapidKeys, vapidHeaders } from "@block65/webcrypto-web-push";
import { type Deferred, held } from "../channels/outcome.ts";
import type { Env } from "../runtime/env.ts";
import { describeError } from "../runtime/log.ts";
import { readText } from "../runtime/settings.ts";

const FORMS = [
  ["VAPID_SUBJECT", /^(mailto:[^\s@]+@|https:\/\/)\S+$/, "must be a mailto: or https: URL"],
  ["VAPID_PUBLIC_KEY", /^B[\w-]{86}$/, "must be 65 bytes in base64url, as npx duebell vapid-keys prints it"],
  ["VAPID_PRIVATE_KEY", /^[\w-]{43}$/, "must be 32 bytes in base64url, as npx duebell vapid-keys prints it"],
] as const;

/** The keys, or a hold that names the setting at fault. It never quotes a value. */
export async function readKeys(env: Env): Promise<VapidKeys | Deferred> {
  const values: string[] = [];
  for (const [name, form, problem] of FORMS) {
    try {
      const value = readText(env, name);
      if (!value) return held("missing_credential", `${name} is not set`);
      if (!form.test(value)) return held("invalid_credential", `${name} ${problem}`);
      values.push(value);
    } catch (error) {
      return held("secret_lookup_failed", describeError(error));
    }
  }
  const [subject, publicKey, privateKey] = values;
  const keys = { subject, publicKey, privateKey };
  // The runtime refuses to sign with keys that are not a pair. No request is made.
  return authorize("https://example.com", keys).then(
    () => keys,
    () => held("invalid_credential", "VAPID_PUBLIC_KEY and VAPID_PRIVATE_KEY are not a pair"),
  );
}

/** The `Authorization` header for every endpoint at an origin. It lasts twelve hours. */
export async function authorize(origin: string, keys: VapidKeys): Promise<string> {
  const anyDevice = { endpoint: origin, expirationTime: null, keys: { auth: "", p256dh: "" } };
  return (await vapidHeaders(anyDevice, keys)).headers.authorization;
}
