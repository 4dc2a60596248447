// The statements behind the operations. They write only the columns that a user could write in
// SQL, and leave the consequences to the triggers. This file has the edits, and those beside it insert, read and
// search.

import { type SQL, sql } from "drizzle-orm";
import { sendsOf } from "../../../drizzle/rules/parts.ts";
import type { Row } from "../../notification/row.ts";
import { mapResult, type Operation, queryCount, together, write } from "../../runtime/database.ts";
import { hasKey, storedId } from "../keys.ts";
import { counted, type Step, stepByLabels } from "../steps.ts";
import type { OwnerValues } from "./columns.ts";
import { alsoHasLabels, hasLabels, type Labels } from "./labels.ts";

export interface Selection extends Labels {
  /** One notification, with its pending leftovers and follow-ups. */
  id?: string;
  /** Selects nothing if this row has been written since it was read. */
  asRead?: AsRead;
}

export const IS_PENDING = sql`next_fire_at IS NOT NULL`;

/** The revision is private, so a caller outside the Worker has only the time. */
export type AsRead = Pick<Row, "id" | "updated_at"> & { revision?: number };

/**
 * The triggers do the rest: they take its sends out of line, start a new occurrence, or note an edit to its calendar.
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
 * Makes a row due. One that is at an occurrence keeps it, and with it its delivery keys and what it has reached. A series
 * begins one that is none of its rule's, and so its anchor has no `due`. Raising the revision keeps the triggers out of both.
 */
export function makeDue(asRead: AsRead, now: number): Operation<number> {
  const isExtra = sql`recurrence IS NOT NULL AND occurrence_at IS NULL`;
  const endingWaits = sql`UPDATE duebell_sends SET not_before = min(not_before, ${now}) WHERE key IN (
    SELECT key FROM notifications CROSS JOIN duebell_sends ON ${sql.raw(sendsOf("notifications"))}
    WHERE id = ${asRead.id} AND ${isStill(asRead)})`;
  const making = counted(sql`UPDATE notifications SET next_fire_at = min(next_fire_at, ${now}), postponed_until = NULL,
      review_at = iif(${isExtra}, 0, min(review_at, 0)), occurrence_at = iif(${isExtra}, ${now}, occurrence_at),
      anchor = iif(${isExtra}, json_remove(anchor, '$.due'), anchor),
      starts_at = iif(${isExtra} AND anchor IS NULL, coalesce(starts_at, next_fire_at), starts_at),
      revision = revision + (coalesce(occurrence_at, recurrence) IS NOT NULL)
    WHERE id = ${asRead.id} AND ${isStill(asRead)}`);
  return mapResult(together(write(endingWaits), making), ([, count]) => count);
}

/** A digest has the tag and the user that its items share, and follows its items. */
const IS_NO_DIGEST = sql`item_bytes IS NULL`;

export function cancelStep(selection: Selection, after: string, size: number): Operation<Step> {
  return stepOver(selection, sql`DELETE FROM notifications`, IS_PENDING, sql`true`, after, size);
}

/** Passes over the rows that are as wanted already, so that doing it all again gets further. */
export function pauseStep(selection: Selection, paused: boolean, after: string, size: number): Operation<Step> {
  const change = sql`UPDATE notifications SET paused = ${Number(paused)}`;
  return stepOver(selection, change, leftoversToPause(paused), sql`paused <> ${Number(paused)}`, after, size);
}

/** The rows that `pauseStep` is about, whether or not it has to change them. */
export function countToPause({ id, asRead, ...labels }: Selection, paused: boolean): Operation<number> {
  const selected =
    id === undefined
      ? hasLabels(labels, undefined, IS_NO_DIGEST)
      : hasId(id, { ...labels, asRead }, leftoversToPause(paused));
  return queryCount(sql`SELECT count(*) AS count FROM notifications WHERE ${selected}`);
}

function leftoversToPause(paused: boolean): SQL {
  return paused ? IS_PENDING : sql`true`;
}

/** One notification takes one step. */
export function stepOver(selection: Selection, change: SQL, leftovers: SQL, wanted: SQL, after: string, size: number) {
  const { id, asRead: _, ...labels } = selection;
  if (id !== undefined) {
    const changing = counted(sql`${change} WHERE ${hasId(id, selection, leftovers)} AND ${wanted}`);
    return mapResult(changing, (changed): Step => ({ changed, next: undefined }));
  }
  const rows = { labels, condition: sql`${IS_NO_DIGEST} AND ${wanted}` };
  return stepByLabels(rows, (ids) => [sql`${change} WHERE id IN (${ids})`], after, size);
}

/**
 * An id also selects leftovers and follow-ups. The triggers would reach those too, but not if the row has gone already.
 */
function hasId(id: string, { asRead, ...labels }: Selection, leftovers: SQL): SQL {
  return sql`(${hasKey("id", id)} OR ${hasKey("parent_id", id)} AND ${leftovers} OR ${hasKey("follows", id)} AND ${leftovers})
    AND ${alsoHasLabels(labels)} AND ${isStill(asRead)}`;
}

/** A REPLACE starts the revision again, and changes `updated_at`. */
export function isStill(asRead: AsRead | undefined): SQL {
  if (!asRead) return sql`true`;
  return sql`EXISTS (SELECT 1 FROM notifications AS own
    WHERE own.id = ${asRead.id} AND own.revision = coalesce(${asRead.revision ?? null}, own.revision)
      AND own.updated_at = ${asRead.updated_at})`;
}
