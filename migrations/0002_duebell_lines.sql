ALTER TABLE `duebell_lanes` ADD `probes` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `notifications` ADD `wait_reason` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `waiting_since` integer;--> statement-breakpoint
ALTER TABLE `notifications` ADD `failed_at` integer;--> statement-breakpoint
CREATE INDEX `duebell_lines` ON `notifications` (`waiting_on`,`rank`,`occurrence_at`) WHERE waiting_on IS NOT NULL AND paused = 0;--> statement-breakpoint
-- After an edit that bears on what a row waits for, the row is made due, and the next tick looks at it afresh. So it is
-- after any edit to a claimed row, whose write-back will not be applied. A retry keeps its time. Rows that format
-- version 1 left have no wait_reason, and are told by their other columns. Pausing reaches the leftovers of a series
-- through a trigger, which raises their revision.
CREATE TRIGGER duebell_wait_edited AFTER UPDATE OF next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial,
  backoff, tag, user_id, paused, occurrence_at, title, channels, body, data, error_count ON notifications
WHEN (NEW.revision = OLD.revision OR NEW.paused <> OLD.paused) AND OLD.occurrence_at IS NOT NULL AND OLD.next_fire_at IS NOT NULL
  AND (OLD.claim_token IS NOT NULL
    OR (NEW.next_fire_at, NEW.occurrence_at, NEW.recurrence, NEW.timezone, NEW.ends_at, NEW.send_window, NEW.expires_after_ms, NEW.paused, NEW.channels)
    IS NOT (OLD.next_fire_at, OLD.occurrence_at, OLD.recurrence, OLD.timezone, OLD.ends_at, OLD.send_window, OLD.expires_after_ms, OLD.paused, OLD.channels))
BEGIN
  UPDATE notifications SET revision = revision + 1, next_fire_at = min(next_fire_at, occurrence_at),
    claimed_by = iif(claim_token IS NULL, NULL, claimed_by)
  WHERE id = NEW.id AND occurrence_at IS NOT NULL AND NEW.next_fire_at = OLD.next_fire_at
    AND coalesce(wait_reason <> 'retry', waiting_on IS NOT NULL OR error_code IS NULL AND NOT replayed);
  UPDATE notifications SET revision = revision + 1, waiting_on = NULL, waiting_for = NULL, wait_reason = NULL,
    waiting_since = NULL, failed_at = NULL
  WHERE id = NEW.id
    AND (wait_reason IS NOT 'retry' OR occurrence_at IS NULL OR NEW.occurrence_at IS NULL OR NEW.next_fire_at IS NOT OLD.next_fire_at);
END;
