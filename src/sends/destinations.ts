// What the planner and the sender share, since neither imports the other: a row's destinations and content, the
// channels, and a run's limits and counts. This file reads a row's `channels` into destinations.

import type { Channel } from "../channels/channel.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { areSeparate, channelFor } from "../notification/address.ts";
import { deliveryKey, destinationId } from "../notification/delivery-key.ts";
import { readFallback } from "../notification/fallback.ts";
import { parseJson } from "../notification/json.ts";
import { type CurrentRow, notificationId } from "../notification/row.ts";
import type { StoredSend } from "../notification/send.ts";
import type { Channels } from "./channels.ts";

export interface Route {
  channel: Channel;
  /** The entry of `channels`, as its channel has read it. */
  entry: unknown;
  /** The name of its narrowest lane. */
  lane: string;
  /** Set on an e-mail that names its transport. */
  transport?: string;
  /** Set on a fallback: how long after the occurrence it may be sent. */
  fallbackMs?: number;
}

export interface Destination {
  id: string;
  key: string;
  type: string;
  /** Null if the entry could not be read. */
  address: string | null;
  /** Its places in `channels`. Entries with the same identity are one destination, and the first one counts. */
  slots: number[];
  route: Route | InvalidInput;
}

export async function readDestinations(
  row: Pick<CurrentRow, "id" | "parent_id" | "channels" | "tenant" | "occurrence_at">,
  channels: Channels,
): Promise<Destination[]> {
  const listed: (Read & Pick<Destination, "slots"> & { name: string })[] = [];
  for (const [slot, entry] of entriesOf(row).entries()) {
    const read = readEntry(entry, `channels[${slot}]`, channels, row.tenant);
    const name = read.address ?? JSON.stringify(entry);
    const first = listed.find(
      (other) => other.type === read.type && other.name === name && !areAlternatives(read, other),
    );
    if (first) first.slots.push(slot);
    else listed.push({ ...read, name, slots: [slot] });
  }
  return Promise.all(
    listed.map(async ({ name, ...one }) => {
      const id = await destinationId(one.type, name, listed.filter((other) => isFallbackFor(one, other)).length);
      return { ...one, id, key: await deliveryKey(notificationId(row), row.occurrence_at, id) };
    }),
  );
}

type Read = Pick<Destination, "type" | "address" | "route">;

/** They have one address, and one is a fallback for the other through another transport. */
export function areAlternatives(one: Read, other: Read): boolean {
  const haveSameAddress = one.address === other.address && one.type === other.type;
  return haveSameAddress && isRoute(one.route) && isRoute(other.route) && areSeparate(one.route, other.route);
}

/** They are alternatives, and `other` is tried first. */
export function isFallbackFor(one: Read, other: Read): boolean {
  return areAlternatives(one, other) && (fallbackMsOf(other) ?? -1) < (fallbackMsOf(one) ?? -1);
}

export function fallbackMsOf({ route }: Pick<Destination, "route">): number | undefined {
  return route instanceof InvalidInput ? undefined : route.fallbackMs;
}

/** A send's destination and, if it is a fallback, those that it stands in for. Its keys are known, so nothing is hashed. */
export function readSlots(
  send: Pick<StoredSend, "key" | "destination_id" | "slots" | "replaces"> & {
    row: Pick<CurrentRow, "channels" | "tenant">;
  },
  channels: Channels,
): { destination: Destination; replaced: Route[] } {
  const { key, destination_id: id, row } = send;
  const entries = entriesOf(row);
  const read = (slot = 0) => readEntry(entries[slot], `channels[${slot}]`, channels, row.tenant);
  const slots: number[] = JSON.parse(send.slots);
  const replaced = (JSON.parse(send.replaces ?? "[]") as number[]).map((slot) => read(slot).route);
  return { destination: { ...read(slots[0]), id, key, slots }, replaced: replaced.filter(isRoute) };
}

export function isRoute(route: Route | InvalidInput | undefined): route is Route {
  return route !== undefined && !(route instanceof InvalidInput);
}

/** None if the stored value is no list. */
function entriesOf({ channels }: Pick<CurrentRow, "channels">): unknown[] {
  const entries = parseJson(channels);
  return Array.isArray(entries) ? entries : [];
}

/** Reads one entry of a list of destinations. What is wrong with it comes back in place of its route. */
export function readEntry(raw: unknown, field: string, channels: Channels, tenant: string | null = null): Read {
  let type = "unknown";
  try {
    const { channel, entry: whole } = channelFor(raw, field, channels);
    type = channel.type;
    const { entry: given, fallbackMs } = readFallback(whole, field);
    const entry = channel.parse(given, field);
    const transport = channel.transportOf?.(entry, field);
    const lane = channel.lane(entry, tenant);
    return {
      type,
      address: channel.address(entry),
      route: { channel: channel.forLane?.(lane) ?? channel, entry, lane, transport, fallbackMs },
    };
  } catch (error) {
    return { type, address: null, route: InvalidInput.from(error, field) };
  }
}

/** The lane that an operator would name for a destination: its host or Slack channel, and not its secret. */
export function laneOf({ route }: Destination): string | null {
  if (route instanceof InvalidInput) return null;
  const { within, credentialOnly } = route.channel.describeLane(route.lane);
  return credentialOnly && within ? within : route.lane;
}

/** The lanes that a send to it goes through: its own, and then its provider's if that is another. */
export function lanesOf({ route }: Pick<Destination, "route">): string[] {
  if (route instanceof InvalidInput) return [];
  const { within } = route.channel.describeLane(route.lane);
  return within ? [route.lane, within] : [route.lane];
}
