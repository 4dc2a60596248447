// The rows whose `next_fire_at` has come, and that have yet to be planned.

import { type SQL, sql } from "drizzle-orm";
import { ALERTS, OUTCOMES } from "../notification/own-rows.ts";
import { RANKS } from "../notification/row.ts";
import { mapResult, type Operation, query } from "../runtime/database.ts";

/** A condition: the row is no outcome event and no alert. */
export const IS_NOTIFICATION = sql.raw(`coalesce(tag, '') NOT IN ('${OUTCOMES}', '${ALERTS}')`);

/** Naming every value of the index's first columns lets SQLite seek in it; without that it would scan all of it. */
export function dueBy(time: number, ranks: readonly number[] = RANKS, kinds = [0, 1]): SQL {
  return sql`is_item IN (${sql.raw(kinds.join())}) AND rank IN (${sql.raw(ranks.join())})
    AND next_fire_at <= ${time} AND paused = 0 AND review_at IS NULL`;
}

/** Joins what `select` takes from the rows that are due by `time`, earliest first, in each part of the index. */
function fromEachPart(time: number, select: (due: SQL) => SQL): SQL {
  const part = (rank: number, isItem: number) =>
    sql`SELECT * FROM (${select(sql`FROM notifications WHERE ${dueBy(time, [rank], [isItem])} ORDER BY next_fire_at`)})`;
  // D1 allows five parts in a compound SELECT.
  const ofRank = (rank: number) => sql`SELECT * FROM (${part(rank, 0)} UNION ALL ${part(rank, 1)})`;
  return sql.join(RANKS.map(ofRank), sql` UNION ALL `);
}

/** The first rows of each rank that are due by `time`, and some of those that are under way. */
export function firstPending(time: number, limit: number): SQL {
  return sql`${fromEachPart(time, (due) => sql`SELECT id, next_fire_at ${due} LIMIT ${limit}`)} UNION ALL SELECT * FROM (
    SELECT id, next_fire_at FROM notifications WHERE review_at IS NOT NULL AND paused = 0 ORDER BY review_at LIMIT ${limit})`;
}

/** The longest-waiting due notifications of each rank, if they are not behind many outcome events. */
export function oldestDueOfEachRank(time: number): SQL {
  return fromEachPart(
    time,
    (due) => sql`SELECT next_fire_at, updated_at FROM (SELECT next_fire_at, updated_at, tag ${due} LIMIT 20)
      WHERE ${IS_NOTIFICATION} LIMIT 1`,
  );
}

/** When the longest-waiting due notification became due. */
export function oldestDue(now: number): Operation<number | null> {
  const oldest = query<{ due_at: number | null }>(
    sql`SELECT min(next_fire_at) AS due_at FROM (${oldestDueOfEachRank(now)})`,
  );
  return mapResult(oldest, ([row]) => row?.due_at ?? null);
}

/** Counts the due notifications, giving up at `most`. */
export function countDue(now: number, most: number): Operation<number> {
  const counted = query<{ due: number }>(
    sql`SELECT count(*) AS due FROM (SELECT 1 FROM notifications WHERE ${dueBy(now)} AND ${IS_NOTIFICATION} LIMIT ${most})`,
  );
  return mapResult(counted, ([row]) => row?.due ?? 0);
}

/** Whether the planner has a row to look at. */
export function anyToPlan(now: number): Operation<boolean> {
  const found = query(sql`SELECT 1 WHERE EXISTS (SELECT 1 FROM notifications WHERE ${dueBy(now)})
    OR EXISTS (SELECT 1 FROM notifications WHERE review_at <= ${now} AND paused = 0)`);
  return mapResult(found, (rows) => rows.length > 0);
}
