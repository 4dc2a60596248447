import { type SQL, sql } from "drizzle-orm";
import type { DeadReason } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query, queryCount } from "../../runtime/database.ts";
import { IS_NOTIFICATION } from "../due.ts";
import {
  CAUSES,
  type DeadLetterFilter,
  hasOtherCause,
  isCause,
  matching,
  type Position,
  RECEIVER,
} from "./dead-letter-filter.ts";

/** A row of the `dead_letters` view. */
export interface DeadLetter {
  id: string;
  notification_id: string;
  title: string;
  tag: string | null;
  user_id: string | null;
  tenant: string | null;
  /** JSON: the destinations that are still owed. */
  channels: string;
  reason: DeadReason;
  error_code: string | null;
  last_error: string | null;
  occurrence_at: number | null;
  dead_at: number;
}

export interface Cause {
  reason: DeadReason;
  error_code: string | null;
  count: number;
  /** Null if causes were not split by lane, or if no lane was at fault. */
  lane: string | null;
  /** These three are of the latest dead letter with this cause. */
  last_dead_at: number;
  last_error: string | null;
  /** The series that left it behind, which may leave more. */
  series_id: string | null;
}

const LANE = sql`cause.value ->> 'lane'`;

/** Newest first. */
export function listDeadLetters(filter: DeadLetterFilter, limit: number): Operation<DeadLetter[]> {
  return query<DeadLetter>(sql`SELECT dead_letters.* FROM (
      SELECT id ${matching(filter)} ORDER BY dead_at DESC, id DESC LIMIT ${limit})
    CROSS JOIN dead_letters USING (id) ORDER BY dead_at DESC, id DESC`);
}

/** The place of the `size`th match, if more follow it. */
export function endOfStretch(filter: DeadLetterFilter, size: number): Operation<Position | undefined> {
  const two = query<Position>(
    sql`SELECT dead_at, id ${matching(filter)} ORDER BY dead_at DESC, id DESC LIMIT 2 OFFSET ${size - 1}`,
  );
  return mapResult(two, ([last, next]) => next && last);
}

/** Reads every match, unless told to give up at `most`. */
export function countDeadLetters(filter: DeadLetterFilter, most = -1): Operation<number> {
  return queryCount(sql`SELECT count(*) AS count FROM (SELECT 1 ${matching(filter)} LIMIT ${most})`);
}

/** The matches that also have a cause besides the one that the filter names. */
export function countWithOtherCause(filter: DeadLetterFilter): Operation<number> {
  if (!isCause(filter)) return constant(0);
  return queryCount(sql`SELECT count(*) AS count ${matching(filter)} AND ${hasOtherCause(filter)}`);
}

/** Leaves out outcome events and alerts, and gives up at `most`. */
export function countDeadNotifications(most: number): Operation<number> {
  return queryCount(sql`SELECT count(*) AS count FROM (SELECT 1 FROM notifications INDEXED BY duebell_dead_notifications
    WHERE next_fire_at IS NULL AND ${IS_NOTIFICATION} LIMIT ${most})`);
}

/** A cause that is split by receiver too. */
export interface ReceiverCause extends Cause {
  receiver: string;
  url: string | null;
}

/** The hundred commonest causes, commonest first. Reads every match. */
export function groupDeadLetters(filter: DeadLetterFilter, byLane: boolean): Operation<Cause[]> {
  const grouped = groupByCause(filter, byLane ? LANE : sql`NULL`, sql`NULL`);
  return query<Cause>(sql`SELECT reason, error_code, lane, count, last_dead_at, last_error, series_id FROM (${grouped})
    ORDER BY count DESC, last_dead_at DESC LIMIT 100`);
}

/**
 * A page of causes, commonest first, and how many there are in all. Reads every match. One that has been mended is not
 * counted under the cause that it had, unless that cause is asked for.
 */
export function listCauses(
  filter: DeadLetterFilter,
  limit: number,
  skip = 0,
): Operation<{ causes: ReceiverCause[]; total: number }> {
  const page = query<ReceiverCause & { total: number }>(sql`SELECT *, count(*) OVER () AS total
    FROM (${groupByCause(filter, LANE, RECEIVER, sql`NOT mended OR cause.value ->> 'code' = 'edited'`)})
    ORDER BY count DESC, last_dead_at DESC, reason, error_code, lane, receiver LIMIT ${limit} OFFSET ${skip}`);
  return mapResult(page, (causes) => ({ causes, total: causes[0]?.total ?? 0 }));
}

function groupByCause(filter: DeadLetterFilter, lane: SQL, receiver: SQL, shown = sql`true`): SQL {
  return sql`SELECT dead_reason AS reason, cause.value ->> 'code' AS error_code, ${lane} AS lane, ${receiver} AS receiver,
      cause.value ->> 'url' AS url, count(DISTINCT notifications.id) AS count, max(dead_at) AS last_dead_at,
      cause.value ->> 'message' AS last_error, iif(resent_from IS NULL, parent_id, NULL) AS series_id
    FROM (SELECT * ${matching(filter)}) AS notifications CROSS JOIN ${CAUSES}
    WHERE ${isCause(filter) ?? shown} GROUP BY 1, 2, 3, 4`;
}
