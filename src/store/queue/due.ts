import { type SQL, sql } from "drizzle-orm";
import { RANKS } from "../../notification/line.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { IS_NOTIFICATION, UNCLAIMED } from "./claims.ts";

/** The rows that are due. Naming every rank lets SQLite seek in the index; without that it would scan all of it. */
function dueBy(time: number, ranks: readonly number[] = RANKS): SQL {
  return sql`rank IN (${sql.raw(ranks.join())}) AND next_fire_at <= ${time} AND paused = 0`;
}

/**
 * The first `limit` rows of each rank that are due by `time`. The index is by rank first, so each is read on its own.
 */
export function firstDueOfEachRank(time: number, limit = 1): SQL {
  const firsts = RANKS.map(
    (rank) => sql`SELECT * FROM (
      SELECT id, next_fire_at, updated_at FROM notifications WHERE ${dueBy(time, [rank])} ORDER BY next_fire_at LIMIT ${limit})`,
  );
  return sql.join(firsts, sql` UNION ALL `);
}

/** The longest-waiting due notification of each rank, if it is not behind many outcome events. */
export function oldestDueOfEachRank(time: number): SQL {
  const firsts = RANKS.map(
    (rank) => sql`SELECT * FROM (SELECT next_fire_at, updated_at FROM (
        SELECT next_fire_at, updated_at, tag FROM notifications WHERE ${dueBy(time, [rank])} ORDER BY next_fire_at LIMIT 20)
      WHERE ${IS_NOTIFICATION} LIMIT 1)`,
  );
  return sql.join(firsts, sql` UNION ALL `);
}

/** When the longest-waiting due notification became due. */
export function oldestDue(now: number): Operation<number | null> {
  const oldest = query<{ due_at: number | null }>(
    sql`SELECT min(next_fire_at) AS due_at FROM (${oldestDueOfEachRank(now)})`,
  );
  return mapResult(oldest, ([row]) => row?.due_at ?? null);
}

/** A condition: a run does not come back to a due row that it has given up, which could go on for ever. */
export function notTriedBy(runId: string): SQL {
  return sql`(claim_token IS NOT NULL OR claimed_by IS NOT ${runId})`;
}

/** Counts the due notifications, looking at `most` rows. */
export function countDue(now: number, most: number): Operation<number> {
  const counted = query<{ due: number }>(
    sql`SELECT count(*) AS due FROM (SELECT tag FROM notifications WHERE ${dueBy(now)} LIMIT ${most}) WHERE ${IS_NOTIFICATION}`,
  );
  return mapResult(counted, ([row]) => row?.due ?? 0);
}

/** Whether a row is due that no live run has. */
export function anyDue(now: number): Operation<boolean> {
  return mapResult(
    query(sql`SELECT 1 FROM notifications WHERE ${dueBy(now)} AND ${UNCLAIMED} LIMIT 1`),
    (rows) => rows.length > 0,
  );
}
