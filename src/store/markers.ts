// A marker is the record of an accepted send. It keeps an occurrence from being sent again, even by a new row.

import { sql } from "drizzle-orm";

/** The time of the occurrence that a row is at. A row gets its `occurrence_at` only once the planner has looked at it. */
export const OWN_TIME = sql`coalesce(notifications.occurrence_at, CAST(notifications.next_fire_at AS INTEGER))`;

/** For a row of `notifications`: its markers, in any occurrence. */
const ALL = sql`SELECT destination_id, channel, destination, attempted_at FROM duebell_deliveries AS marker
  WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND attempt = 'delivered'`;

export interface Marker {
  type: string;
  address: string;
  accepted_at: number;
}

/** JSON: the markers of the row's own occurrence, by destination id. */
export const MARKERS = sql`(SELECT json_group_object(destination_id,
    json_object('type', channel, 'address', destination, 'accepted_at', attempted_at)) FROM (
  ${ALL} AND occurrence_at = ${OWN_TIME} UNION ALL ${ALL} AND notifications.untimed AND marker.untimed))`;

/** A series that was replaced or moved back has markers for later occurrences too, and goes on from the latest. */
export const MARKED_AT = sql`iif(recurrence IS NOT NULL AND EXISTS (${ALL} AND occurrence_at = ${OWN_TIME}),
  (SELECT attempted_at FROM (${ALL} ORDER BY occurrence_at DESC, attempted_at LIMIT 1)), NULL)`;
