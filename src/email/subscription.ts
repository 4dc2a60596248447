// What an address's suppressions mean for one unsubscribe link.

import { hashOf } from "../notification/delivery-key.ts";
import { spellingsOf } from "../notification/spellings.ts";
import { applies, plainTopic } from "../notification/suppression.ts";
import type { Choice, Subscription } from "../store/feedback.ts";
import type { SuppressionRow } from "../store/suppressions.ts";

/** `blocked`: the e-mails are stopped by a suppression that this link cannot lift. */
export type SubscriptionState = "subscribed" | "unsubscribed" | "blocked";

export function stateOf(subscription: Subscription, found: SuppressionRow[], now: number): SubscriptionState {
  const stopping = found.filter((one) => applies(one, "email", subscription, now));
  if (stopping.some((one) => isUnsubscription(one) && hasSameScope(one, subscription))) return "unsubscribed";
  return stopping.length > 0 ? "blocked" : "subscribed";
}

/** The reader's own wish, with no end. Any other suppression may be lifted without them. */
export function isUnsubscription({ reason, expires_at }: SuppressionRow): boolean {
  return reason === "unsubscribed" && expires_at === null;
}

/** SQLite knows the case of ASCII letters only, so the topic's stored spellings are picked out here. */
export async function toChoice(subscription: Subscription, found: SuppressionRow[]): Promise<Choice> {
  const { address, topic, tenant } = subscription;
  const stored = found.filter((one) => hasSameScope(one, subscription)).map((one) => one.topic);
  const id = await hashOf(address, plainTopic(topic), ...spellingsOf(tenant).sort());
  return { ...subscription, id, topics: [...new Set([topic, ...stored])] };
}

function hasSameScope(one: SuppressionRow, { topic, tenant }: Subscription): boolean {
  return plainTopic(one.topic) === plainTopic(topic) && spellingsOf(tenant).includes(one.tenant);
}
