import { guardedWebhookAddressing } from "../notification/address.ts";
import type { WebhookDestination } from "../notification/destination.ts";
import type { Settings } from "../runtime/settings.ts";
import { SECOND, toIso } from "../schedule/time.ts";
import type { Channel, Message, SendContext } from "./channel.ts";
import { outcomeOfResponse, USER_AGENT } from "./http.ts";
import type { Secrets } from "./secrets.ts";
import { importSigningKeys, signatureHeaders } from "./webhook-signature.ts";

/** Standard Webhooks. The receiver collapses a repeat on `webhook-id`, so nothing is journalled. */
export function webhookChannel(settings: Settings, secrets: Secrets): Channel<WebhookDestination> {
  const post = createSignedPoster();
  return {
    ...guardedWebhookAddressing(() => settings.webhookAllowedHosts),
    type: "webhook",
    batchSize: 1,

    // Each secret has a lane of its own, so that a missing one holds nobody else on the host.
    lane: ({ url, secret }) => `webhook:${new URL(url).host}#${secretLabel(secret)}`,

    describeLane(name) {
      const [host, secret] = name.split("#");
      return secret === undefined ? {} : { within: host, credentialOnly: true };
    },

    credential: ({ secret }) => secrets("WEBHOOK_SECRET", secret, "own"),

    send: ({ key, message, credential }, context) =>
      post({ url: message.destination.url, key, body: composeBody(message), secrets: credential }, context),
  };
}

/** Signs and posts. It keeps each secret's imported keys. */
export function createSignedPoster() {
  const keysBySecrets = new Map<string, Promise<CryptoKey[]>>();
  return async (
    { url, key, body, secrets }: Record<"url" | "key" | "body" | "secrets", string>,
    context: SendContext,
  ) => {
    const { fetch, signal, detailWaitMs } = context;
    const keys = keysBySecrets.get(secrets) ?? importSigningKeys(secrets);
    keysBySecrets.set(secrets, keys);
    const signed = await signatureHeaders(await keys, key, Math.floor(Date.now() / SECOND), body);
    const headers = { "content-type": "application/json", "user-agent": USER_AGENT, ...signed };
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    return outcomeOfResponse(response, detailWaitMs());
  };
}

/** A name that could be taken for the default secret's is written as its whole variable. */
function secretLabel(name: string | undefined): string {
  if (name === undefined) return "WEBHOOK_SECRET";
  return name.startsWith("WEBHOOK_SECRET") ? `WEBHOOK_SECRET_${name}` : name;
}

/** `data` goes in as the text it was stored as: parsing it would round large integers. */
function composeBody({ notificationId, occurrenceAt, title, body, json, destination }: Message<WebhookDestination>) {
  const envelope = JSON.stringify({
    type: destination.event ?? "notification.due",
    timestamp: toIso(occurrenceAt),
    data: { id: notificationId, title, body },
  });
  return `${envelope.slice(0, -2)},"data":${json ?? "null"}}}`;
}
