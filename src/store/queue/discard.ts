import { sql } from "drizzle-orm";
import { type Operation, write } from "../../runtime/database.ts";

const MOST_ROWS = 1000;

/** Deletes the dead letters that failed in time, have expired since, and are not to be kept. A trigger records each. */
export function discardExpiredDeadLetters(now: number): Operation {
  return write(sql`DELETE FROM notifications WHERE id IN (
    SELECT id FROM notifications INDEXED BY duebell_dead_to_discard
    WHERE next_fire_at IS NULL AND on_expiry = 'discard' AND occurrence_at + expires_after_ms < ${now} AND recurrence IS NULL
    LIMIT ${MOST_ROWS})`);
}
