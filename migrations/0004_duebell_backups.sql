-- An export lists triggers before views, so it cannot be imported if a view has a trigger. The two views that had one
-- become tables, under the same names.
DROP VIEW duebell_check;
--> statement-breakpoint
-- Inserting into this table runs the checks, for inserts and updates alike. The last step drops the row, so it stays empty.
-- The checks raise errors because INSERT OR IGNORE would swallow a failed CHECK, and the row with it.
CREATE TABLE duebell_check (id, next_fire_at, ends_at, expires_after_ms, timezone, priority, on_partial, paused,
  title, channels, data, bytes, longest_label);
--> statement-breakpoint
CREATE TRIGGER duebell_refuse_bad_values BEFORE INSERT ON duebell_check
BEGIN
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE NEW.bytes > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE typeof(NEW.id) <> 'text' OR length(NEW.id) NOT BETWEEN 1 AND 255 OR instr(CAST(NEW.id AS BLOB), x'00');
  SELECT RAISE(ABORT, 'notifications.tag and user_id: give at most 255 characters')
  WHERE NEW.longest_label > 255;
  SELECT RAISE(ABORT, 'notifications.title: give text that is not empty')
  WHERE typeof(NEW.title) <> 'text' OR trim(NEW.title, char(9, 10, 13, 32)) = '';
  SELECT RAISE(ABORT, 'notifications.next_fire_at: give epoch milliseconds, not a date string. Use unixepoch(date) * 1000')
  WHERE typeof(NEW.next_fire_at) IN ('text', 'blob');
  SELECT RAISE(ABORT, 'notifications.next_fire_at: give epoch milliseconds. This looks like seconds, so multiply it by 1000')
  WHERE NEW.next_fire_at < 100000000000;
  SELECT RAISE(ABORT, 'notifications.next_fire_at: give epoch milliseconds. This looks like microseconds, so divide it by 1000')
  WHERE NEW.next_fire_at > 253402300799999;
  SELECT RAISE(ABORT, 'notifications.ends_at: give epoch milliseconds, not seconds or a date string. Use unixepoch(date) * 1000')
  WHERE NEW.ends_at NOT BETWEEN 100000000000 AND 253402300799999;
  SELECT RAISE(ABORT, 'notifications.expires_after_ms: give a positive number of milliseconds, or NULL for no expiry')
  WHERE NEW.expires_after_ms NOT BETWEEN 1 AND 253402300799999;
  SELECT RAISE(ABORT, 'notifications.channels: give a JSON array of 1 to 20 destinations, such as [{"type":"slack","channel":"C0123"}]')
  WHERE iif(typeof(NEW.channels) = 'text' AND json_valid(NEW.channels), json_array_length(NEW.channels), 0)
    NOT BETWEEN 1 AND 20;
  SELECT RAISE(ABORT, 'notifications.data: give JSON text or NULL. Use json_quote(text) for a plain string')
  WHERE NEW.data IS NOT NULL AND (typeof(NEW.data) <> 'text' OR NOT json_valid(NEW.data));
  SELECT RAISE(ABORT, 'notifications.timezone: give an IANA name such as Europe/Paris, or leave the column out for UTC')
  WHERE typeof(NEW.timezone) <> 'text';
  SELECT RAISE(ABORT, 'notifications.priority: give high, normal or low')
  WHERE coalesce(NEW.priority, '') NOT IN ('high', 'normal', 'low');
  SELECT RAISE(ABORT, 'notifications.on_partial: give advance or retry')
  WHERE coalesce(NEW.on_partial, '') NOT IN ('advance', 'retry');
  SELECT RAISE(ABORT, 'notifications.paused: give 0 or 1')
  WHERE coalesce(NEW.paused, '') NOT IN (0, 1);
  SELECT RAISE(IGNORE);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_types_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.waiting_on and prepared: these are private to the queue')
  WHERE typeof(NEW.waiting_on) = 'blob' OR NEW.waiting_on GLOB '[[]*' AND NOT (json_valid(NEW.waiting_on) AND NEW.waiting_on GLOB '[[]"*"]')
    OR NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(NEW.body) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE NEW.occurrence_at NOT BETWEEN 0 AND 253402300799999;
END;
--> statement-breakpoint
-- A row that has such a value already can still be edited, and given up by the queue.
CREATE TRIGGER duebell_check_types_update BEFORE UPDATE OF body, occurrence_at, waiting_on, prepared ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.waiting_on and prepared: these are private to the queue')
  WHERE typeof(NEW.waiting_on) = 'blob' OR NEW.waiting_on GLOB '[[]*' AND NOT (json_valid(NEW.waiting_on) AND NEW.waiting_on GLOB '[[]"*"]')
    OR NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(NEW.body) = 'blob' AND NEW.body IS NOT OLD.body;
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE NEW.occurrence_at NOT BETWEEN 0 AND 253402300799999 AND NEW.occurrence_at IS NOT OLD.occurrence_at;
END;
--> statement-breakpoint
DROP VIEW `held_destinations`;
--> statement-breakpoint
CREATE TABLE `held_destinations` (
	`lane` text PRIMARY KEY NOT NULL,
	`error_code` text,
	`held_since` integer NOT NULL,
	`not_before` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_holds_by_time` ON `held_destinations` (`held_since`);
--> statement-breakpoint
INSERT INTO held_destinations SELECT lane, error_code, held_since, not_before FROM duebell_lanes WHERE held_since IS NOT NULL;
--> statement-breakpoint
CREATE TRIGGER duebell_release_hold AFTER DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET held_since = NULL, error_code = NULL, failures = 0, not_before = 0
  WHERE lane = OLD.lane AND held_since IS NOT NULL;
END;
--> statement-breakpoint
-- These three keep held_destinations equal to the lanes that are held.
CREATE TRIGGER duebell_lane_inserted AFTER INSERT ON duebell_lanes
BEGIN
  DELETE FROM held_destinations WHERE lane = NEW.lane AND NEW.held_since IS NULL;
  INSERT INTO held_destinations SELECT NEW.lane, NEW.error_code, NEW.held_since, NEW.not_before WHERE NEW.held_since IS NOT NULL
  ON CONFLICT DO UPDATE SET error_code = excluded.error_code, held_since = excluded.held_since, not_before = excluded.not_before;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_lane_updated AFTER UPDATE OF held_since, error_code, not_before ON duebell_lanes
WHEN coalesce(OLD.held_since, NEW.held_since) IS NOT NULL
  AND (OLD.held_since, OLD.error_code, OLD.not_before) IS NOT (NEW.held_since, NEW.error_code, NEW.not_before)
BEGIN
  DELETE FROM held_destinations WHERE lane = NEW.lane AND NEW.held_since IS NULL;
  INSERT INTO held_destinations SELECT NEW.lane, NEW.error_code, NEW.held_since, NEW.not_before WHERE NEW.held_since IS NOT NULL
  ON CONFLICT DO UPDATE SET error_code = excluded.error_code, held_since = excluded.held_since, not_before = excluded.not_before;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_lane_deleted AFTER DELETE ON duebell_lanes WHEN OLD.held_since IS NOT NULL
BEGIN
  DELETE FROM held_destinations WHERE lane = OLD.lane;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_hold_inserted BEFORE INSERT ON held_destinations
WHEN NOT EXISTS (SELECT 1 FROM duebell_lanes
  WHERE lane = NEW.lane AND (error_code, held_since, not_before) IS (NEW.error_code, NEW.held_since, NEW.not_before))
BEGIN
  SELECT RAISE(ABORT, 'held_destinations: only the queue writes here. Delete a row to release its hold');
END;
--> statement-breakpoint
CREATE TRIGGER duebell_hold_updated BEFORE UPDATE ON held_destinations
WHEN NOT EXISTS (SELECT 1 FROM duebell_lanes
  WHERE lane = NEW.lane AND (error_code, held_since, not_before) IS (NEW.error_code, NEW.held_since, NEW.not_before))
BEGIN
  SELECT RAISE(ABORT, 'held_destinations: only the queue writes here. Delete a row to release its hold');
END;
