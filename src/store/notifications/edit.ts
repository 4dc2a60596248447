// The statements behind the client, the API and the console. They write only the columns that a user could write in
// SQL, and leave the consequences to the triggers. This file has the edits, and those beside it insert, read and
// search.

import { type SQL, sql } from "drizzle-orm";
import { sendsOf } from "../../../drizzle/rules/parts.ts";
import type { Row } from "../../notification/row.ts";
import { mapResult, type Operation, queryCount, together, write } from "../../runtime/database.ts";
import { hasKey, storedId } from "../keys.ts";
import { forgetSlackLanes } from "../lanes.ts";
import type { OwnerValues } from "./columns.ts";
import { alsoHasLabels, hasLabels, type Labels } from "./labels.ts";

export interface Selection extends Labels {
  /** One notification, and its pending leftovers if it is a series. */
  id?: string;
  /** Selects nothing if this row has been written since it was read. */
  asRead?: AsRead;
}

export type AsRead = Pick<Row, "id" | "revision" | "updated_at">;

/**
 * The triggers do the rest: they take its sends out of line, start a new occurrence, or restart a series.
 */
export function updateNotification(id: string, values: OwnerValues, asRead?: AsRead): Operation<number> {
  const assignments = Object.entries(values).flatMap(([column, value]) =>
    value === undefined ? [] : sql`${sql.identifier(column)} = ${value}`,
  );
  // A replayed dead letter gets its backoff steps again.
  if (values.next_fire_at) assignments.push(sql`error_count = iif(next_fire_at IS NULL, 0, error_count)`);
  return counted(sql`UPDATE notifications SET ${sql.join(assignments, sql`, `)}
    WHERE id = ${storedId(id)} AND ${isStill(asRead)}`);
}

/**
 * Makes a row due. One that is at an occurrence keeps it, and with it its delivery keys and what it has reached: raising
 * the revision keeps the triggers from starting a new one.
 */
export function makeDue(asRead: AsRead, now: number): Operation<number> {
  const endingWaits = sql`UPDATE duebell_sends SET not_before = min(not_before, ${now}) WHERE key IN (
    SELECT key FROM notifications CROSS JOIN duebell_sends ON ${sql.raw(sendsOf("notifications"))}
    WHERE id = ${asRead.id} AND ${isStill(asRead)})`;
  const making =
    counted(sql`UPDATE notifications SET next_fire_at = min(next_fire_at, ${now}), review_at = min(review_at, 0),
    revision = revision + (occurrence_at IS NOT NULL) WHERE id = ${asRead.id} AND ${isStill(asRead)}`);
  return mapResult(together(write(endingWaits), making), ([, count]) => count);
}

export function deleteNotifications(selection: Selection): Operation<number> {
  return counted(sql`DELETE FROM notifications WHERE ${isSelected(selection, sql`next_fire_at IS NOT NULL`)}`);
}

export function setPaused(selection: Selection, paused: boolean): Operation<number> {
  const leftovers = paused ? sql`next_fire_at IS NOT NULL` : sql`true`;
  return counted(sql`UPDATE notifications SET paused = ${Number(paused)} WHERE ${isSelected(selection, leftovers)}`);
}

/** Deleting a notification writes a record, so records are deleted again afterwards. Those are not counted. */
export function eraseUser(userId: string): Operation<{ notifications: number; delivery_records: number }> {
  const isTheirs = hasKey("user_id", userId);
  const deleteRecords = sql`DELETE FROM duebell_deliveries WHERE ${isTheirs}`;
  const conversations = sql`SELECT destination FROM duebell_deliveries WHERE ${isTheirs} AND channel = 'slack'`;
  const erased = together(
    // A Slack lane is named after its conversation, which for a direct message is the user's address.
    write(forgetSlackLanes(conversations)),
    counted(deleteRecords),
    deleteNotifications({ user_id: userId }),
    write(
      sql`UPDATE notifications SET user_id = event_user_id WHERE ${hasKey("event_user_id", userId)}`,
      sql`DELETE FROM notifications WHERE ${isTheirs}`,
      deleteRecords,
      sql`DELETE FROM duebell_sent WHERE ${isTheirs}`,
    ),
  );
  return mapResult(erased, ([, delivery_records, notifications]) => ({ notifications, delivery_records }));
}

/**
 * An id also selects a series' leftovers. The triggers would reach those too, but not if the series has ended already.
 */
function isSelected({ id, asRead, ...labels }: Selection, leftovers: SQL): SQL {
  // A digest has the tag and the user that its items share, and follows its items.
  if (id === undefined) return sql`${hasLabels(labels)} AND item_bytes IS NULL`;
  return sql`(${hasKey("id", id)} OR ${hasKey("parent_id", id)} AND ${leftovers}) AND ${alsoHasLabels(labels)} AND ${isStill(asRead)}`;
}

/** A REPLACE starts the revision again, and changes `updated_at`. */
function isStill(asRead: AsRead | undefined): SQL {
  if (!asRead) return sql`true`;
  return sql`EXISTS (SELECT 1 FROM notifications AS own
    WHERE own.id = ${asRead.id} AND own.revision = ${asRead.revision} AND own.updated_at = ${asRead.updated_at})`;
}

/** D1's own count would include the rows that triggers wrote. */
function counted(statement: SQL): Operation<number> {
  return queryCount(statement, sql`SELECT changes() AS count`);
}
