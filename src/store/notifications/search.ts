import { type SQL, sql } from "drizzle-orm";
import { type Ending, endingOf, RECORDS_JUDGED, type StoredRecord } from "../../notification/ending.ts";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { constant, mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { LATEST_TIME } from "../../schedule/time.ts";
import { firstPending } from "../due.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";
import { hasLabels } from "./labels.ts";
import { readStatuses, type Status } from "./status.ts";

/** No index holds addresses, or the tags of records, so a search for them reads up to this many rows and records. */
export const MOST_SCANNED = 50_000;

/** A notification by its status or, if its row is gone, by how it ended. */
export type Match = { id: string; status: Status } | { id: string; ending: Ending; latest_at: number };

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

/** The ids, in order, of the rows with `text` as their tag, user or tenant. Each is a seek in an index. */
export function findLabelledRows(text: string, after: string, limit: number): Operation<string[]> {
  const branches = ["tag", "user_id", "tenant"].map(
    (label) => sql`SELECT * FROM (SELECT id FROM notifications WHERE ${hasLabels({ [label]: text })} AND id > ${after}
      ORDER BY id LIMIT ${limit})`,
  );
  return idsOf(sql`${sql.join(branches, sql` UNION `)} ORDER BY id LIMIT ${limit}`);
}

/** The latest records with `text` as their user or tenant or, if `byTag`, their tag. Outcome events are left out. */
export function findLabelledRecords(text: string, byTag: boolean, before: Recorded | undefined, limit: number) {
  const latest = (
    source: SQL,
    label: string,
  ) => sql`SELECT * FROM (SELECT attempted_at, notification_id AS id FROM ${source}
    WHERE ${hasKey(label, text)} AND ${label === "tag" ? sql`true` : IS_NO_EVENT}
      AND ${before ? sql`(attempted_at, notification_id) < (${before.attempted_at}, ${before.id})` : sql`true`}
    ORDER BY attempted_at DESC, notification_id DESC LIMIT ${limit})`;
  const branches = [
    latest(sql`duebell_deliveries INDEXED BY duebell_deliveries_by_user`, "user_id"),
    latest(sql`duebell_deliveries INDEXED BY duebell_deliveries_by_tenant`, "tenant"),
    ...(byTag ? [latest(LATEST_RECORDS, "tag")] : []),
  ];
  return query<Recorded>(sql`${sql.join(branches, sql` UNION ALL `)} ORDER BY 1 DESC, 2 DESC LIMIT ${limit}`);
}

export const IS_NO_EVENT = sql.raw(`tag IS NOT '${OUTCOMES}'`);
export const LATEST_RECORDS = sql`(SELECT * FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${MOST_SCANNED})`;

export function isTenant(text: string): Operation<boolean> {
  const found = query(sql`SELECT 1 WHERE EXISTS (SELECT 1 FROM notifications WHERE ${hasLabels({ tenant: text })})
    OR EXISTS (SELECT 1 FROM duebell_deliveries WHERE ${hasKey("tenant", text)} AND ${IS_NO_EVENT})`);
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
    idsOf(sql`SELECT id FROM ${gone} AS gone WHERE EXISTS (SELECT 1 FROM notifications WHERE parent_id = gone.id)`),
  );
  return mapResult(parts, ([statuses, records, withLeftovers]) =>
    ids.map((id) => {
      const status = statuses.find((one) => one.id === id);
      const own = records.filter(({ notification_id }) => notification_id === id);
      if (status) return { id, status };
      const latest_at = Math.max(0, ...own.map(({ attempted_at }) => attempted_at));
      return { id, ending: endingOf(own, withLeftovers.includes(id)), latest_at };
    }),
  );
}

function idsOf(statement: SQL): Operation<string[]> {
  return mapResult(query<{ id: string }>(statement), (rows) => [...new Set(rows.map(({ id }) => id))]);
}
