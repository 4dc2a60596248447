// Replaying and discarding in bulk, and what either would do.

import { type SQL, sql } from "drizzle-orm";
import { tenantIsPaused } from "../../../drizzle/rules/parts.ts";
import type { Row } from "../../notification/row.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { counted } from "../steps.ts";
import { type DeadLetterFilter, hasOtherCause, isExpired, matching, type Position } from "./dead-letter-filter.ts";
import type { Cause } from "./dead-letters.ts";

/** With a zone and a window for each user there could be a group for each row. */
const MOST_GROUPS = 5000;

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
  return query<AlikeDeadLetters>(sql`SELECT dead_reason AS reason,
      paused OR ${sql.raw(tenantIsPaused("notifications"))} AS paused, send_window,
      iif(send_window IS NULL, NULL, timezone) AS timezone, count(*) AS count, sum(${isExpired(now)}) AS expired,
      sum(${hasOtherCause(filter)}) AS with_other_cause, max(updated_at) AS updated_at,
      sum(iif(recurrence IS NULL, 0, (SELECT count(*) FROM notifications AS leftover
        WHERE leftover.parent_id = notifications.id AND leftover.next_fire_at IS NOT NULL
          AND leftover.resent_from IS NULL))) AS pending_leftovers
    ${matching(filter)} GROUP BY 1, 2, 3, 4 ORDER BY count DESC LIMIT ${MOST_GROUPS}`);
}

export function findDeadLetters(filter: DeadLetterFilter, most: number): Operation<Position[]> {
  return query(sql`SELECT id, dead_at ${matching(filter)} LIMIT ${most}`);
}

/** The documented statement: the triggers do the rest. */
export function replayDeadLetters(letters: Position[], now: number): Operation<number> {
  return counted(
    sql`UPDATE notifications SET next_fire_at = ${now}, error_count = 0 WHERE id IN (${stillDead(letters)})`,
  );
}

export function discardDeadLetters(letters: Position[]): Operation<number> {
  return counted(sql`DELETE FROM notifications WHERE id IN (${stillDead(letters)})`);
}

/** A row that has been replayed since it was found, even if it has died again, is left alone. */
function stillDead(letters: Position[]): SQL {
  return sql`SELECT notifications.id FROM json_each(${JSON.stringify(letters)}) AS item CROSS JOIN notifications
    WHERE notifications.id = item.value ->> 'id' AND next_fire_at IS NULL AND dead_at IS item.value ->> 'dead_at'`;
}
