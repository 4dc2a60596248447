-- Triggers and views, written by hand under the rules at the head of 0001_duebell_triggers.sql.

-- What format version 1 left: its holds move to their table, and a lane keeps only the start of the id of a destination,
-- which cannot stand for an address.
INSERT INTO held_destinations SELECT lane, error_code, held_since, not_before FROM duebell_lanes WHERE held_since IS NOT NULL;
--> statement-breakpoint
UPDATE duebell_lanes SET probed = substr(probed, 1, 4) WHERE probed <> '';
--> statement-breakpoint
-- Dead letters that are there already get their lane from the record of their failure, where it is a host or a Slack channel.
UPDATE notifications SET error_lane = (
  SELECT iif(channel = 'slack', 'slack:' || destination, 'webhook:' || substr(rest, 1, instr(rest, '/') - 1)) FROM (
    SELECT channel, destination, substr(destination, instr(destination, '//') + 2) AS rest FROM duebell_deliveries AS record
    WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND record.occurrence_at = notifications.occurrence_at
      AND record.error_code = notifications.error_code AND channel IN ('webhook', 'slack') AND destination NOT GLOB 'webhook:*'))
WHERE next_fire_at IS NULL;
--> statement-breakpoint
-- BAD VALUES
--
-- The view duebell_check becomes a table, since an export cannot be imported if a view has a trigger.
DROP TRIGGER duebell_check_insert;
--> statement-breakpoint
DROP TRIGGER duebell_check_update;
--> statement-breakpoint
DROP VIEW duebell_check;
--> statement-breakpoint
-- Inserting into this table runs the checks, for inserts and updates alike. The last step drops the row, so it stays empty.
-- The checks raise errors because INSERT OR IGNORE would swallow a failed CHECK, and the row with it.
-- new_body and new_occurrence_at are NULL if an update leaves them as they are, so that a row which already has a bad
-- value there can still be edited. A row without bytes has its private columns checked and no others.
CREATE TABLE duebell_check (id, next_fire_at, ends_at, expires_after_ms, timezone, priority, on_partial, paused,
  title, channels, data, on_expiry, topic, digest, recurrence, bytes, longest_label, is_leftover,
  new_body, new_occurrence_at, waiting_on, prepared);
--> statement-breakpoint
CREATE TRIGGER duebell_refuse_bad_values BEFORE INSERT ON duebell_check
BEGIN
  SELECT RAISE(ABORT, 'notifications.waiting_on and prepared: these are private to the queue')
  WHERE typeof(NEW.waiting_on) = 'blob'
    OR NEW.waiting_on GLOB '[[]*' AND NOT (json_valid(NEW.waiting_on) AND NEW.waiting_on GLOB '[[]"*"]')
    OR NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
  SELECT RAISE(IGNORE) WHERE NEW.bytes IS NULL;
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
  WHERE instr(NEW.channels, '"fallback"') AND NOT NEW.is_leftover AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(NEW.new_body) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE NEW.new_occurrence_at NOT BETWEEN 0 AND 253402300799999;
  SELECT RAISE(IGNORE);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.next_fire_at: NULL marks a dead letter. Give epoch milliseconds, or leave the column out for now')
  WHERE NEW.next_fire_at IS NULL AND NEW.dead_reason IS NULL;
  INSERT INTO duebell_check VALUES (
    coalesce(NEW.parent_id, NEW.id), NEW.next_fire_at, NEW.ends_at, NEW.expires_after_ms, NEW.timezone, NEW.priority,
    NEW.on_partial, NEW.paused, NEW.title, NEW.channels, NEW.data, NEW.on_expiry, NEW.topic, NEW.digest, NEW.recurrence,
    iif(NEW.parent_id IS NULL AND NEW.item_bytes IS NULL, octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
      NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)), 0),
    max(coalesce(length(NEW.tag), 0), coalesce(length(NEW.user_id), 0)), NEW.parent_id IS NOT NULL,
    NEW.body, NEW.occurrence_at, NEW.waiting_on, NEW.prepared);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_update BEFORE UPDATE OF id, next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial, backoff,
  tag, user_id, paused, occurrence_at, title, channels, body, data, topic, on_expiry, digest ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  INSERT INTO duebell_check VALUES (
    coalesce(NEW.parent_id, NEW.id), NEW.next_fire_at, NEW.ends_at, NEW.expires_after_ms, NEW.timezone, NEW.priority,
    NEW.on_partial, NEW.paused, NEW.title, NEW.channels, NEW.data, NEW.on_expiry, NEW.topic, NEW.digest, NEW.recurrence,
    iif(NEW.parent_id IS NULL AND NEW.item_bytes IS NULL, octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
      NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff)), 0),
    max(coalesce(length(NEW.tag), 0), coalesce(length(NEW.user_id), 0)), NEW.parent_id IS NOT NULL,
    nullif(NEW.body, OLD.body), nullif(NEW.occurrence_at, OLD.occurrence_at), NULL, NULL);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_private BEFORE UPDATE OF waiting_on, prepared ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  INSERT INTO duebell_check (waiting_on, prepared) VALUES (NEW.waiting_on, NEW.prepared);
END;
--> statement-breakpoint
-- EDITS AND DELETIONS
--
-- Any edit keeps the write-back of a send in flight from being applied. This adds the new columns to that rule.
DROP TRIGGER duebell_edited;
--> statement-breakpoint
CREATE TRIGGER duebell_edited AFTER UPDATE OF id, next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial, backoff,
  tag, user_id, paused, occurrence_at, title, channels, body, data, topic, on_expiry, digest, error_count ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = (SELECT now FROM duebell_clock) WHERE id = NEW.id;
END;
--> statement-breakpoint
-- An edit that bears on what a row waits for ends the wait, so that the next tick looks at the row afresh. Any edit to a
-- claimed row does, because its run will then not write back which line it should be in. Pausing reaches the leftovers
-- of a series through another trigger, which raises their revision.
--
-- The first statement makes the row due, unless the owner has set its time or it waits for a retry. A row that format
-- version 1 left has no wait_reason. It waits for a retry, or for the time of its replay, if it is in no line and has an
-- error or was replayed. The second statement forgets the wait, but for a retry of the same occurrence.
CREATE TRIGGER duebell_wait_edited AFTER UPDATE OF next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial,
  backoff, tag, user_id, paused, occurrence_at, title, channels, body, data, topic, on_expiry, digest, error_count ON notifications
WHEN (NEW.revision = OLD.revision OR NEW.paused <> OLD.paused) AND OLD.occurrence_at IS NOT NULL AND OLD.next_fire_at IS NOT NULL
  AND OLD.digest_id IS NULL AND (OLD.claim_token IS NOT NULL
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
--> statement-breakpoint
-- A row that its owner deletes leaves a record, and one that the queue deletes does not. The queue deletes only rows that
-- it has claimed. It first sets the anchor to ended on a series, and on a row that has failed before. Any other row it
-- deletes once a delivery or a skip is on record. For a row that was given no time, which shows as an occurrence one
-- millisecond after created_at, that may be the delivery of an earlier row of the same id.
--
-- A leftover that goes with its series, and a dead letter that is pruned, have just been given a record of their own.
-- The queue deletes the items of a digest once it has marked the digest as ended.
CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications
WHEN NOT (OLD.claim_token IS NOT NULL AND (
    OLD.anchor IS 'ended'
    OR (OLD.error_lane IS NULL AND (
      OLD.reached IS NOT NULL
      OR EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = coalesce(OLD.parent_id, OLD.id)
        AND occurrence_at = OLD.occurrence_at AND outcome IN ('delivered', 'skipped'))
      OR (OLD.occurrence_at IS OLD.created_at + 1 AND EXISTS (
        SELECT 1 FROM duebell_deliveries WHERE notification_id = OLD.id AND untimed AND outcome = 'delivered'))))))
  AND NOT EXISTS (SELECT 1 FROM notifications WHERE id = OLD.digest_id AND anchor = 'ended')
  AND NOT EXISTS (
    SELECT 1 FROM duebell_deliveries WHERE notification_id = coalesce(OLD.parent_id, OLD.id)
      AND occurrence_at = coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at) AND destination_id = ''
      AND attempted_at >= OLD.updated_at
      AND (error_code = 'pruned' OR (OLD.parent_id IS NOT NULL AND error_code IN ('series_deleted', 'series_replaced'))))
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, outcome,
    error_code, attempted_at, digest_id)
  SELECT coalesce(OLD.parent_id, OLD.id), coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at, OLD.created_at), '',
    lower(hex(randomblob(8))), OLD.tag, OLD.user_id, iif(code = 'expired', 'skipped', 'cancelled'), code, now, OLD.digest_id
  FROM (SELECT now, iif(OLD.recurrence IS NOT NULL, 'series_deleted',
    iif(OLD.on_expiry = 'discard' AND OLD.occurrence_at + OLD.expires_after_ms < now, 'expired',
    iif(OLD.next_fire_at IS NULL, 'discarded', 'deleted'))) AS code
    FROM duebell_clock);
END;
--> statement-breakpoint
-- DIGESTS
--
-- An item that a digest has taken keeps its own time in occurrence_at, and its next_fire_at is never reached.
--
-- A new time, key, topic or destination takes it out again. So does a pause, unless the digest may have been sent:
-- then the item could go out twice, so it stays and the digest is paused with it.
--
-- Any edit to an item is also an edit to its digest, which then sends nothing that it has already put together. Writing
-- item_bytes again tells the trigger duebell_digest_shrunk that the digest has lost an item.
CREATE TRIGGER duebell_item_edited AFTER UPDATE OF id, next_fire_at, recurrence, timezone, ends_at, send_window, expires_after_ms, priority, on_partial, backoff,
  tag, user_id, paused, occurrence_at, title, channels, body, data, topic, on_expiry, digest ON notifications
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
  WHERE id = OLD.digest_id AND anchor IS NULL;
END;
--> statement-breakpoint
-- A REPLACE fires no delete trigger, so the item leaves its digest beforehand. An insert that will do nothing comes here
-- too. To tell the two apart, this inserts one key twice: a REPLACE imposes its way with conflicts on the statements of
-- its triggers, so that the second value stays.
CREATE TRIGGER duebell_item_replaced BEFORE INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE id = NEW.id AND digest_id IS NOT NULL)
BEGIN
  INSERT OR IGNORE INTO duebell_job_state (job, key, value) VALUES ('duebell.insert', 'replaces', 'false'), ('duebell.insert', 'replaces', 'true');
  UPDATE notifications SET next_fire_at = occurrence_at
  WHERE id = NEW.id AND (SELECT value FROM duebell_job_state WHERE job = 'duebell.insert') = 'true';
  DELETE FROM duebell_job_state WHERE job = 'duebell.insert';
END;
--> statement-breakpoint
-- An e-mail that was stored for a repeat has the text of the item that has gone, so it is dropped. A digest with no item
-- left goes too.
CREATE TRIGGER duebell_digest_shrunk AFTER UPDATE OF item_bytes ON notifications
BEGIN
  DELETE FROM duebell_open_requests WHERE members ->> '$[0].row_id' = NEW.id AND members ->> '$[0].channel' = 'email';
  DELETE FROM notifications WHERE id = NEW.id AND NOT EXISTS (SELECT 1 FROM notifications WHERE digest_id = NEW.id);
END;
--> statement-breakpoint
-- Deleting a digest cancels its items. Neither a digest nor a row that is to be discarded leaves its e-mail stored.
CREATE TRIGGER duebell_text_deleted AFTER DELETE ON notifications
WHEN OLD.item_bytes IS NOT NULL OR OLD.on_expiry = 'discard'
BEGIN
  DELETE FROM notifications WHERE digest_id = OLD.id;
  DELETE FROM duebell_open_requests
  WHERE size = 1 AND members ->> '$[0].row_id' = OLD.id AND members ->> '$[0].channel' = 'email';
END;
--> statement-breakpoint
-- STATES
--
-- The one definition of the state of a row. For a row in line, blocker is the lane that says why it waits: a lane of its
-- line that is not held if there is one, or else the lane that is. A lane is held if it or its provider is.
-- Rows that format version 1 left have no wait_reason, and are told by their other columns.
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
    iif(occurrence_at IS NOT NULL AND (wait_reason IS NOT NULL OR error_code IS NOT NULL OR instr(standings, 'deferred')), 'retrying',
    iif(occurrence_at IS NOT NULL AND send_window IS NOT NULL AND NOT replayed, 'outside_window',
    'scheduled')))))))) AS state
  FROM (
    SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id, next_fire_at, occurrence_at, paused,
      claim_token, claimed_by, waiting_on, wait_reason, send_window, replayed, standings, error_code, error_lane,
      (SELECT coalesce(held, awaited) FROM (
        SELECT value AS awaited, (
          SELECT lane FROM duebell_lanes WHERE held_since IS NOT NULL
            AND lane IN (value, substr(value, 1, instr(value, iif(value GLOB 'webhook:*', '#', ':')) - 1))
          ORDER BY lane LIMIT 1) AS held
        FROM json_each(iif(waiting_on GLOB '[[]*', waiting_on, json_array(waiting_on))))
      ORDER BY held IS NOT NULL LIMIT 1) AS blocker
    FROM notifications));
--> statement-breakpoint
-- An item that a digest has taken is in the state of that digest.
CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id);
--> statement-breakpoint
-- HOLDS
--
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
-- SUPPRESSIONS
--
-- Refuses bad values, and tidies the channel and the address. An e-mail address loses its name.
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
  UPDATE OR REPLACE duebell_suppressions SET channel = 'email', address = bare
  FROM (SELECT trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) AS bare)
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(NEW.channel)) = 'email'
    AND (NEW.channel <> 'email' OR NEW.address <> bare);
  UPDATE OR REPLACE duebell_suppressions SET address = trim(address),
    channel = iif(lower(trim(channel)) IN ('slack', 'webhook'), lower(trim(channel)), channel)
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(channel)) <> 'email'
    AND (address <> trim(address) OR channel NOT IN ('slack', 'webhook') AND lower(trim(channel)) IN ('slack', 'webhook'));
END;
--> statement-breakpoint
-- A new row goes through the trigger above.
CREATE TRIGGER duebell_suppression_inserted AFTER INSERT ON duebell_suppressions
BEGIN
  UPDATE duebell_suppressions SET reason = reason WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic);
END;
