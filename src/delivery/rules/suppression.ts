import { applies } from "../../notification/suppression.ts";
import type { SuppressionRow } from "../../store/suppressions.ts";
import type { Route } from "./destinations.ts";

/** What is left of a destination once its suppressed recipients are taken out. */
export interface Remainder {
  /** Undefined if nobody is left. */
  entry: unknown;
  /** Who was left out and why, for the delivery record. */
  note?: string;
}

export function recipientsOf({ channel, entry }: Route): string[] {
  return channel.recipients?.list(entry) ?? [channel.address(entry)];
}

/** `found` may hold suppressions that do not apply. E-mail addresses match in any case, and others exactly. */
export function withoutSuppressed(route: Route, topic: string | null, found: SuppressionRow[], now: number): Remainder {
  const { channel, entry } = route;
  const applying = found.filter((one) => applies(one, channel.type, topic, now));
  if (applying.length === 0) return { entry };

  const addressOf = ({ address }: SuppressionRow) => (channel.type === "email" ? address.toLowerCase() : address);
  const leftOut = recipientsOf(route).flatMap(
    (recipient) => applying.find((one) => addressOf(one) === recipient) ?? [],
  );
  if (leftOut.length === 0) return { entry };
  const reasons = leftOut.map((one) => `${addressOf(one)} (${one.reason}${one.topic && `, for ${one.topic}`})`);
  return { entry: channel.recipients?.without(entry, leftOut.map(addressOf)), note: `left out: ${reasons.join(", ")}` };
}
