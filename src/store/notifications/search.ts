import { type SQL, sql } from "drizzle-orm";
import { type Ending, endingOf, RECORDS_JUDGED, type StoredRecord } from "../../notification/ending.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { LATEST_TIME } from "../../schedule/time.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";
import { firstDueOfEachRank } from "../queue/due.ts";
import { readStatuses, type Status } from "./status.ts";

/** No index holds addresses, or the tags of records, so a search for them reads up to this many rows and records. */
export const MOST_SCANNED = 50_000;

/** A notification by its status or, if its row is gone, by how it ended. */
export type Match = { id: string; status: Status } | { id: string; ending: Ending };

/** The ids, in order, of those with `text` as their id, tag or user. Every step is a seek in an index. */
export function search(text: string, after: string, limit: number): Operation<string[]> {
  return idsOf(sql`${indexedMatches(text, after, limit)} SELECT id FROM found ORDER BY id LIMIT ${limit}`);
}

/** The same, and those with `text` in an address or as the tag of a record. */
export function searchWidely(text: string, after: string, limit: number): Operation<string[]> {
  // An e-mail address must match from its first letter. Anything else, such as a host, may be part of an address.
  const start = /^[^@]+@/.test(text) ? " " : "";
  const holds = (column: string, wanted: string) =>
    sql`instr(lower(' ' || replace(replace(${sql.raw(column)}, '"', ' '), '<', ' ')), lower(${start + wanted}))`;
  return idsOf(sql`${indexedMatches(text, after, limit)} SELECT id FROM found
    UNION SELECT id FROM (SELECT id, channels FROM notifications LIMIT ${MOST_SCANNED})
      WHERE id > ${after} AND ${holds("channels", text)}
    UNION SELECT notification_id FROM (
        SELECT notification_id, destination, tag FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${MOST_SCANNED})
      WHERE notification_id > ${after} AND (${hasKey("tag", text)} OR ${holds("destination", text)})
    ORDER BY 1 LIMIT ${limit}`);
}

/** A WITH clause that defines `found`. */
function indexedMatches(text: string, after: string, limit: number): SQL {
  const rowsBy = (column: "id" | "tag" | "user_id") => sql`SELECT * FROM (
    SELECT id FROM notifications WHERE ${hasKey(column, text)} AND id > ${after} ORDER BY id LIMIT ${limit})`;
  // A series may have thousands of records, so this hops from one of the user's notifications to the next.
  const recordedAfter = (id: SQL) =>
    sql`(SELECT min(notification_id) FROM duebell_deliveries INDEXED BY duebell_deliveries_by_user
      WHERE ${hasKey("user_id", text)} AND notification_id > ${id})`;
  return sql`WITH RECURSIVE recorded (id) AS (
      SELECT ${recordedAfter(sql`${after}`)}
      UNION ALL SELECT ${recordedAfter(sql`id`)} FROM recorded WHERE id IS NOT NULL LIMIT ${limit}),
    found (id) AS (
      ${rowsBy("id")} UNION ${rowsBy("tag")} UNION ${rowsBy("user_id")}
      UNION SELECT id FROM recorded WHERE id IS NOT NULL
      UNION SELECT value FROM ${listOf(spellingsOf(text))} WHERE value > ${after} AND (
        EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = value)
        OR EXISTS (SELECT 1 FROM notifications WHERE parent_id = value)))`;
}

/** The rows that are due soonest. An item that a digest has taken has the latest time of all, and is left out. */
export function upNext(limit: number): Operation<string[]> {
  return idsOf(sql`${firstDueOfEachRank(LATEST_TIME - 1, limit)} ORDER BY next_fire_at LIMIT ${limit}`);
}

/** The notifications that the latest `limit` records are about. */
export function latestRecorded(limit: number): Operation<string[]> {
  return idsOf(sql`SELECT notification_id AS id FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${limit}`);
}

export function readMatches(ids: string[]): Operation<Match[]> {
  const gone = sql`(SELECT value AS id FROM ${listOf(ids)} WHERE NOT EXISTS (SELECT 1 FROM notifications WHERE id = value))`;
  const latestKeys = sql`SELECT json_group_array(json_array(occurrence_at, destination_id, attempt)) FROM (
    SELECT * FROM duebell_deliveries WHERE notification_id = gone.id
    ORDER BY occurrence_at DESC, attempted_at DESC LIMIT ${RECORDS_JUDGED})`;
  const parts = together(
    readStatuses(listOf(ids)),
    query<StoredRecord>(sql`SELECT record.* FROM ${gone} AS gone CROSS JOIN json_each((${latestKeys})) AS latest
      CROSS JOIN duebell_deliveries AS record WHERE notification_id = gone.id AND occurrence_at = latest.value ->> 0
        AND destination_id = latest.value ->> 1 AND attempt = latest.value ->> 2`),
    idsOf(sql`SELECT id FROM ${gone} AS gone WHERE EXISTS (SELECT 1 FROM notifications WHERE parent_id = gone.id)`),
  );
  return mapResult(parts, ([statuses, records, withLeftovers]) =>
    ids.map((id) => {
      const status = statuses.find((one) => one.id === id);
      const own = records.filter(({ notification_id }) => notification_id === id);
      return status ? { id, status } : { id, ending: endingOf(own, withLeftovers.includes(id)) };
    }),
  );
}

function idsOf(statement: SQL): Operation<string[]> {
  return mapResult(query<{ id: string }>(statement), (rows) => [...new Set(rows.map(({ id }) => id))]);
}
