// What follows when a row goes.

import { addressesIn } from "./parts.ts";

/**
 * A trigger cannot see who deletes a row. So the queue says why it does, under this key of `duebell_state`, for the
 * length of its transaction. A column on each row would cost a billed write for every delivery.
 */
export const DELETING = "deleting";
export const WHY_DELETED = `(SELECT value FROM duebell_state WHERE key = '${DELETING}')`;

/** A row that sends a kept copy again has a `parent_id` too, but is nothing that its parent still owes. */
const leftoversOf = (series: string) =>
  `FROM notifications WHERE parent_id = ${series} AND next_fire_at IS NOT NULL AND resent_from IS NULL`;

/** Statements that delete these rows, and give their records this code. */
export const cancelling = (rows: string, code: string) => `
  INSERT INTO duebell_state (key, value) VALUES ('${DELETING}', '${code}');
  DELETE ${rows};
  DELETE FROM duebell_state WHERE key = '${DELETING}';`;

export const DELETIONS = [
  // Every row that is deleted leaves a record, unless the queue has finished with it.
  `CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications WHEN ${WHY_DELETED} IS NOT 'finished'
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, tenant, outcome,
    error_code, error, attempted_at, digest_id, copies, zone, topic, resent_from)
  SELECT coalesce(OLD.parent_id, OLD.id), coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at, OLD.created_at), '',
    lower(hex(randomblob(8))), OLD.tag, OLD.user_id, OLD.tenant, iif(code = 'expired', 'skipped', 'cancelled'), code,
    iif(code = 'pruned', OLD.error_code, NULL), now, OLD.digest_id, ${addressesIn("OLD.channels")},
    nullif(OLD.timezone, 'UTC'), OLD.topic, OLD.resent_from
  FROM (SELECT now, coalesce(${WHY_DELETED}, iif(OLD.recurrence IS NOT NULL, 'series_deleted',
    iif(OLD.on_expiry = 'discard' AND OLD.occurrence_at + OLD.expires_after_ms < now, 'expired',
    iif(OLD.next_fire_at IS NULL, 'discarded', 'deleted')))) AS code
    FROM duebell_clock);
END`,

  // Deleting a series cancels its pending leftovers. One that has merely run out leaves them.
  `CREATE TRIGGER duebell_series_deleted AFTER DELETE ON notifications
WHEN OLD.recurrence IS NOT NULL AND ${WHY_DELETED} IS NULL AND EXISTS (SELECT 1 ${leftoversOf("OLD.id")})
BEGIN${cancelling(leftoversOf("OLD.id"), "series_deleted")}
END`,

  // So does replacing it, which fires no delete trigger.
  `CREATE TRIGGER duebell_series_replaced AFTER INSERT ON notifications
WHEN EXISTS (SELECT 1 ${leftoversOf("NEW.id")})
BEGIN${cancelling(leftoversOf("NEW.id"), "series_replaced")}
END`,
];
