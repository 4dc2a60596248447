// What `decide` is given, and the occurrence that it works on: each destination, with its send if it has one.

import { InvalidInput } from "../input/invalid-input.ts";
import type { Limits } from "../notification/limits.ts";
import { type CurrentRow, type ItemFacts, notificationId } from "../notification/row.ts";
import { isHeld, type LaneState, type SendState, type StoredSend } from "../notification/send.ts";
import type { Timing } from "../notification/timing.ts";
import { isAppsFault, ownerOf } from "../outcomes/tenant-failure.ts";
import type { Effort } from "../schedule/effort.ts";
import { type Destination, fallbackMsOf, laneOf } from "../sends/destinations.ts";
import type { Suppressions } from "../sends/suppression.ts";
import type { Marker } from "../store/markers.ts";
import type { Person, Place } from "../store/places.ts";

/** A row as the planner reads it, which is without its text. */
export interface DueRow extends Omit<CurrentRow, "title" | "body" | "data" | "prepared" | "event" | "items"> {
  /** 0 until the planner has begun this occurrence. `occurrence_at` is then not stored yet. */
  has_begun: number;
  /** 1 while its tenant has a standing pause. */
  tenant_paused: number;
  /** A column whose stored value cannot be used. */
  bad_column: string | null;
  destinations: Destination[];
  /** By destination id, the `delivered` records of this occurrence. */
  markers: Record<string, Marker>;
  /** On a series that has markers: when its latest occurrence was first accepted. */
  marked_at: number | null;
  items?: ItemFacts[];
  limited?: Limited;
}

/** What is read for a row that a limit covers. */
export interface Limited {
  person: Person;
  /** Those of its person that count. */
  places: Place[];
  suppressions: Suppressions;
}

export interface Send extends Omit<StoredSend, "slots" | "replaces" | "claimed_by" | "claim" | "tries" | "crashes"> {
  slots: number[];
  replaces: number[] | null;
  /** A live run has claimed it. */
  is_claimed: number;
  /** Its own lane and then its provider's, as far as they are stored. */
  lanes: (LaneState & { lane: string })[];
}

/** The time, and the settings that bear on a row. */
export interface Moment {
  now: number;
  /** When the run was meant to start, and when it did. */
  scheduledTime: number;
  startedAt: number;
  /** Ticks poll between minutes, so a row can be taken up again within seconds. */
  polls: boolean;
  backoff: number[];
  maxWaitMs: number;
  /** The app is told of dead letters. */
  tellsApp: boolean;
  limits?: Limits;
  effort?: Effort;
}

export interface Part {
  destination: Destination;
  /** A fallback has none until it is called. */
  send: Send | undefined;
}

export interface Occurrence extends Timing {
  row: DueRow;
  moment: Moment;
  backoff: number[];
  parts: Part[];
  /** The deliveries to destinations that an edit has taken out. They stay known, in case one is put back. */
  unlisted: Send[];
}

/** `sends` are all that are stored for this occurrence. Some may be another row's: see `isBusy`. */
export function readOccurrence(row: DueRow, sends: Send[], timing: Timing, moment: Moment): Occurrence {
  const isListed = ({ destination_id }: Send) => row.destinations.some(({ id }) => id === destination_id);
  return {
    ...timing,
    row,
    moment,
    backoff: timing.backoff ?? moment.backoff,
    parts: row.destinations.map((destination) => ({ destination, send: findSend(destination, row, sends) })),
    unlisted: sends.filter((send) => send.row_id === row.id && send.state === "delivered" && !isListed(send)),
  };
}

function findSend(destination: Destination, row: DueRow, sends: Send[]): Send | undefined {
  const found = sends.filter(({ destination_id }) => destination_id === destination.id);
  const busy = found.find((send) => isBusy(send, row));
  if (busy) return busy;

  const { slots } = destination;
  const stored = found.find((send) => send.row_id === row.id && !failedOnOtherTransport(send, destination));
  const own = stored && stored.slots.join() !== slots.join() ? { ...stored, slots } : stored;
  // A marker tells of a delivery that the sends do not, as when the row has been deleted and inserted again.
  const acceptedAt =
    markerOf(destination, row)?.accepted_at ?? found.find(({ state }) => state === "delivered")?.ended_at;
  if (acceptedAt != null && own?.state !== "delivered")
    return { ...newSend(row, destination, "delivered"), ended_at: row.marked_at ?? acceptedAt };
  return own ?? (fallbackMsOf(destination) === undefined ? newSend(row, destination, "owed") : undefined);
}

/** Its address may also have been reached by a fallback through another transport, which an edit has since taken out. */
function markerOf({ id, type, address }: Destination, { markers, destinations }: DueRow): Marker | undefined {
  if (id in markers) return markers[id];
  const unlisted = Object.entries(markers).filter(([other]) => !destinations.some((one) => one.id === other));
  return unlisted.find(([, marker]) => marker.type === type && marker.address === address)?.[1];
}

/** An edit has given the destination another transport, which has yet to be tried. */
function failedOnOtherTransport({ state, shown_lane }: Send, destination: Destination): boolean {
  return (
    state === "failed" && destination.type === "email" && shown_lane !== null && shown_lane !== laneOf(destination)
  );
}

/**
 * The planner must leave this send alone, since a run has claimed it. The same goes for one that another row has put in
 * line under the same delivery key, which happens when a series is moved back onto the occurrence of its own leftover.
 */
export function isBusy(send: Send | undefined, row: DueRow): boolean {
  return send !== undefined && (send.is_claimed === 1 || (send.row_id !== row.id && send.state === "waiting"));
}

export function newSend(row: DueRow, destination: Destination, state: SendState): Send {
  return {
    ...addressOf(row, destination),
    state,
    turn: 0,
    replaces: null,
    note: null,
    start_by: null,
    waiting_since: null,
    before_replay: 0,
    error_code: null,
    error: null,
    failure: null,
    not_before: null,
    ended_at: null,
    is_claimed: 0,
    lanes: [],
  };
}

/** The columns of a send that follow from its row and destination. */
export function addressOf(row: DueRow, destination: Destination) {
  const { id, key, type, address, slots, route } = destination;
  return {
    key,
    notification_id: notificationId(row),
    occurrence_at: row.occurrence_at,
    destination_id: id,
    row_id: row.id,
    channel: type,
    slots,
    lane: route instanceof InvalidInput ? null : route.lane,
    shown_lane: laneOf(destination),
    flow: type === "webhook" ? address : (row.tenant ?? ""),
    rank: row.rank ?? 1,
  };
}

/** Changes the sends for which `change` gives a new one, but for those that are busy. */
export function changeSends(occurrence: Occurrence, change: (part: Part) => Send | undefined): Occurrence {
  const parts = occurrence.parts.map((part) =>
    isBusy(part.send, occurrence.row) ? part : { ...part, send: change(part) ?? part.send },
  );
  return { ...occurrence, parts };
}

export function isIn(send: Send | undefined, ...states: SendState[]): send is Send {
  return send !== undefined && states.includes(send.state);
}

/** It has yet to end. */
export function isPending(send: Send | undefined): boolean {
  return send?.is_claimed === 1 || isIn(send, "owed", "waiting", "deferred", "retrying");
}

/** A leftover has only the destinations that its series did not reach. It knows of the others by their markers. */
export function hasReachedAnybody({ parts, row }: Occurrence): boolean {
  const hasMarkers = Object.keys(row.markers).length > 0;
  return parts.some(({ send }) => send?.state === "delivered") || (row.parent_id !== null && hasMarkers);
}

/** When one of the row's own destinations first accepted it, if one has. */
export function firstAcceptedAt({ parts, unlisted }: Occurrence): number | undefined {
  const sends = [...parts.map(({ send }) => send), ...unlisted];
  const times = sends.flatMap((send) => (send?.state === "delivered" ? (send.ended_at ?? []) : []));
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Its trouble is one tenant's affair, which the app is told of in place of on-call. */
export function isTenantsOwn({ destination: { route }, send }: Part, { row, moment }: Occurrence): boolean {
  if (route instanceof InvalidInput || !moment.tellsApp || isAppsFault(send?.error_code)) return false;
  const lane = send?.lanes.findLast(isHeld) ?? send?.lanes[0];
  return lane ? ownerOf(lane) !== null : Boolean(row.tenant && route.channel.describeLane(route.lane).canBeOwn);
}
