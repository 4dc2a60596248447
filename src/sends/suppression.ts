// Takes the recipients who are suppressed out of a send.

import { groupBy } from "../notification/group-by.ts";
import { NOT_NEEDED } from "../notification/send.ts";
import { applies, type Kind } from "../notification/suppression.ts";
import { mapResult, type Operation } from "../runtime/database.ts";
import { findSuppressions, type SuppressionRow } from "../store/suppressions.ts";
import { type Destination, isRoute, type Route } from "./destinations.ts";

/** By address, in lower case. Some may not apply. */
export type Suppressions = ReadonlyMap<string, SuppressionRow[]>;

interface Screened {
  route: Route;
  /** On a fallback, the destinations that it stands in for. */
  replaced: Route[];
}

/** What is left of a destination. */
export interface Remainder {
  entry?: unknown;
  /** Set if nobody is left: why the send is skipped. */
  code?: string;
  /** Who was left out and why, for the delivery record. */
  note?: string;
}

export function readSuppressions(sends: Screened[]): Operation<Suppressions> {
  return readSuppressionsOn(sends.flatMap(({ route, replaced }) => [route, ...replaced]));
}

/** A route that could not be read has no recipients. */
export function readSuppressionsOn(routes: Destination["route"][]): Operation<Suppressions> {
  const recipients = routes.filter(isRoute).flatMap(recipientsOf);
  return mapResult(findSuppressions([...new Set(recipients)]), (rows) =>
    groupBy(rows, ({ address }) => address.toLowerCase()),
  );
}

/** A fallback does not stand in for somebody who has asked not to be sent to. A bounce is no such wish. */
export function screen(
  { row, route, replaced }: Screened & { row: Kind },
  found: Suppressions,
  now: number,
): Remainder {
  const { channel, entry } = route;
  if (found.size === 0) return { entry };
  const ofRoute = (one: Route) => recipientsOf(one).flatMap((address) => found.get(address.toLowerCase()) ?? []);
  const objections = replaced.flatMap((other) =>
    applyingTo(
      other,
      row,
      ofRoute(other).filter(({ reason }) => reason !== "bounced"),
      now,
    ),
  );
  if (objections.length > 0)
    return { code: NOT_NEEDED, note: `it would stand in for somebody who is suppressed: ${describe(objections)}` };

  const leftOut = applyingTo(route, row, ofRoute(route), now);
  if (leftOut.length === 0) return { entry };
  const rest = channel.recipients?.without(entry, leftOut.map(addressOf));
  return { entry: rest, code: rest === undefined ? "suppressed" : undefined, note: `left out: ${describe(leftOut)}` };
}

export function recipientsOf({ channel, entry }: Route): string[] {
  return channel.recipients?.list(entry) ?? [channel.address(entry)];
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
