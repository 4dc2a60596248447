DROP TRIGGER duebell_suppression_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_suppression_edited;
--> statement-breakpoint
DROP TRIGGER duebell_hold_updated;
--> statement-breakpoint
DROP TRIGGER duebell_hold_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_lane_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_lane_updated;
--> statement-breakpoint
DROP TRIGGER duebell_lane_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_release_hold;
--> statement-breakpoint
DROP VIEW duebell_status;
--> statement-breakpoint
DROP VIEW duebell_own_status;
--> statement-breakpoint
DROP TRIGGER duebell_text_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_digest_shrunk;
--> statement-breakpoint
DROP TRIGGER duebell_item_replaced;
--> statement-breakpoint
DROP TRIGGER duebell_item_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_item_edited;
--> statement-breakpoint
DROP TRIGGER duebell_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_wait_edited;
--> statement-breakpoint
DROP TRIGGER duebell_edited;
--> statement-breakpoint
DROP TRIGGER duebell_check_private;
--> statement-breakpoint
DROP TRIGGER duebell_check_update;
--> statement-breakpoint
DROP TRIGGER duebell_check_insert;
--> statement-breakpoint
DROP TRIGGER duebell_refuse_bad_values;
--> statement-breakpoint
DROP TRIGGER duebell_marker_pruned;
--> statement-breakpoint
DROP TRIGGER duebell_series_replaced;
--> statement-breakpoint
DROP TRIGGER duebell_series_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_paused;
--> statement-breakpoint
DROP TRIGGER duebell_readdressed;
--> statement-breakpoint
DROP TRIGGER duebell_parked;
--> statement-breakpoint
DROP TRIGGER duebell_replayed;
--> statement-breakpoint
DROP TRIGGER duebell_rescheduled;
--> statement-breakpoint
DROP VIEW duebell_clock;
--> statement-breakpoint
-- Changes to tables and rows. What comes before and after them is generated.
-- A run of an earlier release that is under way loses its lease and its claims. It still records what it has sent.
DELETE FROM duebell_leases;
--> statement-breakpoint
UPDATE notifications SET revision = revision + 1 WHERE claim_token IS NOT NULL;
--> statement-breakpoint
ALTER TABLE `duebell_leases` ADD `format` integer;
--> statement-breakpoint
DROP TABLE duebell_check;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `deleted_as` text;
--> statement-breakpoint
ALTER TABLE `duebell_ticks` ADD `waiting_since` integer;
--> statement-breakpoint
ALTER TABLE `duebell_ticks` ADD `queued_since` integer;
--> statement-breakpoint
ALTER TABLE `duebell_totals` ADD `failures_in_a_row` integer DEFAULT 0 NOT NULL;
--> statement-breakpoint
ALTER TABLE `duebell_totals` ADD `last_error_code` text;
--> statement-breakpoint
ALTER TABLE `duebell_totals` ADD `last_failed_at` integer;
--> statement-breakpoint
-- Requests whose outcome is unknown.
CREATE TABLE duebell_earlier_requests AS SELECT * FROM duebell_open_requests;
--> statement-breakpoint
DROP TABLE duebell_open_requests;
--> statement-breakpoint
CREATE TABLE `duebell_open_requests` (
	`key` text NOT NULL,
	`variant` text DEFAULT '' NOT NULL,
	`opened_by` text,
	`opened_at` integer DEFAULT 0 NOT NULL,
	`expires_at` integer NOT NULL,
	`members` text NOT NULL,
	`memo` text NOT NULL,
	PRIMARY KEY(`key`, `variant`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `duebell_open_batches` (
	`key` text PRIMARY KEY NOT NULL,
	`opened_by` text,
	`expires_at` integer NOT NULL,
	`dead_ends` integer DEFAULT 0 NOT NULL,
	`dead_end_at` integer DEFAULT 0 NOT NULL,
	`delivery_keys` text NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
INSERT INTO duebell_open_requests (key, expires_at, members, memo)
SELECT key, expires_at, members, memo FROM duebell_earlier_requests;
--> statement-breakpoint
INSERT INTO duebell_open_batches (key, expires_at, delivery_keys)
SELECT request.key, expires_at, (SELECT json_group_array(value ->> 'delivery_key') FROM json_each(members))
FROM duebell_earlier_requests AS request WHERE size > 1;
--> statement-breakpoint
DROP TABLE duebell_earlier_requests;
--> statement-breakpoint
-- Format 1 kept the start of a wait with each destination, and gave a row that its lane had no room for a later time.
UPDATE notifications SET
  waiting_since = coalesce(waiting_since, (SELECT min(value ->> 'since') FROM json_each(standings))),
  next_fire_at = iif(EXISTS (SELECT 1 FROM json_each(standings) WHERE value ->> 'code' = 'paced' AND value ->> 'lane' IS NULL),
    min(next_fire_at, occurrence_at), next_fire_at),
  standings = (SELECT nullif(json_group_object(key, json_remove(value, '$.since')), '{}') FROM json_each(standings)
    WHERE value ->> 'code' IS NOT 'paced' OR value ->> 'lane' IS NOT NULL)
WHERE json_valid(standings) AND instr(standings, '"since":');
--> statement-breakpoint
-- Nor did it say what a row waits for.
UPDATE notifications SET wait_reason = iif(waiting_on IS NOT NULL, 'lane', iif(instr(standings, '"deferred"'), 'provider',
  iif(error_code IS NOT NULL, 'retry', iif(send_window IS NOT NULL AND NOT replayed, 'window', NULL))))
WHERE wait_reason IS NULL AND digest_id IS NULL AND (waiting_on IS NOT NULL OR next_fire_at > occurrence_at);
--> statement-breakpoint
-- The field fallback now means the same on every channel. A value that a custom channel had there moves to own_fallback.
UPDATE notifications SET digest_group = NULL, channels = (
  SELECT json_group_array(json(iif(is_own,
    json_set(json_remove(entry, '$.fallback'), '$.own_fallback', json(entry -> 'fallback')), entry)))
  FROM (SELECT entry, lower(trim(entry ->> 'type')) NOT IN ('email', 'slack', 'webhook')
      AND trim(entry ->> 'fallback') <> '' AND ltrim(entry -> 'fallback', '" ') NOT GLOB '[0-9]*"' AS is_own
    FROM (SELECT channels -> fullkey AS entry FROM json_each(channels))))
WHERE instr(channels, '"fallback"') AND json_valid(channels);
--> statement-breakpoint
-- Generated from drizzle/rules, where each is explained.
CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now;
--> statement-breakpoint
CREATE VIEW duebell_own_status AS
SELECT id, notification_id, title, tag, user_id, state,
  iif(state IN ('queued', 'held'), blocker, iif(state IN ('retrying', 'dead') AND error_code IS NOT 'parked', error_lane, NULL)) AS lane,
  iif(state IN ('queued', 'held'), (SELECT error_code FROM duebell_lanes WHERE lane = blocker),
    iif(state = 'retrying', coalesce((
      SELECT value ->> 'code' FROM json_each(standings) WHERE value ->> 'kind' = 'deferred'), error_code), error_code)) AS error_code,
  coalesce(occurrence_at, next_fire_at) AS due_at,
  iif(state IN ('scheduled', 'due', 'retrying', 'outside_window'), next_fire_at, NULL) AS next_attempt_at
FROM (
  SELECT *,
    iif(next_fire_at IS NULL, 'dead',
    iif(paused, 'paused',
    iif(claim_token IS NOT NULL AND claimed_by IN (
      SELECT run_id FROM duebell_leases WHERE expires_at > (SELECT now FROM duebell_clock)), 'sending',
    iif(waiting_on IS NOT NULL,
      iif(EXISTS (SELECT 1 FROM duebell_lanes WHERE lane = blocker AND held_since IS NOT NULL), 'held', 'queued'),
    iif(next_fire_at <= (SELECT now FROM duebell_clock), 'due',
    iif(wait_reason = 'window', 'outside_window',
    iif(occurrence_at IS NOT NULL AND wait_reason IS NOT NULL, 'retrying',
    'scheduled'))))))) AS state
  FROM (
    SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id, next_fire_at, occurrence_at, paused,
      claim_token, claimed_by, waiting_on, wait_reason, standings, error_code, error_lane,
      (SELECT coalesce(held, awaited) FROM (
        SELECT value AS awaited, (
          SELECT lane FROM duebell_lanes WHERE held_since IS NOT NULL
            AND lane IN (value, substr(value, 1, instr(value, iif(value GLOB 'webhook:*', '#', ':')) - 1))
          ORDER BY lane LIMIT 1) AS held
        FROM json_each(iif(waiting_on GLOB '[[]*', waiting_on, json_array(waiting_on))))
      ORDER BY held IS NOT NULL LIMIT 1) AS blocker
    FROM notifications));
--> statement-breakpoint
CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id);
--> statement-breakpoint
CREATE TRIGGER duebell_check_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.next_fire_at: NULL marks a dead letter. Give epoch milliseconds, or leave the column out for now')
  WHERE NEW.next_fire_at IS NULL AND NEW.dead_reason IS NULL;
  SELECT RAISE(ABORT, 'notifications.waiting_on and prepared: these are private to the queue')
  WHERE typeof(NEW.waiting_on) = 'blob'
    OR NEW.waiting_on GLOB '[[]*' AND NOT (json_valid(NEW.waiting_on) AND NEW.waiting_on GLOB '[[]"*"]')
    OR NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE NEW.parent_id IS NULL AND NEW.item_bytes IS NULL AND octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
    NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)) > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE NEW.parent_id IS NULL
    AND (typeof(NEW.id) <> 'text' OR length(NEW.id) NOT BETWEEN 1 AND 255 OR instr(CAST(NEW.id AS BLOB), x'00'));
  SELECT RAISE(ABORT, 'notifications.tag and user_id: give at most 255 characters')
  WHERE length(NEW.tag) > 255 OR length(NEW.user_id) > 255;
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
  SELECT RAISE(ABORT, 'notifications.on_expiry: give dead_letter or discard')
  WHERE coalesce(NEW.on_expiry, '') NOT IN ('dead_letter', 'discard');
  SELECT RAISE(ABORT, 'notifications.topic: give text of up to 255 characters, or NULL')
  WHERE typeof(NEW.topic) = 'blob' OR length(NEW.topic) > 255;
  SELECT RAISE(ABORT, 'notifications.digest: give text of 1 to 255 characters, or NULL')
  WHERE typeof(NEW.digest) = 'blob' OR length(NEW.digest) NOT BETWEEN 1 AND 255;
  SELECT RAISE(ABORT, 'notifications.recurrence: an item of a digest is sent once. Leave out recurrence or digest')
  WHERE NEW.digest IS NOT NULL AND NEW.recurrence IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.channels: an item of a digest has no html, blocks or attachments. Have prepare lay the digest out')
  WHERE NEW.digest IS NOT NULL AND EXISTS (SELECT 1 FROM json_tree(NEW.channels)
    WHERE key IN ('html', 'blocks', 'attachments') AND path NOT GLOB '*.*' AND value NOT IN ('', '[]'));
  SELECT RAISE(ABORT, 'notifications.channels: every destination has a fallback. Add one without, to be tried first')
  WHERE instr(NEW.channels, '"fallback"') AND NEW.parent_id IS NULL AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(NEW.body) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE NEW.occurrence_at NOT BETWEEN 0 AND 253402300799999;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_update BEFORE UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, topic, digest, paused, occurrence_at ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE NEW.parent_id IS NULL AND NEW.item_bytes IS NULL AND octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
    NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)) > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE NEW.parent_id IS NULL
    AND (typeof(NEW.id) <> 'text' OR length(NEW.id) NOT BETWEEN 1 AND 255 OR instr(CAST(NEW.id AS BLOB), x'00'));
  SELECT RAISE(ABORT, 'notifications.tag and user_id: give at most 255 characters')
  WHERE length(NEW.tag) > 255 OR length(NEW.user_id) > 255;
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
  SELECT RAISE(ABORT, 'notifications.on_expiry: give dead_letter or discard')
  WHERE coalesce(NEW.on_expiry, '') NOT IN ('dead_letter', 'discard');
  SELECT RAISE(ABORT, 'notifications.topic: give text of up to 255 characters, or NULL')
  WHERE typeof(NEW.topic) = 'blob' OR length(NEW.topic) > 255;
  SELECT RAISE(ABORT, 'notifications.digest: give text of 1 to 255 characters, or NULL')
  WHERE typeof(NEW.digest) = 'blob' OR length(NEW.digest) NOT BETWEEN 1 AND 255;
  SELECT RAISE(ABORT, 'notifications.recurrence: an item of a digest is sent once. Leave out recurrence or digest')
  WHERE NEW.digest IS NOT NULL AND NEW.recurrence IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.channels: an item of a digest has no html, blocks or attachments. Have prepare lay the digest out')
  WHERE NEW.digest IS NOT NULL AND EXISTS (SELECT 1 FROM json_tree(NEW.channels)
    WHERE key IN ('html', 'blocks', 'attachments') AND path NOT GLOB '*.*' AND value NOT IN ('', '[]'));
  SELECT RAISE(ABORT, 'notifications.channels: every destination has a fallback. Add one without, to be tried first')
  WHERE instr(NEW.channels, '"fallback"') AND NEW.parent_id IS NULL AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(nullif(NEW.body, OLD.body)) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE nullif(NEW.occurrence_at, OLD.occurrence_at) NOT BETWEEN 0 AND 253402300799999;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_private BEFORE UPDATE OF waiting_on, prepared ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  SELECT RAISE(ABORT, 'notifications.waiting_on and prepared: these are private to the queue')
  WHERE typeof(NEW.waiting_on) = 'blob'
    OR NEW.waiting_on GLOB '[[]*' AND NOT (json_valid(NEW.waiting_on) AND NEW.waiting_on GLOB '[[]"*"]')
    OR NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
END;
--> statement-breakpoint
CREATE TRIGGER duebell_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, topic, digest, paused, occurrence_at, error_count ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = (SELECT now FROM duebell_clock) WHERE id = NEW.id;
END;
--> statement-breakpoint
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
CREATE TRIGGER duebell_replayed AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NULL AND NEW.next_fire_at IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, replayed = occurrence_at IS NOT NULL, standings = NULL,
    takeovers = 0, strikes = 0, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_parked AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NOT NULL AND NEW.next_fire_at IS NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, waiting_on = NULL, dead_at = (SELECT now FROM duebell_clock),
    dead_reason = 'permanent', error_code = 'parked', last_error = 'next_fire_at was set to NULL'
  WHERE id = NEW.id AND next_fire_at IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_readdressed AFTER UPDATE OF channels ON notifications
WHEN NEW.revision = OLD.revision AND OLD.reached_slots IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, reached_slots = (
    SELECT json_group_array(entry.key) FROM json_each(NEW.channels) AS entry WHERE entry.value IN (
      SELECT value FROM json_each(OLD.channels) WHERE key IN (SELECT value FROM json_each(OLD.reached_slots))))
  WHERE id = NEW.id AND reached_slots IS NOT NULL;
END;
--> statement-breakpoint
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
CREATE TRIGGER duebell_wait_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, topic, digest, paused, occurrence_at, error_count ON notifications
WHEN (NEW.revision = OLD.revision OR NEW.paused <> OLD.paused) AND OLD.occurrence_at IS NOT NULL AND OLD.next_fire_at IS NOT NULL
  AND OLD.digest_id IS NULL AND (OLD.claim_token IS NOT NULL
    OR (NEW.next_fire_at, NEW.occurrence_at, NEW.recurrence, NEW.timezone, NEW.ends_at, NEW.send_window, NEW.expires_after_ms, NEW.paused, NEW.channels)
    IS NOT (OLD.next_fire_at, OLD.occurrence_at, OLD.recurrence, OLD.timezone, OLD.ends_at, OLD.send_window, OLD.expires_after_ms, OLD.paused, OLD.channels))
BEGIN
  UPDATE notifications SET revision = revision + 1, next_fire_at = min(next_fire_at, occurrence_at),
    claimed_by = iif(claim_token IS NULL, NULL, claimed_by)
  WHERE id = NEW.id AND occurrence_at IS NOT NULL AND NEW.next_fire_at = OLD.next_fire_at
    AND wait_reason <> 'retry';
  UPDATE notifications SET revision = revision + 1, waiting_on = NULL, waiting_for = NULL, wait_reason = NULL,
    waiting_since = NULL, failed_at = NULL
  WHERE id = NEW.id
    AND (wait_reason IS NOT 'retry' OR occurrence_at IS NULL OR NEW.occurrence_at IS NULL OR NEW.next_fire_at IS NOT OLD.next_fire_at);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications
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
END;
--> statement-breakpoint
CREATE TRIGGER duebell_series_deleted AFTER DELETE ON notifications
WHEN OLD.recurrence IS NOT NULL AND OLD.deleted_as IS NOT 'finished'
BEGIN
  UPDATE notifications SET deleted_as = 'series_deleted' WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL;
  DELETE FROM notifications WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_series_replaced AFTER INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE parent_id = NEW.id)
BEGIN
  UPDATE notifications SET deleted_as = 'series_replaced' WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL;
  DELETE FROM notifications WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_marker_pruned AFTER DELETE ON duebell_deliveries
WHEN OLD.attempt = 'delivered'
BEGIN
  UPDATE notifications SET reached = json_insert(coalesce(reached, '[]'), '$[#]', OLD.destination_id)
  WHERE (id = OLD.notification_id OR parent_id = OLD.notification_id) AND occurrence_at = OLD.occurrence_at
    AND NOT instr(coalesce(reached, ''), OLD.destination_id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, topic, digest, paused, occurrence_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.digest IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, digest_group = NULL
  WHERE id = NEW.id AND (NEW.digest, NEW.topic, NEW.channels) IS NOT (OLD.digest, OLD.topic, OLD.channels);
  UPDATE notifications SET revision = revision + 1, digest_id = NULL,
    next_fire_at = iif(NEW.next_fire_at IS OLD.next_fire_at, OLD.occurrence_at, NEW.next_fire_at)
  WHERE id = NEW.id AND digest_id IS NOT NULL AND (
    (NEW.next_fire_at, NEW.occurrence_at, NEW.digest, NEW.topic, NEW.channels)
      IS NOT (OLD.next_fire_at, OLD.occurrence_at, OLD.digest, OLD.topic, OLD.channels)
    OR NEW.paused AND NOT EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = OLD.digest_id AND outcome <> 'deferred')
      AND EXISTS (SELECT 1 FROM notifications WHERE id = OLD.digest_id
        AND coalesce(claim_token, failed_at, dead_at) IS NULL AND takeovers = 0));
  UPDATE notifications SET prepared = NULL, tag = iif(tag IS NEW.tag, tag, NULL), user_id = iif(user_id IS NEW.user_id, user_id, NULL),
    paused = iif(NEW.paused OR OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id;
  UPDATE notifications SET item_bytes = item_bytes
  WHERE id = OLD.digest_id AND (SELECT digest_id FROM notifications WHERE id = NEW.id) IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_deleted AFTER DELETE ON notifications
WHEN OLD.digest_id IS NOT NULL
BEGIN
  UPDATE notifications SET prepared = NULL, item_bytes = item_bytes, paused = iif(OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id AND deleted_as IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_replaced BEFORE INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE id = NEW.id AND digest_id IS NOT NULL)
BEGIN
  INSERT OR IGNORE INTO duebell_job_state (job, key, value) VALUES ('duebell.insert', 'replaces', 'false'), ('duebell.insert', 'replaces', 'true');
  UPDATE notifications SET next_fire_at = occurrence_at
  WHERE id = NEW.id AND (SELECT value FROM duebell_job_state WHERE job = 'duebell.insert') = 'true';
  DELETE FROM duebell_job_state WHERE job = 'duebell.insert';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_digest_shrunk AFTER UPDATE OF item_bytes ON notifications
BEGIN
  DELETE FROM duebell_open_requests
  WHERE instr(members, '"row_id":' || json_quote(NEW.id)) AND members ->> '$[0].channel' = 'email';
  DELETE FROM notifications WHERE id = NEW.id AND NOT EXISTS (SELECT 1 FROM notifications WHERE digest_id = NEW.id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_text_deleted AFTER DELETE ON notifications
WHEN OLD.item_bytes IS NOT NULL OR OLD.on_expiry = 'discard'
BEGIN
  DELETE FROM notifications WHERE digest_id = OLD.id;
  DELETE FROM duebell_open_requests
  WHERE instr(members, '"row_id":' || json_quote(OLD.id)) AND members ->> '$[0].channel' = 'email';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_release_hold AFTER DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET held_since = NULL, error_code = NULL, failures = 0, not_before = 0
  WHERE lane = OLD.lane AND held_since IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_lane_inserted AFTER INSERT ON duebell_lanes
BEGIN
  DELETE FROM held_destinations WHERE lane = NEW.lane AND NEW.held_since IS NULL;
  UPDATE duebell_lanes SET held_since = held_since WHERE lane = NEW.lane AND NEW.held_since IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_lane_updated AFTER UPDATE OF held_since, error_code, not_before ON duebell_lanes
WHEN coalesce(OLD.held_since, NEW.held_since) IS NOT NULL AND NOT EXISTS (SELECT 1 FROM held_destinations
  WHERE lane = NEW.lane AND (held_since, error_code, not_before) IS (NEW.held_since, NEW.error_code, NEW.not_before))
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
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_renewed BEFORE INSERT ON duebell_suppressions
BEGIN
  DELETE FROM duebell_suppressions WHERE (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND expires_at <= (SELECT now FROM duebell_clock);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_inserted AFTER INSERT ON duebell_suppressions
BEGIN
  UPDATE duebell_suppressions SET reason = reason WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_edited AFTER UPDATE ON duebell_suppressions
BEGIN
  SELECT RAISE(ABORT, 'duebell_suppressions.address: give one recipient as text. For e-mail that is one address, with its domain in ASCII')
  FROM (SELECT trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) AS bare)
  WHERE typeof(NEW.address) <> 'text' OR trim(NEW.address) = '' OR lower(trim(NEW.channel)) = 'email' AND (
    bare NOT GLOB '?*@?*.?*' OR bare GLOB '*[^!-~]*' OR bare GLOB '*[,:;<>]*' OR NEW.address GLOB '*@*,*@*');
  SELECT RAISE(ABORT, 'duebell_suppressions.reason: give manual, bounced, complained or unsubscribed')
  WHERE NEW.reason NOT IN ('manual', 'bounced', 'complained', 'unsubscribed');
  SELECT RAISE(ABORT, 'duebell_suppressions.created_at and expires_at: give epoch milliseconds, not seconds or a date string')
  WHERE NEW.created_at NOT BETWEEN 100000000000 AND 253402300799999 OR NEW.expires_at NOT BETWEEN 100000000000 AND 253402300799999;
  UPDATE duebell_suppressions SET reason = iif(instr('manual unsubscribed bounced complained', NEW.reason) > instr('manual unsubscribed bounced complained', reason), NEW.reason, reason),
    expires_at = iif(NEW.reason = reason, NEW.expires_at, max(NEW.expires_at, expires_at)),
    created_at = NEW.created_at WHERE (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND NOT (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic);
  DELETE FROM duebell_suppressions WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic)
    AND EXISTS (SELECT 1 FROM duebell_suppressions WHERE (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND NOT (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic));
  UPDATE duebell_suppressions SET (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND NOT ((address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_format BEFORE INSERT ON duebell_leases WHEN NEW.format IS NOT 3
BEGIN
  SELECT RAISE(ABORT, 'the database has been migrated for another release of duebell. Deploy that release');
END;
