// Under `duebell dev`, nothing leaves the machine unless its channel is named in `--real`. The settings for Resend's
// and Slack's addresses do most of that. This file covers the addresses that come from rows and from secrets.

import { isLoopback } from "../notification/url-guard.ts";
import type { Env } from "../runtime/env.ts";
import { type LocalSettings, readText } from "../runtime/settings.ts";
import type { SecretName } from "./credentials.ts";
import { type CustomChannel, LOOK_UP } from "./custom.ts";
import { outcomeOfResponse } from "./http.ts";

/** The inbox's address, if this channel's messages are to go there. */
function inboxFor(channel: string, local: LocalSettings | undefined): string | undefined {
  return local?.real.includes(channel) ? undefined : local?.inboxUrl;
}

function diverted(inboxUrl: string, channel: string, address: string): string {
  return `${inboxUrl}/diverted?${new URLSearchParams({ channel, address })}`;
}

export function webhookUrl(url: string, local: LocalSettings | undefined): string {
  const inboxUrl = inboxFor("webhook", local);
  return inboxUrl && !isLoopback(new URL(url)) ? diverted(inboxUrl, "webhook", url) : url;
}

/** A custom channel's `send` could reach its provider in any way, so it is not called. */
export function keptLocal(custom: CustomChannel<unknown>, local: LocalSettings | undefined): CustomChannel<unknown> {
  const inboxUrl = inboxFor(custom.type, local);
  if (!inboxUrl) return custom;
  const send: typeof custom.send = async (message, { fetch }) => {
    const url = diverted(inboxUrl, custom.type, custom.address(message.destination));
    return outcomeOfResponse(await fetch(url, { method: "POST", body: JSON.stringify(message) }));
  };
  return Object.create(custom, { send: { value: send }, [LOOK_UP]: { value: undefined } });
}

/** What to use in place of a secret, if anything. A local receiver needs its own webhook secrets. */
export function standInSecret(
  local: LocalSettings | undefined,
  { kind, name, origin }: SecretName,
  isUnset: boolean,
  env: Env,
): string | undefined {
  const inboxUrl = inboxFor(kind.startsWith("SLACK") ? "slack" : "webhook", local);
  if (!inboxUrl) return undefined;
  if (kind === "SLACK_BOT_TOKEN") return "xoxb-local-inbox";
  if (kind === "SLACK_WEBHOOK") return `${inboxUrl}/slack/services/${name}`;
  if (!isUnset) return undefined;
  return kind === "WEBHOOK_SECRET" ? readText(env, "WEBHOOK_SECRET") : `${origin} Bearer local-inbox`;
}
