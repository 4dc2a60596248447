// The engine's SQL is here and in the folders `sql` of the planner and the sender. Each statement is an `Operation` that
// can be joined with others into one D1 call. A write can commit and still report failure, so each must be safe to run
// twice. Four things stop a second send:
//
//   1. A claim puts a run's id on a send, and counts while that run has a lease. No other run takes such a send.
//   2. The planner's write applies only if the row's revision is as it was. An edit, and the end of a send, raise it.
//   3. A marker, which is the record of an accepted send, is written even if the claim has been lost. The send itself
//      says so too, because records are pruned.
//   4. A Slack or e-mail request is noted from before it is made until its outcome is known.

import { type SQL, sql } from "drizzle-orm";
import { sendsOf } from "../../drizzle/rules/parts.ts";
import type { StoredSend } from "../notification/send.ts";
import { type Operation, query, write } from "../runtime/database.ts";
import { LIVE_RUNS } from "../runtime/lease-statements.ts";

/** A condition on a send: a live run has it. */
export const IS_CLAIMED = sql`(claimed_by IS NOT NULL AND claimed_by IN ${LIVE_RUNS})`;

export function readSendsOf(id: string | SQL): Operation<StoredSend[]> {
  return query(sql`SELECT duebell_sends.* FROM notifications CROSS JOIN duebell_sends
    ON ${sql.raw(sendsOf("notifications"))} WHERE id = ${id}`);
}

/** Those whose row went while they were claimed, and whose run has died since. */
export function deleteAbandonedSends(): Operation {
  return write(
    sql`DELETE FROM duebell_sends INDEXED BY duebell_sends_without_row WHERE row_id IS NULL AND NOT ${IS_CLAIMED}`,
  );
}
