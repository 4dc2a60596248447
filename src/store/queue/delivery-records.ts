import { sql } from "drizzle-orm";
import type { deliveries } from "../../../drizzle/deliveries.ts";
import { type Operation, write } from "../../runtime/database.ts";
import { columnList, forEachItem, itemFields } from "../json-rows.ts";

/** `row_id` is the row that was being worked, which for a leftover is not the notification's own id. */
export type DeliveryRecord = typeof deliveries.$inferInsert & { row_id: string };

/** Who and what a record is about: all that is known before the send. */
export type Subject = Omit<DeliveryRecord, "attempt" | "outcome" | "attempted_at">;

const FACTS = [
  "notification_id",
  "occurrence_at",
  "destination_id",
  "attempt",
  "untimed",
  "delivery_key",
  "channel",
  "outcome",
  "error_code",
  "provider_id",
  "duration_ms",
  "attempted_at",
];
const PERSONAL = ["tag", "user_id", "destination", "error"];

/**
 * Records are facts, so no fence applies: even a run that has lost its claim must leave its markers. If the row is
 * gone, its user may have been erased, and the record leaves out whatever could name them.
 */
export function insertRecords(records: DeliveryRecord[]): Operation {
  const personal = PERSONAL.map((column) => sql`iif(notifications.id IS NULL, NULL, ${itemFields([column])})`);
  return write(
    ...forEachItem(
      records,
      (item) => sql`INSERT INTO duebell_deliveries (${columnList(FACTS)}, ${columnList(PERSONAL)})
        SELECT ${itemFields(FACTS)}, ${sql.join(personal, sql`, `)}
        FROM ${item} LEFT JOIN notifications ON notifications.id = item.value ->> 'row_id'
        WHERE true ON CONFLICT DO NOTHING`,
    ),
  );
}
