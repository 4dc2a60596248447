import { type SQL, sql } from "drizzle-orm";
import { type Ending, endingOf, RECORDS_JUDGED, type StoredRecord } from "../../notification/ending.ts";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { constant, mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { LATEST_TIME } from "../../schedule/time.ts";
import { firstPending } from "../due.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";
import { hasLabels, type Label } from "./labels.ts";
import { readStatuses, type Status } from "./status.ts";

/** No index holds addresses, so a search for one reads up to this many rows and records. */
export const MOST_SCANNED = 50_000;

/** A notification by its status or, if its row is gone, by how it ended. */
export type Match = { id: string; status: Status } | Ended;

export interface Ended {
  id: string;
  /** That of its latest kept copy. */
  title: string | undefined;
  ending: Ending;
  latest_at: number;
}

/** A record's place in the order of time. */
export interface Recorded {
  attempted_at: number;
  id: string;
}

/** The spelling of `id` under which there is a row, a record, a copy or a leftover. */
export function findId(id: string): Operation<string | undefined> {
  const known = idsOf(sql`SELECT value AS id FROM ${listOf(spellingsOf(id))} WHERE
    EXISTS (SELECT 1 FROM notifications WHERE notifications.id = value)
    OR EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = value)
    OR EXISTS (SELECT 1 FROM duebell_sent WHERE duebell_sent.id = value)
    OR EXISTS (SELECT 1 FROM notifications WHERE parent_id = value) ORDER BY value <> ${id}`);
  return mapResult(known, ([found]) => found);
}

/** The ids, in order, of the rows that have this label. */
export function findLabelledRows(label: Label, text: string, after: string, limit: number): Operation<string[]> {
  return idsOf(
    sql`SELECT id FROM notifications WHERE ${hasLabels({ [label]: text }, { after, limit })} ORDER BY id LIMIT ${limit}`,
  );
}

/** The latest records that have this label. Outcome events are left out. */
export function findLabelledRecords(label: Label, text: string, before: Recorded | undefined, limit: number) {
  return query<Recorded>(sql`SELECT attempted_at, notification_id AS id FROM duebell_deliveries
    WHERE ${hasKey(label, text)} AND ${IS_NO_EVENT}
      AND ${before ? sql`(attempted_at, notification_id) < (${before.attempted_at}, ${before.id})` : sql`true`}
    ORDER BY attempted_at DESC, notification_id DESC LIMIT ${limit}`);
}

export const IS_NO_EVENT = sql.raw(`tag IS NOT '${OUTCOMES}'`);
export const LATEST_RECORDS = sql`(SELECT * FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${MOST_SCANNED})`;

export function isTenant(text: string): Operation<boolean> {
  const found = query(sql`SELECT 1 WHERE EXISTS (SELECT 1 FROM notifications WHERE ${hasLabels({ tenant: text })})
    OR EXISTS (SELECT 1 FROM duebell_deliveries WHERE ${hasKey("tenant", text)} AND ${IS_NO_EVENT})
    OR EXISTS (SELECT 1 FROM duebell_paused_tenants WHERE spelling = ${text})`);
  return mapResult(found, (rows) => rows.length > 0);
}

/** The rows that are due soonest. An item that a digest has taken has the latest time of all, and is left out. */
export function upNext(limit: number): Operation<string[]> {
  return idsOf(sql`${firstPending(LATEST_TIME - 1, limit)} ORDER BY next_fire_at LIMIT ${limit}`);
}

/** The notifications that the latest `limit` records are about. */
export function latestRecorded(limit: number): Operation<string[]> {
  return idsOf(sql`SELECT notification_id AS id FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${limit}`);
}

export function readMatches(ids: string[]): Operation<Match[]> {
  if (ids.length === 0) return constant([]);
  const gone = sql`(SELECT value AS id FROM ${listOf(ids)} WHERE NOT EXISTS (SELECT 1 FROM notifications WHERE id = value))`;
  const latestKeys = sql`SELECT json_group_array(json_array(occurrence_at, destination_id, attempt)) FROM (
    SELECT * FROM duebell_deliveries WHERE notification_id = gone.id
    ORDER BY occurrence_at DESC, attempted_at DESC LIMIT ${RECORDS_JUDGED})`;
  const parts = together(
    readStatuses(listOf(ids)),
    query<StoredRecord>(sql`SELECT record.* FROM ${gone} AS gone CROSS JOIN json_each((${latestKeys})) AS latest
      CROSS JOIN duebell_deliveries AS record WHERE notification_id = gone.id AND occurrence_at = latest.value ->> 0
        AND destination_id = latest.value ->> 1 AND attempt = latest.value ->> 2`),
    query<{ id: string; has_leftovers: number; title: string | null }>(sql`SELECT id,
      EXISTS (SELECT 1 FROM notifications WHERE parent_id = gone.id AND resent_from IS NULL) AS has_leftovers,
      (SELECT substr(title, 1, 200) FROM duebell_sent WHERE id = gone.id ORDER BY occurrence_at DESC LIMIT 1) AS title
      FROM ${gone} AS gone`),
  );
  return mapResult(parts, ([statuses, records, ended]) =>
    ids.map((id) => {
      const status = statuses.find((one) => one.id === id);
      const own = records.filter(({ notification_id }) => notification_id === id);
      if (status) return { id, status };
      const latest_at = Math.max(0, ...own.map(({ attempted_at }) => attempted_at));
      const { title, has_leftovers } = ended.find((one) => one.id === id) ?? {};
      return { id, title: title ?? undefined, ending: endingOf(own, Boolean(has_leftovers)), latest_at };
    }),
  );
}

function idsOf(statement: SQL): Operation<string[]> {
  return mapResult(query<{ id: string }>(statement), (rows) => [...new Set(rows.map(({ id }) => id))]);
}
