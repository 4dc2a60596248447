import { applies, type Kind } from "../notification/suppression.ts";
import type { SuppressionRow } from "../store/suppressions.ts";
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

/** `found` may hold suppressions that do not apply. */
export function withoutSuppressed(route: Route, kind: Kind, found: SuppressionRow[], now: number): Remainder {
  const { channel, entry } = route;
  const leftOut = applyingTo(route, kind, found, now);
  if (leftOut.length === 0) return { entry };
  return { entry: channel.recipients?.without(entry, leftOut.map(addressOf)), note: `left out: ${describe(leftOut)}` };
}

/**
 * Why a fallback may not stand in for these routes, if somebody there has asked not to be sent to. A bounce is no such
 * wish.
 */
export function findObjection(routes: Route[], kind: Kind, found: SuppressionRow[], now: number): string | undefined {
  const wishes = found.filter(({ reason }) => reason !== "bounced");
  const objections = routes.flatMap((route) => applyingTo(route, kind, wishes, now));
  return objections.length > 0
    ? `it would stand in for somebody who is suppressed: ${describe(objections)}`
    : undefined;
}

/** One for each recipient who has any. */
function applyingTo(route: Route, kind: Kind, found: SuppressionRow[], now: number): SuppressionRow[] {
  const applying = found.filter((one) => applies(one, route.channel.type, kind, now));
  if (applying.length === 0) return [];
  return recipientsOf(route).flatMap((recipient) => applying.find((one) => addressOf(one) === recipient) ?? []);
}

/** E-mail addresses match in any case, and others exactly. */
function addressOf({ channel, address }: SuppressionRow): string {
  return channel === "email" ? address.toLowerCase() : address;
}

function describe(suppressions: SuppressionRow[]): string {
  return suppressions.map((one) => `${addressOf(one)} (${one.reason}${one.topic && `, for ${one.topic}`})`).join(", ");
}
