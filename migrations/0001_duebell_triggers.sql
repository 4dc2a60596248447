-- Remote migrations pass through a splitter of their own. To get through it whole, a trigger spells its opening and
-- closing keywords in capitals and branches with iif(), its comments hold no quote marks, and lines have LF ends.
--
-- The queue raises the revision in each of its own writes, so NEW.revision = OLD.revision means that an owner wrote.

-- The real time, or that of the latest tick if one has been played in the future.
CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now;
--> statement-breakpoint
-- Bad values. Inserting into this view stores nothing and runs the checks, for inserts and updates alike.
-- They raise errors because INSERT OR IGNORE would swallow a failed CHECK, and the row with it.
CREATE VIEW duebell_check (id, next_fire_at, ends_at, expires_after_ms, timezone, priority, on_partial, paused,
  title, channels, data, bytes, longest_label)
AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
--> statement-breakpoint
CREATE TRIGGER duebell_refuse_bad_values INSTEAD OF INSERT ON duebell_check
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
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.next_fire_at: NULL marks a dead letter. Give epoch milliseconds, or leave the column out for now')
  WHERE NEW.next_fire_at IS NULL AND NEW.dead_reason IS NULL;
  INSERT INTO duebell_check VALUES (
    iif(NEW.parent_id IS NULL, NEW.id, NEW.parent_id), NEW.next_fire_at, NEW.ends_at, NEW.expires_after_ms,
    NEW.timezone, NEW.priority, NEW.on_partial, NEW.paused, NEW.title, NEW.channels, NEW.data,
    iif(NEW.parent_id IS NULL, octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data, NEW.channels, NEW.tag,
      NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)), 0),
    max(coalesce(length(NEW.tag), 0), coalesce(length(NEW.user_id), 0)));
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_update BEFORE UPDATE OF id, next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial, backoff,
  tag, user_id, paused, occurrence_at, title, channels, body, data ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  INSERT INTO duebell_check VALUES (
    iif(NEW.parent_id IS NULL, NEW.id, NEW.parent_id), NEW.next_fire_at, NEW.ends_at, NEW.expires_after_ms,
    NEW.timezone, NEW.priority, NEW.on_partial, NEW.paused, NEW.title, NEW.channels, NEW.data,
    iif(NEW.parent_id IS NULL, octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data, NEW.channels, NEW.tag,
      NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)), 0),
    max(coalesce(length(NEW.tag), 0), coalesce(length(NEW.user_id), 0)));
END;
--> statement-breakpoint
-- Any edit fences off the write-back of a send that is in flight.
CREATE TRIGGER duebell_edited AFTER UPDATE OF id, next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial, backoff,
  tag, user_id, paused, occurrence_at, title, channels, body, data, error_count ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = (SELECT now FROM duebell_clock) WHERE id = NEW.id;
END;
--> statement-breakpoint
-- A new time, or a cleared occurrence_at, starts a new occurrence. A new rule or zone also restarts the series.
CREATE TRIGGER duebell_rescheduled AFTER UPDATE OF next_fire_at, occurrence_at, recurrence, timezone ON notifications
WHEN NEW.revision = OLD.revision AND (
  NEW.next_fire_at <> OLD.next_fire_at
  OR NEW.next_fire_at IS NOT NULL AND NEW.occurrence_at IS NULL
    AND (OLD.occurrence_at IS NOT NULL OR OLD.next_fire_at IS NULL)
  OR NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone))
BEGIN
  UPDATE notifications SET revision = revision + 1, occurrence_at = NULL, reached = NULL, reached_slots = NULL,
    standings = NULL, prepared = NULL, waiting_on = NULL, resumed_at = NULL, replayed = 0, takeovers = 0, strikes = 0,
    error_count = 0, last_error = NULL, error_code = NULL, dead_at = NULL, dead_reason = NULL,
    starts_at = iif(recurrence IS NOT NULL AND anchor IS NULL, coalesce(starts_at, OLD.next_fire_at), NULL)
  WHERE id = NEW.id;
  UPDATE notifications SET revision = revision + 1, anchor = NULL, starts_at = NULL,
    next_fire_at = coalesce(nullif(NEW.next_fire_at, OLD.next_fire_at), (SELECT now FROM duebell_clock))
  WHERE id = NEW.id
    AND NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone);
END;
--> statement-breakpoint
-- On a dead letter, a new time is a replay: the same occurrence, to the destinations that it has not reached.
CREATE TRIGGER duebell_replayed AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NULL AND NEW.next_fire_at IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, replayed = occurrence_at IS NOT NULL, standings = NULL,
    takeovers = 0, strikes = 0, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
END;
--> statement-breakpoint
-- An owner may dead-letter a row by hand.
CREATE TRIGGER duebell_parked AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NOT NULL AND NEW.next_fire_at IS NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, waiting_on = NULL, dead_at = (SELECT now FROM duebell_clock),
    dead_reason = 'permanent', error_code = 'parked', last_error = 'next_fire_at was set to NULL'
  WHERE id = NEW.id AND next_fire_at IS NULL;
END;
--> statement-breakpoint
-- Keeps dead_letters.channels true when destinations are reordered or mended.
CREATE TRIGGER duebell_readdressed AFTER UPDATE OF channels ON notifications
WHEN NEW.revision = OLD.revision AND OLD.reached_slots IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, reached_slots = (
    SELECT json_group_array(entry.key) FROM json_each(NEW.channels) AS entry WHERE entry.value IN (
      SELECT value FROM json_each(OLD.channels) WHERE key IN (SELECT value FROM json_each(OLD.reached_slots))))
  WHERE id = NEW.id AND reached_slots IS NOT NULL;
END;
--> statement-breakpoint
-- Pausing a series covers its pending leftovers. Time spent paused does not count as deferral, and a series skips
-- what passed in it, unless the same statement says when to go on.
CREATE TRIGGER duebell_paused AFTER UPDATE OF paused ON notifications
WHEN NEW.revision = OLD.revision AND NEW.paused <> OLD.paused
BEGIN
  UPDATE notifications SET revision = revision + 1, paused = NEW.paused,
    standings = (SELECT json_group_object(key, json(value)) FROM json_each(standings) WHERE value ->> 'kind' <> 'deferred'),
    resumed_at = iif(recurrence IS NOT NULL AND NEW.paused = 0
      AND (NEW.next_fire_at, NEW.recurrence, NEW.timezone) = (OLD.next_fire_at, OLD.recurrence, OLD.timezone),
      (SELECT now FROM duebell_clock), NULL)
  WHERE id = NEW.id OR parent_id = NEW.id AND (next_fire_at IS NOT NULL OR NEW.paused = 0);
END;
--> statement-breakpoint
-- Deleting a series cancels its pending leftovers. One that has merely run out is marked by the queue first.
CREATE TRIGGER duebell_series_deleted AFTER DELETE ON notifications
WHEN OLD.recurrence IS NOT NULL AND OLD.anchor IS NOT 'ended'
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, outcome,
    error_code, attempted_at)
  SELECT parent_id, coalesce(occurrence_at, next_fire_at), '', lower(hex(randomblob(8))), tag, user_id, 'cancelled',
    'series_deleted', (SELECT now FROM duebell_clock)
  FROM notifications WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL;
  DELETE FROM notifications WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL;
END;
--> statement-breakpoint
-- So does replacing it, which fires no delete trigger.
CREATE TRIGGER duebell_series_replaced AFTER INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE parent_id = NEW.id)
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, outcome,
    error_code, attempted_at)
  SELECT parent_id, coalesce(occurrence_at, next_fire_at), '', lower(hex(randomblob(8))), tag, user_id, 'cancelled',
    'series_replaced', (SELECT now FROM duebell_clock)
  FROM notifications WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL;
  DELETE FROM notifications WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL;
END;
--> statement-breakpoint
-- A row may not know of a marker: its run died, or its batch was repeated for a neighbour. It learns of it
-- here at the latest, so that a replay or a resume after pruning sends nothing twice.
CREATE TRIGGER duebell_marker_pruned AFTER DELETE ON duebell_deliveries
WHEN OLD.attempt = 'delivered'
BEGIN
  UPDATE notifications SET reached = json_insert(coalesce(reached, '[]'), '$[#]', OLD.destination_id)
  WHERE (id = OLD.notification_id OR parent_id = OLD.notification_id) AND occurrence_at = OLD.occurrence_at
    AND NOT instr(coalesce(reached, ''), OLD.destination_id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_release_hold INSTEAD OF DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET held_since = NULL, error_code = NULL, failures = 0, not_before = 0 WHERE lane = OLD.lane;
END;
