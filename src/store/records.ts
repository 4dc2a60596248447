import { sql } from "drizzle-orm";
import type { deliveries } from "../../drizzle/deliveries.ts";
import { addressesIn } from "../../drizzle/rules/parts.ts";
import { type Operation, write } from "../runtime/database.ts";
import { columnList, forEachItem, itemFields } from "./json-rows.ts";

/** `row_id` is the row that was being worked, which for a leftover is not the notification's own id. */
export type DeliveryRecord = typeof deliveries.$inferInsert & { row_id: string };

/** Who and what a record is about: all that is known before the send. */
export type Subject = Omit<DeliveryRecord, "attempt" | "outcome" | "attempted_at">;

const COLUMNS = [
  "notification_id",
  "occurrence_at",
  "destination_id",
  "attempt",
  "untimed",
  "tag",
  "user_id",
  "tenant",
  "delivery_key",
  "channel",
  "destination",
  "outcome",
  "error_code",
  "error",
  "provider_id",
  "duration_ms",
  "attempted_at",
  "digest_id",
  "transport",
  "zone",
  "rule_at",
  "topic",
  "resent_from",
];

/** A record about a whole occurrence names no destination, so it keeps all the row's addresses. */
const COPIES = sql`iif(item.value ->> 'destination_id' <> '', item.value ->> 'copies',
  (SELECT ${sql.raw(addressesIn("channels"))} FROM notifications WHERE id = item.value ->> 'row_id'))`;

/**
 * A row that is cancelled or finished leaves a record with its user's id. Only erasure leaves neither row nor record.
 * The plus keeps SQLite to this notification's records, and off the index of all the user's.
 */
export const NOT_ERASED = sql`(item.value ->> 'user_id' IS NULL
  OR EXISTS (SELECT 1 FROM notifications WHERE id = item.value ->> 'row_id')
  OR EXISTS (SELECT 1 FROM duebell_deliveries
    WHERE notification_id = item.value ->> 'notification_id' AND +user_id = item.value ->> 'user_id'))`;

/**
 * `condition` is on `item`. The sender gives none: a run that has lost its claim must still record what it delivered, or
 * that would be sent again.
 */
export function insertRecords(records: DeliveryRecord[], condition = sql`true`): Operation {
  return write(
    ...forEachItem(
      records,
      (item) => sql`INSERT INTO duebell_deliveries (${columnList(COLUMNS)}, copies)
        SELECT ${itemFields(COLUMNS)}, ${COPIES} FROM ${item} WHERE ${condition} AND ${NOT_ERASED} ON CONFLICT DO NOTHING`,
    ),
  );
}
