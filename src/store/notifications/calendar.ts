// The statements that skip, move and list occurrences. One that has not read its rows adds an entry to their `exceptions`,
// as a user could in SQL.

import { type SQL, sql } from "drizzle-orm";
import { isSkippedBy, withException } from "../../../drizzle/rules/calendar.ts";
import { NOW, tenantIsPaused } from "../../../drizzle/rules/parts.ts";
import { CALENDAR_COLUMNS } from "../../notification/calendar.ts";
import type { Row } from "../../notification/row.ts";
import { mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import type { Exception } from "../../schedule/exceptions.ts";
import { columnList } from "../json-rows.ts";
import { hasKey, storedId } from "../keys.ts";
import { OWN_TIME } from "../markers.ts";
import { withReason } from "../state.ts";
import { counted, type Step } from "../steps.ts";
import { IS_PENDING, isStill, type Selection, stepOver } from "./edit.ts";
import { alsoHasLabels, hasLabels } from "./labels.ts";

/** A condition: its owner has scheduled it. A leftover, a follow-up, a digest and an event are the queue's. */
const IS_OWNERS = sql`coalesce(parent_id, follows, item_bytes, event) IS NULL`;
const TAKES_EXCEPTIONS = sql`${IS_PENDING} AND ${IS_OWNERS} AND digest IS NULL`;

const TIMED_COLUMNS = [
  ...CALENDAR_COLUMNS,
  ...(["id", "title", "next_fire_at", "occurrence_at", "resumed_at", "replayed"] as const),
  ...(["send_window", "expires_after_ms", "on_expiry", "backoff", "follow_ups", "postponed_until"] as const),
];

export type TimedRow = Pick<Row, (typeof TIMED_COLUMNS)[number]>;

/** A row, and the time before which none of its occurrences can go. */
export type AheadRow = TimedRow & { earliest: number };

/** The rows that will be sent unless something changes, by `earliest`. */
export function listAhead({ id, ...labels }: Selection, limit: number, after?: AheadRow): Operation<AheadRow[]> {
  const selected = id === undefined ? hasLabels(labels) : sql`id = ${storedId(id)} AND ${alsoHasLabels(labels)}`;
  return query(sql`SELECT ${columnList(TIMED_COLUMNS)}, iif(edit IS NULL, ${OWN_TIME}, 0) AS earliest FROM notifications
    WHERE ${selected} AND +${IS_PENDING} AND ${IS_OWNERS} AND digest_id IS NULL AND +paused = 0
      AND NOT ${sql.raw(tenantIsPaused("notifications"))} AND (earliest, id) > (${after?.earliest ?? -1}, ${after?.id ?? ""})
    ORDER BY earliest, id LIMIT ${limit}`);
}

export type EditedRow = TimedRow & { takes_exceptions: number };

export function readToEdit({ id, asRead, ...labels }: Selection & { id: string }): Operation<EditedRow | undefined> {
  const found = query<EditedRow>(sql`SELECT ${columnList(TIMED_COLUMNS)}, ${TAKES_EXCEPTIONS} AS takes_exceptions
    FROM notifications WHERE id = ${storedId(id)} AND ${alsoHasLabels(labels)} AND ${isStill(asRead)}`);
  return mapResult(found, ([row]) => row);
}

/**
 * Stores `list`, which is the row's exceptions with `entry` folded in. If the row has changed since it was read, only
 * `entry` is added. If its rule or zone has, nothing is. The planner need not check a list that has been checked here.
 */
export function saveExceptions(row: EditedRow, list: string | null, entry: Exception): Operation<number> {
  const isAsRead = sql`exceptions IS ${row.exceptions} AND edit IS ${row.edit} AND anchor IS ${row.anchor}`;
  const saving = counted(sql`UPDATE notifications SET exceptions = iif(${isAsRead}, ${list}, ${adding(entry)})
    WHERE id = ${row.id} AND ${IS_PENDING} AND recurrence IS ${row.recurrence} AND timezone = ${row.timezone}`);
  const trusting = sql`UPDATE notifications SET revision = revision + 1, edit = json_set(edit, '$.exceptions', exceptions, '$.checked', exceptions)
    WHERE id = ${row.id} AND edit IS NOT NULL AND exceptions = ${list}`;
  return mapResult(together(saving, write(trusting)), ([count]) => count);
}

export function addExceptionStep(selection: Selection, entry: Exception, after: string, size: number): Operation<Step> {
  const wanted = sql`${TAKES_EXCEPTIONS} AND ${"restore" in entry ? sql`exceptions IS NOT NULL` : sql`true`}`;
  return stepOver(
    selection,
    sql`UPDATE notifications SET exceptions = ${adding(entry)}`,
    sql`false`,
    wanted,
    after,
    size,
  );
}

/** Deletes the follow-ups of the occurrences that `entry` skips. The row that they follow may have gone. */
export function stopFollowUpsStep(
  selection: Selection,
  entry: Exception,
  why: "skipped" | "acknowledged",
  after: string,
  size: number,
): Operation<Step> {
  const isSkipped = around(isSkippedBy, sql`json_each(${JSON.stringify([entry])})`);
  const wanted = sql`follows IS NOT NULL AND ${IS_PENDING} AND ${isSkipped}`;
  return withReason(why, stepOver(selection, sql`DELETE FROM notifications`, sql`true`, wanted, after, size));
}

/**
 * The latest occurrence is the last that has come due. A one-shot has only one, whenever that is due, and it stands for
 * any that had its id before.
 */
export function acknowledgeLatest(id: string): Operation<number> {
  const own = sql`id = ${storedId(id)} AND ${TAKES_EXCEPTIONS}`;
  const hasCome = sql`(recurrence IS NULL OR occurrence_at IS NOT NULL
    OR anchor IS NOT NULL AND next_fire_at <= ${sql.raw(NOW)})`;
  const latest = sql`(SELECT max(time) FROM (
    SELECT max(follows_at) AS time FROM notifications WHERE ${hasKey("follows", id)}
    UNION ALL SELECT ${OWN_TIME} FROM notifications WHERE ${own} AND ${hasCome}
    UNION ALL SELECT max(occurrence_at) FROM duebell_deliveries
      WHERE ${hasKey("notification_id", id)} AND attempt = 'delivered' AND resent_from IS NULL))`;
  const followUps = counted(sql`DELETE FROM notifications WHERE ${hasKey("follows", id)} AND ${IS_PENDING}
    AND (follows_at = ${latest} OR EXISTS (SELECT 1 FROM notifications WHERE ${own} AND recurrence IS NULL))`);
  const itself =
    counted(sql`UPDATE notifications SET exceptions = ${around(withException, sql`json_object('skip', ${OWN_TIME})`)}
    WHERE ${own} AND ${hasCome}`);
  return mapResult(together(withReason("acknowledged", followUps), itself), ([some, one]) => some + one);
}

/** A dead letter is left alone, since a new zone would start a dead series again. */
export function setZoneStep(selection: Selection, zone: string, after: string, size: number): Operation<Step> {
  const change = sql`UPDATE notifications SET timezone = ${zone}`;
  return stepOver(selection, change, sql`true`, sql`${IS_PENDING} AND timezone <> ${zone}`, after, size);
}

function adding(entry: Exception): SQL {
  return around(withException, sql`json(${JSON.stringify(entry)})`);
}

/** Puts SQL that has parameters into a piece of a trigger, which is plain text. */
function around(piece: (inner: string) => string, inner: SQL): SQL {
  return sql.join(piece("\0").split("\0").map(sql.raw), inner);
}
