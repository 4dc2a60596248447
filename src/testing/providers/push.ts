// A push service, and the browsers that have subscribed at it. It shares no code with the sender or its library.

import { encodeBase64Url } from "hono/utils/encode";
import type { PushPayload, Subscription } from "../../push/index.ts";
import { type DeviceKeys, decrypt } from "./push/decrypt.ts";
import { isAuthorized } from "./push/vapid.ts";

export interface Push {
  /** The device that got it. */
  endpoint: string;
  /** Decrypted, as the service worker would read it. */
  payload: PushPayload;
  /** In seconds. */
  ttl: number;
  /** The `Urgency` header. */
  urgency: string | null;
  /** The `Topic` header. */
  topic: string | null;
}

const MOST_BYTES = 4096;

export function fakePushService({ now, onAccepted }: { now(): number; onAccepted(push: Push): void }) {
  const devices = new Map<string, DeviceKeys>();

  async function subscribe(origin = "https://push.example.com"): Promise<Subscription> {
    const curve = { name: "ECDH", namedCurve: "P-256" };
    const pair = (await crypto.subtle.generateKey(curve, true, ["deriveBits"])) as CryptoKeyPair;
    const publicKey = new Uint8Array((await crypto.subtle.exportKey("raw", pair.publicKey)) as ArrayBuffer);
    const auth = crypto.getRandomValues(new Uint8Array(16));
    const endpoint = `${origin}/${crypto.randomUUID()}`;
    devices.set(endpoint, { privateKey: pair.privateKey, publicKey, auth });
    return { endpoint, keys: { p256dh: toText(publicKey), auth: toText(auth) } };
  }

  async function fetch(request: Request): Promise<Response> {
    const { url: endpoint, headers } = request;
    const [ttl, urgency, topic] = [headers.get("ttl") ?? "", headers.get("urgency"), headers.get("topic")];
    const body = new Uint8Array(await request.arrayBuffer());
    const device = devices.get(endpoint);
    if (!(await isAuthorized(request, now()))) return new Response("Bad VAPID token", { status: 403 });
    if (!device) return new Response("No such subscription", { status: 404 });
    if (body.length > MOST_BYTES) return new Response("Too large", { status: 413 });
    if (
      !/^\d+$/.test(ttl) ||
      !/^[\w-]{0,32}$/.test(topic ?? "") ||
      !/^(very-low|low|normal|high|)$/.test(urgency ?? "")
    )
      return new Response("Bad TTL, Topic or Urgency", { status: 400 });
    onAccepted({ endpoint, payload: JSON.parse(await decrypt(body, device)), ttl: Number(ttl), urgency, topic });
    return new Response(null, { status: 201 });
  }

  return { subscribe, fetch };
}

function toText(bytes: Uint8Array): string {
  return encodeBase64Url(bytes.slice().buffer).replaceAll("=", "");
}
