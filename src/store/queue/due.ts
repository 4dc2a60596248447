import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

/** The rows that are due. Naming every rank lets SQLite seek in the index; without that it would scan all of it. */
export function dueBy(time: number): SQL {
  return sql`rank IN (0, 1, 2) AND next_fire_at <= ${time} AND paused = 0`;
}

/** When the longest-waiting due row became due. */
export function oldestDue(now: number): Operation<number | null> {
  const firsts = [0, 1, 2].map(
    (rank) => sql`SELECT min(next_fire_at) AS due_at FROM notifications
      WHERE rank = ${sql.raw(String(rank))} AND next_fire_at <= ${now} AND paused = 0`,
  );
  const oldest = query<{ due_at: number | null }>(
    sql`SELECT min(due_at) AS due_at FROM (${sql.join(firsts, sql` UNION ALL `)})`,
  );
  return mapResult(oldest, ([row]) => row?.due_at ?? null);
}

/** Counts due rows, giving up at `most`. With `runId`, only those that the run has yet to try and could claim. */
export function countDue(now: number, most: number, runId?: string): Operation<number> {
  const untried = runId ? sql`AND claim_token IS NULL AND claimed_by IS NOT ${runId}` : sql``;
  const counted = query<{ due: number }>(
    sql`SELECT count(*) AS due FROM (SELECT 1 FROM notifications WHERE ${dueBy(now)} ${untried} LIMIT ${most})`,
  );
  return mapResult(counted, ([row]) => row?.due ?? 0);
}
