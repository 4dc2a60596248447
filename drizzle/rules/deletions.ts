// What follows when a row or a record goes.

const cancelLeftovers = (series: string, code: string) => `
  UPDATE notifications SET deleted_as = '${code}' WHERE parent_id = ${series} AND next_fire_at IS NOT NULL;
  DELETE FROM notifications WHERE parent_id = ${series} AND next_fire_at IS NOT NULL;`;

export const DELETIONS = [
  // Every row that is deleted leaves a record, unless the queue has finished with it or with its digest.
  `CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications
WHEN OLD.deleted_as IS NOT 'finished'
  AND NOT EXISTS (SELECT 1 FROM notifications WHERE id = OLD.digest_id AND deleted_as = 'finished')
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, outcome,
    error_code, error, attempted_at, digest_id)
  SELECT coalesce(OLD.parent_id, OLD.id), coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at, OLD.created_at), '',
    lower(hex(randomblob(8))), OLD.tag, OLD.user_id, iif(code = 'expired', 'skipped', 'cancelled'), code,
    iif(code = 'pruned', OLD.error_code, NULL), now, OLD.digest_id
  FROM (SELECT now, coalesce(OLD.deleted_as, iif(OLD.recurrence IS NOT NULL, 'series_deleted',
    iif(OLD.on_expiry = 'discard' AND OLD.occurrence_at + OLD.expires_after_ms < now, 'expired',
    iif(OLD.next_fire_at IS NULL, 'discarded', 'deleted')))) AS code
    FROM duebell_clock);
END`,

  // Deleting a series cancels its pending leftovers. One that has merely run out leaves them.
  `CREATE TRIGGER duebell_series_deleted AFTER DELETE ON notifications
WHEN OLD.recurrence IS NOT NULL AND OLD.deleted_as IS NOT 'finished'
BEGIN${cancelLeftovers("OLD.id", "series_deleted")}
END`,

  // So does replacing it, which fires no delete trigger.
  `CREATE TRIGGER duebell_series_replaced AFTER INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE parent_id = NEW.id)
BEGIN${cancelLeftovers("NEW.id", "series_replaced")}
END`,

  // A row may not know of a marker: its run died, or its batch was repeated for a neighbour. It learns of it
  // here at the latest, so that a replay or a resume after pruning sends nothing twice.
  `CREATE TRIGGER duebell_marker_pruned AFTER DELETE ON duebell_deliveries
WHEN OLD.attempt = 'delivered'
BEGIN
  UPDATE notifications SET reached = json_insert(coalesce(reached, '[]'), '$[#]', OLD.destination_id)
  WHERE (id = OLD.notification_id OR parent_id = OLD.notification_id) AND occurrence_at = OLD.occurrence_at
    AND NOT instr(coalesce(reached, ''), OLD.destination_id);
END`,
];
