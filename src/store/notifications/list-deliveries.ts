import { sql } from "drizzle-orm";
import type { deliveryLog } from "../../../drizzle/deliveries.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { hasKey } from "../keys.ts";

/** `tiebreak` orders records that were made in the same millisecond. */
export type ListedDelivery = Omit<typeof deliveryLog.$inferSelect, "tag" | "user_id"> & {
  digest_id: string | null;
  tiebreak: string;
};

const LISTED = sql`notification_id, occurrence_at, delivery_key, channel, destination, outcome, error_code, error,
  provider_id, duration_ms, attempted_at, digest_id`;

/** Latest occurrence first, and within it the latest attempt. */
export function listDeliveries(
  notificationId: string,
  limit: number,
  after?: [occurrenceAt: number, attemptedAt: number, tiebreak: string],
): Operation<ListedDelivery[]> {
  const older = after
    ? sql`occurrence_at <= ${after[0]} AND (occurrence_at, attempted_at, tiebreak) < ${after}`
    : sql`true`;
  return query<ListedDelivery>(sql`SELECT ${LISTED}, destination_id || attempt AS tiebreak
    FROM duebell_deliveries WHERE ${hasKey("notification_id", notificationId)} AND ${older}
    ORDER BY occurrence_at DESC, attempted_at DESC, tiebreak DESC LIMIT ${limit}`);
}

/** Latest first. It reads all of the user's records, since their index is not by time. */
export function listDeliveriesOfUser(
  userId: string,
  limit: number,
  after?: [attemptedAt: number, tiebreak: string],
): Operation<ListedDelivery[]> {
  return query<ListedDelivery>(sql`SELECT ${LISTED},
      json_array(notification_id, occurrence_at, destination_id, attempt) || '' AS tiebreak
    FROM duebell_deliveries INDEXED BY duebell_deliveries_by_user
    WHERE ${hasKey("user_id", userId)} AND ${after ? sql`(attempted_at, tiebreak) < ${after}` : sql`true`}
    ORDER BY attempted_at DESC, tiebreak DESC LIMIT ${limit}`);
}
