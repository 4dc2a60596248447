// What an occurrence says, and the copies that are kept of that.

import type { Message } from "../channels/channel.ts";
import type { Deferred } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { isOwnRow } from "../notification/own-rows.ts";
import { type CurrentRow, type Item, type ItemContent, isLeftover, notificationId } from "../notification/row.ts";
import { expiryOf } from "../notification/timing.ts";
import type { Copy } from "../store/sent.ts";
import type { Destination, Route } from "./destinations.ts";
import { composeDigest } from "./digest.ts";

type Content = Pick<Message<unknown>, "title" | "body" | "json" | "html" | "blocks" | "items">;

/** An item that goes by itself is a digest of one. */
export function itemsOf(row: CurrentRow): Item[] {
  return row.items ?? (row.digest === null ? [] : [row]);
}

/** With what `prepare` has answered, if it has. */
export function contentOf(row: CurrentRow): Content {
  const [first, ...rest] = itemsOf(row);
  const stored = first
    ? { ...composeDigest([first, ...rest]), items: [first, ...rest] }
    : { title: row.title, body: row.body === null ? null : String(row.body), json: row.event ?? row.data };
  return { ...stored, ...JSON.parse(row.prepared ?? "{}") };
}

/** The message that a request carries. `entry` is the route's, less any recipients who are left out. */
export async function composeMessage(row: CurrentRow, destination: Destination, route: Route, entry: unknown) {
  const draft = await draftMessage(row, destination, route, entry);
  return draft instanceof InvalidInput || "kind" in draft ? draft : (route.channel.lookUp?.(draft) ?? draft);
}

/** The same, without what the channel has to look up. */
export async function draftMessage(
  row: CurrentRow,
  { id, key }: Destination,
  route: Route,
  entry: unknown,
): Promise<Message<unknown> | InvalidInput | Deferred> {
  const { occurrence_at: occurrenceAt, topic, tenant, priority } = row;
  const identity = { key, notificationId: notificationId(row), occurrenceAt, destinationId: id };
  const draft = {
    ...identity,
    ...contentOf(row),
    topic,
    tenant,
    priority,
    expiresAt: expiryOf(row),
    destination: entry,
  };
  return (await route.channel.complete?.(draft, route.entry)) ?? draft;
}

/**
 * `slots` are the places in `channels` of the destination that has accepted it, as JSON. Each item of a digest is kept
 * as a digest of one. The whole digest is kept too, if it could be erased with every one of them.
 */
export function copiesOf(row: CurrentRow, slots: string, sent_at: number): Copy[] {
  const { occurrence_at, channels, tag, user_id, tenant, topic, backoff, resent_from, items = [] } = row;
  // A leftover goes on listing the destinations that it has reached, until an edit removes them.
  const reached = isLeftover(row) ? "[]" : slots;
  const shared = { channels, reached, tenant, topic, backoff, resent_from, sent_at };
  const mayKeep = ({ on_expiry }: Pick<Item, "on_expiry">) => on_expiry !== "discard";
  if (isOwnRow(row)) return [];
  const ofItems = items
    .filter(mayKeep)
    .map((item): Copy => ({ ...item, ...shared, prepared: JSON.stringify({ items: [keptOf(item)] }) }));
  if (![row, ...items].every((one) => mayKeep(one) && one.user_id === user_id)) return ofItems;

  const { title, body, json: data, html, blocks, items: carried } = contentOf(row);
  const prepared = JSON.stringify({ html, blocks, items: carried?.map(keptOf) });
  return [...ofItems, { id: notificationId(row), occurrence_at, title, body, data, tag, user_id, prepared, ...shared }];
}

function keptOf({ id, title, body, data }: ItemContent): ItemContent {
  return { id, title, body, data };
}
