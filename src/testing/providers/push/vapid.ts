// A push service's half of RFC 8292.

import { decodeBase64Url } from "hono/utils/encode";
import { DAY, SECOND } from "../../../schedule/time.ts";

/** Its token is signed by the key beside it, is for this service, names a contact, and ends within a day. */
export async function isAuthorized({ url, headers }: Request, now: number): Promise<boolean> {
  const [, signed, claims, signature, publicKey] =
    /^vapid t=([\w-]+\.([\w-]+))\.([\w-]+), ?k=([\w-]+)$/.exec(headers.get("authorization") ?? "") ?? [];
  if (!signed || !claims || !signature || !publicKey) return false;
  const { aud, exp, sub } = JSON.parse(new TextDecoder().decode(decodeBase64Url(claims)));
  const lastsMs = exp * SECOND - now;
  if (aud !== new URL(url).origin || !/^(mailto|https):/.test(sub) || !(lastsMs > 0 && lastsMs <= DAY)) return false;
  const es256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", decodeBase64Url(publicKey), es256, false, ["verify"]);
  return crypto.subtle.verify(es256, key, decodeBase64Url(signature), new TextEncoder().encode(signed));
}
