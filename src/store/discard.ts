import { sql } from "drizzle-orm";
import { type Operation, write } from "../runtime/database.ts";

const MOST_ROWS = 1000;

/**
 * Deletes the dead letters, and the items of dead digests, that failed in time, have expired since, and are not to be
 * kept. A trigger records each.
 */
export function discardExpiredDeadLetters(now: number): Operation {
  return write(sql`DELETE FROM notifications WHERE id IN (
    SELECT id FROM notifications AS expired INDEXED BY duebell_dead_to_discard
    WHERE on_expiry = 'discard' AND recurrence IS NULL AND (next_fire_at IS NULL OR digest_id IS NOT NULL)
      AND occurrence_at + expires_after_ms < ${now}
      AND (SELECT next_fire_at FROM notifications WHERE id = coalesce(expired.digest_id, expired.id)) IS NULL
    LIMIT ${MOST_ROWS})`);
}
