import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { GLANCE, type Glance, type StoredRecord } from "./history.ts";

/** A notification by its row or, if that is gone, by the last record of it. */
export type Match = { id: string; row: Glance } | { id: string; record: StoredRecord };

/** Those with `text` as their id, tag or user, in the order of their ids. Every step is a seek in an index. */
export function search(text: string, after: string, limit: number): Operation<Match[]> {
  const rowsBy = (column: "id" | "tag" | "user_id") => sql`SELECT * FROM (
    SELECT id FROM notifications WHERE ${sql.raw(column)} = ${text} AND id > ${after} ORDER BY id LIMIT ${limit})`;
  // A series may have thousands of records, so this hops from one of the user's notifications to the next.
  const recordedAfter = (id: SQL) =>
    sql`(SELECT min(notification_id) FROM duebell_deliveries INDEXED BY duebell_deliveries_by_user
      WHERE user_id = ${text} AND notification_id > ${id})`;
  const ids = sql`WITH RECURSIVE recorded (id) AS (
      SELECT ${recordedAfter(sql`${after}`)}
      UNION ALL SELECT ${recordedAfter(sql`id`)} FROM recorded WHERE id IS NOT NULL LIMIT ${limit}),
    found (id) AS (
      ${rowsBy("id")} UNION ${rowsBy("tag")} UNION ${rowsBy("user_id")}
      UNION SELECT id FROM recorded WHERE id IS NOT NULL
      UNION SELECT ${text} WHERE ${text} > ${after}
        AND EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = ${text})
      ORDER BY 1 LIMIT ${limit})`;

  const parts = together(
    query<{ id: string }>(sql`${ids} SELECT id FROM found ORDER BY id`),
    query<Glance>(sql`${ids} SELECT ${GLANCE} FROM notifications WHERE id IN found`),
    query<StoredRecord>(sql`${ids} SELECT record.* FROM found CROSS JOIN duebell_deliveries AS record
      WHERE record.notification_id = found.id AND (occurrence_at, destination_id, attempt) = (
        SELECT occurrence_at, destination_id, attempt FROM duebell_deliveries WHERE notification_id = found.id
        ORDER BY occurrence_at DESC, attempted_at DESC LIMIT 1)`),
  );
  return mapResult(parts, ([found, rows, records]) =>
    found.flatMap(({ id }): Match | [] => {
      const row = rows.find((candidate) => candidate.id === id);
      const record = records.find((candidate) => candidate.notification_id === id);
      return row ? { id, row } : record ? { id, record } : [];
    }),
  );
}

/** The rows that are due soonest. The index is by rank first, so each rank is read on its own. */
export function upNext(limit: number): Operation<Glance[]> {
  const ranks = [0, 1, 2].map(
    (rank) => sql`SELECT * FROM (SELECT ${GLANCE} FROM notifications
      WHERE rank = ${sql.raw(String(rank))} AND next_fire_at IS NOT NULL AND paused = 0
      ORDER BY next_fire_at LIMIT ${limit})`,
  );
  return query(sql`${sql.join(ranks, sql` UNION ALL `)} ORDER BY next_fire_at LIMIT ${limit}`);
}

export function latestRecords(limit: number): Operation<StoredRecord[]> {
  return query(sql`SELECT * FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${limit}`);
}
