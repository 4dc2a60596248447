import { InvalidInput } from "../input/invalid-input.ts";
import { findPayloadProblem, guardedWebhookAddressing } from "../notification/address.ts";
import type { WebhookDestination } from "../notification/destination-types.ts";
import type { ItemContent } from "../notification/row.ts";
import type { About } from "../runtime/errors.ts";
import type { Settings } from "../runtime/settings.ts";
import { MINUTE, SECOND, toIso } from "../schedule/time.ts";
import type { Channel, Message, SendContext } from "./channel.ts";
import { readAuthorization } from "./credentials.ts";
import { outcomeOfResponse, USER_AGENT } from "./http.ts";
import { webhookUrl } from "./local.ts";
import { failed } from "./outcome.ts";
import { holdForSettings, type Secrets } from "./secrets.ts";
import { importSigningKeys, signatureHeaders } from "./webhook-signature.ts";

/** There can be thousands of receivers, and some stay down for good. */
const PROBES = { longestProbeGapMs: 10 * MINUTE };

/** Standard Webhooks. The receiver collapses a repeat on `webhook-id`, so nothing is journalled. */
export function webhookChannel(settings: Settings, secrets: Secrets): Channel<WebhookDestination> {
  const post = createSignedPoster(settings);
  return {
    ...guardedWebhookAddressing(settings.urlGuard),
    type: "webhook",
    batchSize: 1,

    // Each secret has a lane of its own, so that a missing one holds nobody else on the host. Nor is a tenant's
    // lane held before a send of its own has failed.
    lane: ({ url, secret, authorization }, tenant) =>
      `webhook:${new URL(url).host}#${secretLabel(secret)}${authorization ? `+${authorization}` : ""}${tenant ? `@${tenant}` : ""}`,
    describeLane(name) {
      const [host, secret] = name.split("#");
      if (secret?.includes("@")) return { ...PROBES, host: `${host}#*`, canBeOwn: true };
      return secret === undefined ? PROBES : { within: host, credentialOnly: true };
    },

    async complete(message) {
      const { destination, json, items, notificationId, tenant } = message;
      const found = await findAuthorization(destination, secrets, { notification_id: notificationId, tenant });
      return findPayloadProblem(destination, json, items) ?? (found instanceof InvalidInput ? found : message);
    },
    secretsOf: ({ secret, authorization }) => [
      { kind: "WEBHOOK_SECRET", name: secret },
      { kind: "WEBHOOK_AUTHORIZATION", name: authorization },
    ],
    async credential(destination, about) {
      const secret =
        holdForSettings(settings, "WEBHOOK_ALLOWED_HOSTS") ??
        (await secrets({ kind: "WEBHOOK_SECRET", name: destination.secret, ...about }, "own"));
      if (typeof secret !== "string") return secret;
      const authorization = await findAuthorization(destination, secrets, about);
      return typeof authorization === "object" && "kind" in authorization ? authorization : secret;
    },
    async send({ key, message, credential }, context) {
      const { url, headers } = message.destination;
      const authorization = await findAuthorization(message.destination, secrets, context.about);
      if (authorization instanceof InvalidInput) return failed("permanent", "invalid", authorization.message);
      if (typeof authorization === "object") return authorization;
      return post({ url, key, body: composeBody(message), secrets: credential, headers, authorization }, context);
    },
  };
}

/** The header's value, or why a send cannot have it. Undefined if the destination names none. */
async function findAuthorization({ authorization: name, url }: WebhookDestination, secrets: Secrets, about: About) {
  if (!name) return undefined;
  const { origin } = new URL(url);
  const secret = await secrets({ kind: "WEBHOOK_AUTHORIZATION", name, origin, ...about }, "own");
  if (typeof secret !== "string") return secret;
  const found = readAuthorization(secret);
  if (found?.origin === origin) return found.value;
  return new InvalidInput("authorization", `WEBHOOK_AUTHORIZATION_${name} is for another origin than this URL's`);
}

interface Post extends Record<"url" | "key" | "body" | "secrets", string> {
  headers?: Record<string, string>;
  authorization?: string;
}

/** Signs and posts. It keeps each secret's imported keys. */
export function createSignedPoster({ local }: Settings) {
  const keysBySecrets = new Map<string, Promise<CryptoKey[]>>();
  return async ({ url, key, body, secrets, headers: own, authorization }: Post, context: SendContext) => {
    const { fetch, signal, detailWaitMs } = context;
    const keys = keysBySecrets.get(secrets) ?? importSigningKeys(secrets);
    keysBySecrets.set(secrets, keys);
    const signed = await signatureHeaders(await keys, key, Math.floor(Date.now() / SECOND), body);
    const headers = new Headers({ "content-type": "application/json", "user-agent": USER_AGENT, ...signed });
    for (const [name, value] of Object.entries(own ?? {})) headers.set(name, value);
    if (authorization) headers.set("authorization", authorization);
    const response = await fetch(webhookUrl(url, local), { method: "POST", headers, body, redirect: "manual", signal });
    if (!authorization) return outcomeOfResponse(response, detailWaitMs());
    // A refusal may quote the token, whole or in part, so its body is not kept.
    void response.body?.cancel().catch(() => undefined);
    return outcomeOfResponse(new Response(null, response));
  };
}

/** A name that could be taken for the default secret's is written as its whole variable. */
function secretLabel(name: string | undefined): string {
  if (name === undefined) return "WEBHOOK_SECRET";
  return name.startsWith("WEBHOOK_SECRET") ? `WEBHOOK_SECRET_${name}` : name;
}

function composeBody({
  notificationId,
  occurrenceAt,
  title,
  body,
  json,
  items,
  destination,
}: Message<WebhookDestination>) {
  if (destination.payload === "data") return json as string;
  const type = destination.event ?? (items ? "notification.digest" : "notification.due");
  const list = items ? `,"items":[${items.map((item) => `{${fieldsOf(item)}}`).join(",")}]` : "";
  const data = `{${fieldsOf({ id: notificationId, title, body, data: json })}${list}}`;
  return `{"type":${JSON.stringify(type)},"timestamp":"${toIso(occurrenceAt)}","data":${data}}`;
}

/** `data` goes in as the text it was stored as: parsing it would round large integers. */
function fieldsOf({ id, title, body, data }: ItemContent): string {
  return `${JSON.stringify({ id, title, body }).slice(1, -1)},"data":${data ?? "null"}`;
}
