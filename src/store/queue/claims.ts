// The engine's SQL is in store/, apart from that of leases. Each statement is an `Operation` that can be joined with
// others into one D1 call. A write can commit and still report failure, so each must be safe to run twice. This folder
// has the statements of delivery, in which four things stop a second send:
//
//   1. A claim puts a token on the row, and counts only while its run has a lease. No other run takes such a row.
//   2. A write-back, which stores the row's new state, applies only if the token and the revision are as they were.
//      Triggers raise the revision on every edit, so the user's write wins.
//   3. A marker, which is the record of an accepted send, is written even if the claim has been lost. The row keeps its
//      own list of them too, because records are pruned.
//   4. A Slack or e-mail request is stored from before it is sent until its outcome is known.

import { sql } from "drizzle-orm";
import { ALERTS, OUTCOMES } from "../../notification/own-rows.ts";
import type { ClaimedRow } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { inParts } from "../json-rows.ts";

/** A condition: no live run has the row. */
export const UNCLAIMED = sql`(claim_token IS NULL OR claimed_by NOT IN ${LIVE_RUNS})`;

/** A condition: the row is no outcome event and no alert. */
export const IS_NOTIFICATION = sql.raw(`coalesce(tag, '') NOT IN ('${OUTCOMES}', '${ALERTS}')`);

/** How much text a row holds, with a digest's items. */
export const BYTES = sql`octet_length(title) + octet_length(channels) + coalesce(octet_length(body), 0)
  + coalesce(octet_length(data), 0) + coalesce(octet_length(prepared), 0) + coalesce(octet_length(event), 0)
  + coalesce(item_bytes, 0)`;

/** For a row of `notifications`: the records of its accepted sends, in any occurrence. */
const MARKERS = sql`SELECT destination_id, attempted_at FROM duebell_deliveries AS marker
  WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND attempt = 'delivered'`;

/** The time of the occurrence that a row is at. A row gets its `occurrence_at` only once a run has looked at it. */
export const OWN_TIME = sql`coalesce(notifications.occurrence_at, CAST(notifications.next_fire_at AS INTEGER))`;

/** JSON: the ids of the destinations that have a marker for that occurrence. */
export const MARKED = sql`(SELECT json_group_array(destination_id) FROM (
  ${MARKERS} AND occurrence_at = ${OWN_TIME} UNION ALL ${MARKERS} AND notifications.untimed AND marker.untimed))`;

/** A series that was replaced or moved back has markers for later occurrences too, and goes on from the latest. */
export const MARKED_AT = sql`iif(recurrence IS NOT NULL AND EXISTS (${MARKERS} AND occurrence_at = notifications.occurrence_at),
  (SELECT attempted_at FROM (${MARKERS} ORDER BY occurrence_at DESC, attempted_at LIMIT 1)), NULL)`;

export type Claim = Pick<ClaimedRow, "id" | "claim_token" | "revision">;

export function claimOf({ id, claim_token, revision }: Claim): Claim {
  return { id, claim_token, revision };
}

/**
 * The row is still ours. `item` is the SQL alias of `json_each` over a list of Claims. A takeover or a REPLACE changes
 * the token.
 */
export const STILL_CLAIMED = sql`notifications.id = item.value ->> 'id'
  AND notifications.claim_token = item.value ->> 'claim_token'`;

/** The condition on a write-back: the row is still ours, and the user has not edited it. */
export const UNTOUCHED = sql`${STILL_CLAIMED} AND notifications.revision = item.value ->> 'revision'`;

export const TOUCHED = sql`NOT EXISTS (SELECT 1 FROM notifications WHERE ${UNTOUCHED})`;

/** The ids of the rows that were edited, deleted or taken over since they were claimed. */
export function findTouched(claims: Claim[]): Operation<string[]> {
  if (claims.length === 0) return constant([]);
  const touched = query<{ id: string }>(
    sql`SELECT item.value ->> 'id' AS id FROM json_each(${JSON.stringify(claims.map(claimOf))}) AS item WHERE ${TOUCHED}`,
  );
  return mapResult(touched, (rows) => rows.map((row) => row.id));
}

/** Counts a crash against a row before it is tried. If the run survives, its write-back undoes this. */
export function countCrash({ id, claim_token, strikes }: ClaimedRow): Operation {
  return write(
    sql`UPDATE notifications SET strikes = ${strikes + 1} WHERE id = ${id} AND claim_token = ${claim_token}`,
  );
}

/** Gives the ids of the rows that were still as they had been claimed. */
export function savePrepared(answers: { row: Claim; prepared: string }[]): Operation<string[]> {
  return {
    statements: inParts(answers.map(({ row, prepared }) => ({ ...claimOf(row), prepared }))).map(
      (item) => sql`UPDATE notifications SET prepared = item.value ->> 'prepared' FROM ${item}
        WHERE ${UNTOUCHED} RETURNING notifications.id`,
    ),
    read: (results) => (results.flat() as { id: string }[]).map(({ id }) => id),
  };
}
