// `duebell vapid-keys`. It uses nothing of Node, so that tests can run it in workerd.

import { encodeBase64Url } from "hono/utils/encode";
import { EXIT, type ExitCode } from "./exit.ts";

/** A new pair of keys for Web Push, as the two settings that hold them. */
export async function makeVapidKeys() {
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const { publicKey, privateKey } = pair as Extract<typeof pair, { publicKey: unknown }>;
  const point = (await crypto.subtle.exportKey("raw", publicKey)) as ArrayBuffer;
  const { d } = (await crypto.subtle.exportKey("jwk", privateKey)) as { d: string };
  return { VAPID_PUBLIC_KEY: encodeBase64Url(point).replaceAll("=", ""), VAPID_PRIVATE_KEY: d };
}

export async function vapidKeys(): Promise<ExitCode> {
  for (const [name, value] of Object.entries(await makeVapidKeys())) console.log(`${name}=${value}`);
  return EXIT.ok;
}
