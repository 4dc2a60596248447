// Replaying and discarding in bulk, and what either would do.

import { type SQL, sql } from "drizzle-orm";
import type { Row } from "../../notification/row.ts";
import { type Database, mapResult, type Operation, query } from "../../runtime/database.ts";
import { type DeadLetterFilter, hasOtherCause, isExpired, matching } from "./dead-letter-filter.ts";
import { type Cause, countDeadLetters } from "./dead-letters.ts";

/** D1 runs one statement at a time, so a bulk change goes in steps between which ticks get their turn. */
const ROWS_PER_STEP = 1000;
/** Well inside the 50 D1 calls that the Free plan gives a request. */
const MAX_STEPS = 25;
/** With a zone and a window for each user there could be a group for each row. */
const MOST_GROUPS = 5000;

export interface BulkResult {
  changed: number;
  /** Matches that there were no steps left for. The same call again goes on with them. */
  remaining: number;
}

/** Dead letters that a replay would treat alike. */
export interface AlikeDeadLetters
  extends Pick<Cause, "reason" | "count">,
    Pick<Row, "paused" | "send_window" | "updated_at"> {
  /** Null where there is no window. */
  timezone: string | null;
  expired: number;
  /** Those that have a cause besides the one that the filter names. */
  with_other_cause: number;
  /** Of the series among them. Discarding a series cancels these. */
  pending_leftovers: number;
}

/** Reads every match once. */
export function surveyDeadLetters(filter: DeadLetterFilter, now: number): Operation<AlikeDeadLetters[]> {
  return query<AlikeDeadLetters>(sql`SELECT dead_reason AS reason, paused, send_window,
      iif(send_window IS NULL, NULL, timezone) AS timezone, count(*) AS count, sum(${isExpired(now)}) AS expired,
      sum(${hasOtherCause(filter)}) AS with_other_cause, max(updated_at) AS updated_at,
      sum(iif(recurrence IS NULL, 0, (SELECT count(*) FROM notifications AS leftover
        WHERE leftover.parent_id = notifications.id AND leftover.next_fire_at IS NOT NULL))) AS pending_leftovers
    ${matching(filter)} GROUP BY 1, 2, 3, 4 ORDER BY count DESC LIMIT ${MOST_GROUPS}`);
}

/** The documented statement: the triggers do the rest. */
export function replayDeadLetters(db: Database, filter: DeadLetterFilter, now: number): Promise<BulkResult> {
  return changeInSteps(db, filter, sql`UPDATE notifications SET next_fire_at = ${now}, error_count = 0`);
}

export function discardDeadLetters(db: Database, filter: DeadLetterFilter): Promise<BulkResult> {
  return changeInSteps(db, filter, sql`DELETE FROM notifications`);
}

/**
 * Finds the matches once, and then changes them by id. Finding each step's rows afresh would read all that are left
 * every time. A row that has been replayed meanwhile, even if it has died again, is left alone.
 */
async function changeInSteps(db: Database, filter: DeadLetterFilter, change: SQL): Promise<BulkResult> {
  const most = ROWS_PER_STEP * MAX_STEPS;
  const found = await db.run(query(sql`SELECT id, dead_at ${matching(filter)} LIMIT ${most}`));
  let changed = 0;
  for (let from = 0; from < found.length; from += ROWS_PER_STEP) {
    changed += await db.run(changeStep(found.slice(from, from + ROWS_PER_STEP), change));
  }
  return { changed, remaining: found.length < most ? 0 : await db.run(countDeadLetters(filter)) };
}

function changeStep(letters: unknown[], change: SQL): Operation<number> {
  const stillDead = sql`SELECT notifications.id FROM json_each(${JSON.stringify(letters)}) AS item CROSS JOIN notifications
    WHERE notifications.id = item.value ->> 'id' AND next_fire_at IS NULL AND dead_at IS item.value ->> 'dead_at'`;
  const changed = query<{ rows: number }>(sql`${change} WHERE id IN (${stillDead})`, sql`SELECT changes() AS rows`);
  return mapResult(changed, ([row]) => row?.rows ?? 0);
}
