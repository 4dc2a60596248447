// What an address's suppressions mean for one unsubscribe link.

import { spellingsOf } from "../notification/spellings.ts";
import { applies, plainTopic } from "../notification/suppression.ts";
import type { Subscription } from "../store/feedback.ts";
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

function hasSameScope(one: SuppressionRow, { topic, tenant }: Subscription): boolean {
  return plainTopic(one.topic) === plainTopic(topic) && spellingsOf(tenant).includes(one.tenant);
}
