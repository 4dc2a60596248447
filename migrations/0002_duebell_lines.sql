ALTER TABLE `duebell_lanes` ADD `probes` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `latency_ms` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `notifications` ADD `wait_reason` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `waiting_since` integer;--> statement-breakpoint
ALTER TABLE `notifications` ADD `failed_at` integer;--> statement-breakpoint
CREATE INDEX `duebell_lines` ON `notifications` (`waiting_on`,`rank`,`occurrence_at`) WHERE waiting_on IS NOT NULL AND paused = 0;--> statement-breakpoint
-- An edit that bears on what a row waits for ends the wait, so that the next tick looks at the row afresh. Any edit to a
-- claimed row does, because its run will then not write back which line it should be in. Pausing reaches the leftovers
-- of a series through another trigger, which raises their revision.
--
-- The first statement makes the row due, unless the owner has set its time or it waits for a retry. A row that format
-- version 1 left has no wait_reason. It waits for a retry, or for the time of its replay, if it is in no line and has an
-- error or was replayed. The second statement forgets the wait, but for a retry of the same occurrence.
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
