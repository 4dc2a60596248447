import { type SQL, sql } from "drizzle-orm";
import { notifications, OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import { NOW } from "../../../drizzle/rules/parts.ts";
import { mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { columnList, inParts } from "../json-rows.ts";
import { storedId } from "../keys.ts";
import { OWN_TIME } from "../markers.ts";
import { deletingAs } from "../state.ts";
import { type OwnerValues, PUBLIC_COLUMNS, type PublicRow } from "./columns.ts";

const WRITTEN = [...OWNER_COLUMNS, "starts_at"] as const;
const COLUMNS = columnList(WRITTEN);
const GIVEN = WRITTEN.map((column) => {
  const given = sql.raw(`item.value ->> '${column}'`);
  return notifications[column].hasDefault ? sql`coalesce(${given}, ${notifications[column].default})` : given;
});
const VALUES = sql.join(GIVEN, sql`, `);

/** A new row, with the destinations that must have had it for it to be a repeat. */
export interface Insertion extends OwnerValues {
  id: string;
  /** For each, its type and the texts of which one is its address. There are several if its channel is not known. */
  recipients: { type: string | undefined; addresses: string[] }[];
}

/** A condition on `item`: it is a one-shot, and all its recipients have had this time of it, or with none, an untimed one. */
const IS_REPEAT = sql`(item.value ->> 'recurrence' IS NULL AND NOT EXISTS (
  SELECT 1 FROM json_each(item.value, '$.recipients') AS recipient WHERE NOT EXISTS (
    SELECT 1 FROM duebell_deliveries WHERE notification_id = item.value ->> 'id' AND attempt = 'delivered'
      AND coalesce(occurrence_at = item.value ->> 'next_fire_at', untimed) AND channel = recipient.value ->> 'type'
      AND destination IN (SELECT value FROM json_each(recipient.value, '$.addresses')))))`;

/**
 * Inserts the rows whose ids are free, and gives those ids. A row that is certainly a repeat is left out: it would only
 * keep its id taken until the next tick.
 */
export function insertNotifications(rows: Insertion[]): Operation<string[]> {
  const isCertain = sql`NOT EXISTS (SELECT 1 FROM json_each(item.value, '$.recipients') WHERE value -> '$.addresses[1]' IS NOT NULL)`;
  return idsFrom(
    rows,
    (item) => sql`INSERT INTO notifications (${COLUMNS}) SELECT ${VALUES} FROM ${item}
      WHERE NOT (${IS_REPEAT} AND ${isCertain}) ON CONFLICT (id) DO NOTHING RETURNING id`,
  );
}

/** The ids of the rows that are repeats, unless a row for another time has the id. */
export function findRepeats(rows: Insertion[]): Operation<string[]> {
  return idsFrom(
    rows.map(({ id, recurrence, next_fire_at, recipients }) => ({ id, recurrence, next_fire_at, recipients })),
    (item) => sql`SELECT item.value ->> 'id' AS id FROM ${item} WHERE ${IS_REPEAT} AND NOT EXISTS (
      SELECT 1 FROM notifications WHERE notifications.id = item.value ->> 'id'
        AND NOT coalesce(${OWN_TIME} = item.value ->> 'next_fire_at', untimed))`,
  );
}

/** The row as it would have been stored. */
export function describeUnstored(row: OwnerValues): Operation<PublicRow> {
  const time = sql`coalesce(item.value ->> 'next_fire_at', ${sql.raw(NOW)})`;
  const given = sql.join(
    OWNER_COLUMNS.map((column, index) => sql`${column === "next_fire_at" ? time : GIVEN[index]} AS ${sql.raw(column)}`),
    sql`, `,
  );
  const described = query<PublicRow>(sql`SELECT ${columnList(PUBLIC_COLUMNS)}, 'due' AS state FROM (
    SELECT ${given}, NULL AS occurrence_at, NULL AS parent_id, NULL AS digest_id, NULL AS follows,
      NULL AS follows_occurrence, 0 AS error_count, NULL AS last_error,
      NULL AS last_fired_at, ${sql.raw(NOW)} AS created_at, ${sql.raw(NOW)} AS updated_at FROM json_each(${JSON.stringify([row])}) AS item)`);
  return mapResult(described, ([one]) => one as PublicRow);
}

function idsFrom(rows: object[], statement: (item: SQL) => SQL): Operation<string[]> {
  return {
    statements: inParts(rows).map(statement),
    read: (results) => (results.flat() as { id: string }[]).map(({ id }) => id),
  };
}

/**
 * A series that replaces a pending one is an edit of it, and so keeps its place. Any other row is inserted afresh. Its
 * revision goes on from the old row's, so that a planner which has read that one writes nothing.
 */
export function replaceNotification(row: OwnerValues & { id: string }): Operation {
  const item = sql`json_each(json_set(${JSON.stringify([row])}, '$[0].id', coalesce(${storedId(row.id)}, ${row.id}))) AS item`;
  const isEdit = row.recurrence ? sql`old.recurrence IS NOT NULL AND old.next_fire_at IS NOT NULL` : sql`false`;
  return write(
    ...(row.recurrence ? replaceSeries(row, item) : []),
    sql`INSERT OR REPLACE INTO notifications (${COLUMNS}, revision)
        SELECT ${VALUES}, coalesce(old.revision + 1, 0)
        FROM ${item} LEFT JOIN notifications AS old ON old.id = item.value ->> 'id' WHERE NOT (${isEdit})`,
  );
}

function replaceSeries(row: OwnerValues & { id: string }, item: SQL): SQL[] {
  const { next_fire_at: start = null, start_wall: wall = null, timezone = "UTC" } = row;
  const isPendingSeries = sql`notifications.id = ${storedId(row.id)} AND recurrence IS NOT NULL AND next_fire_at IS NOT NULL`;
  // A row that was read and is saved again has its next occurrence as `next_fire_at`.
  const isAsRead = sql`${start} = next_fire_at AND ${wall} IS NULL AND recurrence = ${row.recurrence}`;
  const keepsStart = sql`(${start} IS NULL OR coalesce(${isAsRead} OR ${wall} IN (anchor ->> 'wall', start_wall)
    OR ${start} = coalesce(anchor ->> 'start', starts_at, occurrence_at, next_fire_at) AND timezone = ${timezone}, false))`;
  const special: Partial<Record<(typeof WRITTEN)[number], SQL>> = {
    next_fire_at: sql`iif(${keepsStart}, next_fire_at, ${start})`,
    starts_at: sql`iif(${keepsStart}, starts_at, ${start})`,
    start_wall: sql`iif(${keepsStart}, start_wall, ${wall})`,
    exceptions: row.exceptions === undefined ? sql`exceptions` : undefined,
  };
  const assignments = WRITTEN.flatMap((column, index) =>
    column === "id" ? [] : sql`${sql.raw(column)} = ${special[column] ?? GIVEN[index]}`,
  );
  const [before, after] = deletingAs("series_replaced");
  const series = sql`(SELECT id FROM notifications WHERE ${isPendingSeries} AND channels <> ${row.channels})`;
  return [
    // What it still owes would go to the destinations that it had.
    before,
    sql`DELETE FROM notifications
      WHERE (parent_id = ${series} OR follows = ${series}) AND next_fire_at IS NOT NULL AND resent_from IS NULL`,
    after,
    sql`UPDATE notifications SET ${sql.join(assignments, sql`, `)} FROM ${item} WHERE ${isPendingSeries}`,
  ];
}
