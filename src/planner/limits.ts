// Limits on how many messages one person gets. An occurrence takes a place in the same write as its sends join a line.

import { InvalidInput } from "../input/invalid-input.ts";
import type { Limits } from "../notification/limits.ts";
import { notificationId } from "../notification/row.ts";
import { spellingsOf } from "../notification/spellings.ts";
import { plainTopic } from "../notification/suppression.ts";
import { startOfMinute } from "../schedule/time.ts";
import { isRoute } from "../sends/destinations.ts";
import { recipientsOf, screen } from "../sends/suppression.ts";
import type { Person, Place } from "../store/places.ts";
import { triedBefore } from "./fallbacks.ts";
import { changeSends, type DueRow, hasReachedAnybody, newSend, type Occurrence } from "./occurrence.ts";

export const OVER_LIMIT = "limit";

/** Undefined if no limit covers the row. */
export function personOf(row: DueRow, limits: Limits): Person | undefined {
  if (limitsOn(row, limits).length === 0) return undefined;
  if (row.user_id !== null) return { person: plainKey(row.user_id), tenant: row.tenant && plainKey(row.tenant) };
  const [first] = row.destinations.flatMap(({ route }) => (route instanceof InvalidInput ? [] : recipientsOf(route)));
  return first === undefined ? undefined : { person: first.toLowerCase(), tenant: null };
}

export function keyOf({ person, tenant }: Person): string {
  return JSON.stringify([person, tenant]);
}

/** Undefined if it needs none: no limit covers it, it has one already, or it has reached somebody. */
export function findPlace(occurrence: Occurrence): Omit<Place, "token"> | typeof OVER_LIMIT | undefined {
  const { row, moment } = occurrence;
  const { now, limits = [] } = moment;
  const { limited, occurrence_at } = row;
  if (!limited) return undefined;
  const { person, places } = limited;
  const notification_id = notificationId(row);
  const isOwn = (place: Place) => place.notification_id === notification_id && place.occurrence_at === occurrence_at;
  if (places.some(isOwn) || hasReachedAnybody(occurrence)) return undefined;

  const own = limitsOn(row, limits);
  // In whole minutes, or a daily series would find that yesterday's message was accepted a second too late.
  const isFull = ({ topics, most, withinMs }: Limits[number]) =>
    places.filter(
      ({ topic, accepted_at }) => topics.includes(topic) && startOfMinute(accepted_at ?? now) > now - withinMs,
    ).length >= most;
  if (own.some(isFull)) return OVER_LIMIT;
  const within_ms = Math.max(...own.map(({ withinMs }) => withinMs));
  const times = { within_ms, accepted_at: null, expires_at: now + within_ms };
  return { ...person, ...times, notification_id, occurrence_at, topic: plainTopic(row.topic) };
}

/**
 * The occurrence with all its sends skipped, if suppressions keep it from everybody. The sender would find the same, but
 * by then this occurrence would have taken the place of one that the person wants.
 */
export function skipIfSuppressed(occurrence: Occurrence): Occurrence | undefined {
  const { row, moment } = occurrence;
  const screened = changeSends(occurrence, (part) => {
    const { route } = part.destination;
    if (!row.limited || !isRoute(route)) return undefined;
    const replaced = triedBefore(part, occurrence)
      .map(({ destination }) => destination.route)
      .filter(isRoute);
    const { code, note = null } = screen({ row, route, replaced }, row.limited.suppressions, moment.now);
    return code ? { ...newSend(row, part.destination, "skipped"), error_code: code, error: note } : undefined;
  });
  return screened.parts.every((part, index) => part.send !== occurrence.parts[index]?.send) ? screened : undefined;
}

function limitsOn({ topic }: DueRow, limits: Limits): Limits {
  return limits.filter(({ topics }) => topics.includes(plainTopic(topic)));
}

function plainKey(key: string): string {
  return spellingsOf(String(key)).sort()[0] as string;
}
