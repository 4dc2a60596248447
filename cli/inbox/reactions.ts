// What a recipient's server, or the recipient, can do with an e-mail. Each makes the request that the real thing would.

import { eventAbout, signEvent, unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import type { Email } from "../../src/testing/providers/resend.ts";

export const REACTIONS = {
  delivered: "Confirm",
  bounced: "Bounce",
  complained: "Mark as spam",
  unsubscribed: "Unsubscribe in one click",
};

export type Reaction = keyof typeof REACTIONS;

export interface WorkerAddress {
  workerUrl: string;
  resendWebhookSecret: string;
}

/** Gives the Worker's answer. A link that leads anywhere but to the local Worker is not followed. */
export function react(
  email: Email,
  reaction: Reaction,
  { workerUrl, resendWebhookSecret }: WorkerAddress,
): Promise<Response> | undefined {
  if (reaction !== "unsubscribed")
    return fetch(`${workerUrl}/v1/events/resend`, signEvent(eventAbout(email, reaction), resendWebhookSecret));
  const link = unsubscribeLink(email);
  const body = new URLSearchParams({ "List-Unsubscribe": "One-Click" });
  return link?.startsWith(`${workerUrl}/`) ? fetch(link, { method: "POST", body, redirect: "manual" }) : undefined;
}
