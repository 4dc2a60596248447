import { type SQL, sql } from "drizzle-orm";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { DestinationOutcome, EventDestination, OutcomeEvent } from "../outcomes/event.ts";
import { type Operation, write } from "../runtime/database.ts";
import { forEachItem } from "./json-rows.ts";
import { NOT_ERASED, type Subject } from "./records.ts";

export interface DestinationFate extends Omit<DestinationOutcome, "provider_id"> {
  id: string;
}

/** An event, less the parts that only D1 has. */
export interface OutcomeRow {
  head: Omit<OutcomeEvent, "data" | "destinations">;
  occurrence_at: number;
  /** The row whose `data` it carries: the one that has ended, or one of its items. */
  about: string;
  fates: DestinationFate[];
  channels: EventDestination[];
  at: number;
}

/** What the app is to hear of a hold on a lane that is one tenant's alone. Its subject is a send that met the hold. */
export interface HoldEventRow extends Subject, Pick<OutcomeRow, "channels" | "at"> {
  head: Omit<OutcomeEvent, "data">;
  /** Null if it tells of a hold's end. */
  held_since: number | null;
}

/**
 * Inserts a row for each `event` that `source` selects, with its `channels` and its time `at`. A time one millisecond
 * after `created_at` marks a row as having none, so one whose key has been delivered before is de-duplicated. Events have low priority, so that
 * notifications win any tie.
 */
export function insertEvents(source: SQL): SQL {
  return sql`INSERT INTO notifications (id, title, event, event_user_id, tenant, channels, tag, priority, on_partial, next_fire_at, created_at, updated_at)
    SELECT event ->> 'key', event ->> 'type', event, event ->> 'user_id', event ->> 'tenant', channels, ${OUTCOMES}, 'low', 'retry', at, at - 1, at
    FROM (${source}) WHERE true ON CONFLICT (id) DO NOTHING`;
}

/** Must come before the row is changed. `condition` is on `item`. */
export function insertOutcomeEvents(rows: OutcomeRow[], condition: SQL): Operation {
  const markers = sql`FROM duebell_deliveries WHERE notification_id = item.value ->> '$.head.notification_id'
    AND occurrence_at = item.value ->> 'occurrence_at' AND attempt = 'delivered'`;
  const destinations = sql`SELECT json_group_array(json(destination)) FROM (
    SELECT json_set(json_remove(fate.value, '$.id'), '$.provider_id',
      (SELECT provider_id ${markers} AND destination_id = fate.value ->> 'id')) AS destination
    FROM json_each(item.value, '$.fates') AS fate
    UNION ALL
    SELECT json_object('channel', channel, 'address', destination, 'outcome', outcome, 'error_code', NULL, 'provider_id', provider_id) ${markers}
      AND destination_id NOT IN (SELECT value ->> 'id' FROM json_each(item.value, '$.fates')))`;
  return write(
    ...forEachItem(rows, (item) =>
      insertEvents(sql`SELECT json_set(item.value -> 'head', '$.data', json((
          SELECT data FROM notifications AS about WHERE about.id = item.value ->> 'about' AND json_valid(data))),
          '$.destinations', json((${destinations}))) AS event, item.value -> 'channels' AS channels, item.value ->> 'at' AS at
        FROM ${item} WHERE ${condition}`),
    ),
  );
}

/** Must come after the lanes are saved. If another run has held the lane first, that run tells of it. */
export function insertHoldEvents(rows: HoldEventRow[]): Operation {
  return write(
    ...forEachItem(rows, (item) =>
      insertEvents(sql`SELECT json_set(item.value -> 'head', '$.data', json((
          SELECT data FROM notifications WHERE id = item.value ->> 'row_id' AND json_valid(data)))) AS event,
          item.value -> 'channels' AS channels, item.value ->> 'at' AS at
        FROM ${item} WHERE ${NOT_ERASED}
          AND item.value ->> 'held_since' IS (SELECT held_since FROM held_destinations WHERE lane = item.value ->> '$.head.lane')`),
    ),
  );
}
