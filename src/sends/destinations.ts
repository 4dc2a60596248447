import type { Channel } from "../channels/channel.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { channelFor } from "../notification/address.ts";
import { deliveryKey, destinationId } from "../notification/delivery-key.ts";
import { readFallback } from "../notification/fallback.ts";
import { markOf, type Place } from "../notification/line.ts";
import { type ClaimedRow, notificationId } from "../notification/row.ts";
import type { Channels } from "./channels.ts";

export interface Route {
  channel: Channel;
  /** The entry of `channels`, as its channel has read it. */
  entry: unknown;
  /** The name of its narrowest lane. */
  lane: string;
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
  row: Pick<ClaimedRow, "id" | "parent_id" | "channels" | "tenant" | "occurrence_at">,
  channels: Channels,
): Promise<Destination[]> {
  const entries: unknown[] = JSON.parse(row.channels);
  const destinations = new Map<string, Destination>();
  for (const [slot, entry] of entries.entries()) {
    const read = readEntry(entry, `channels[${slot}]`, channels, row.tenant);
    const id = await destinationId(read.type, read.address ?? JSON.stringify(entry));
    const first = destinations.get(id);
    if (first) first.slots.push(slot);
    else
      destinations.set(id, {
        ...read,
        id,
        key: await deliveryKey(notificationId(row), row.occurrence_at, id),
        slots: [slot],
      });
  }
  return [...destinations.values()];
}

/** Reads one entry of a list of destinations. What is wrong with it comes back in place of its route. */
export function readEntry(
  raw: unknown,
  field: string,
  channels: Channels,
  tenant: string | null = null,
): Pick<Destination, "type" | "address" | "route"> {
  let type = "unknown";
  try {
    const { channel, entry: whole } = channelFor(raw, field, channels);
    type = channel.type;
    const { entry: given, fallbackMs } = readFallback(whole, field);
    const entry = channel.parse(given, field);
    return {
      type,
      address: channel.address(entry),
      route: { channel, entry, lane: channel.lane(entry, tenant), fallbackMs },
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

/** A row's `lines`, if these destinations wait in line. */
export function placesOf(destinations: Destination[]): string | null {
  const places = new Map<string, Place>();
  for (const destination of destinations) {
    const { route, id } = destination;
    if (route instanceof InvalidInput || places.has(route.lane)) continue;
    const { lane, channel } = route;
    const shown = laneOf(destination) ?? lane;
    const { within } = channel.describeLane(lane);
    places.set(lane, { lane, within, shown_as: shown === lane ? undefined : shown, to: markOf(id) });
  }
  return places.size > 0 ? JSON.stringify([...places.values()]) : null;
}

export function lanesOf(destinations: Destination[]): string[] {
  return [...new Set(destinations.flatMap(({ route }) => (route instanceof InvalidInput ? [] : route.lane)))];
}
