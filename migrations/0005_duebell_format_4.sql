DROP TRIGGER duebell_check_format;
--> statement-breakpoint
DROP TRIGGER duebell_suppression_edited;
--> statement-breakpoint
DROP TRIGGER duebell_suppression_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_suppression_renewed;
--> statement-breakpoint
DROP TRIGGER duebell_lines_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_lines_updated;
--> statement-breakpoint
DROP TRIGGER duebell_lines_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_text_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_digest_shrunk;
--> statement-breakpoint
DROP TRIGGER duebell_item_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_item_text_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_item_edited;
--> statement-breakpoint
DROP TRIGGER duebell_item_inserted;
--> statement-breakpoint
DROP TRIGGER duebell_marker_pruned;
--> statement-breakpoint
DROP TRIGGER duebell_replaced;
--> statement-breakpoint
DROP TRIGGER duebell_series_replaced;
--> statement-breakpoint
DROP TRIGGER duebell_series_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_deleted;
--> statement-breakpoint
DROP TRIGGER duebell_wait_edited;
--> statement-breakpoint
DROP TRIGGER duebell_paused;
--> statement-breakpoint
DROP TRIGGER duebell_mended;
--> statement-breakpoint
DROP TRIGGER duebell_readdressed;
--> statement-breakpoint
DROP TRIGGER duebell_parked;
--> statement-breakpoint
DROP TRIGGER duebell_replayed;
--> statement-breakpoint
DROP TRIGGER duebell_rescheduled;
--> statement-breakpoint
DROP TRIGGER duebell_edited;
--> statement-breakpoint
DROP TRIGGER duebell_check_private;
--> statement-breakpoint
DROP TRIGGER duebell_check_update;
--> statement-breakpoint
DROP TRIGGER duebell_check_insert;
--> statement-breakpoint
-- Changes to tables and rows. What comes before and after them is generated.
-- A run of an earlier release that is under way loses its lease and its claims.
DELETE FROM duebell_leases;
--> statement-breakpoint
DROP INDEX `duebell_due`;
--> statement-breakpoint
CREATE TABLE `duebell_sends` (
	`key` text PRIMARY KEY NOT NULL,
	`notification_id` text NOT NULL,
	`occurrence_at` integer NOT NULL,
	`destination_id` text NOT NULL,
	`row_id` text,
	`state` text NOT NULL,
	`channel` text NOT NULL,
	`slots` text NOT NULL,
	`replaces` text,
	`note` text,
	`lane` text,
	`shown_lane` text,
	`flow` text,
	`rank` integer DEFAULT 1 NOT NULL,
	`turn` integer DEFAULT 0 NOT NULL,
	`start_by` integer,
	`waiting_since` integer,
	`before_replay` integer DEFAULT 0 NOT NULL,
	`claimed_by` text,
	`claim` integer,
	`tries` integer DEFAULT 0 NOT NULL,
	`crashes` integer DEFAULT 0 NOT NULL,
	`error_code` text,
	`error` text,
	`failure` text,
	`not_before` integer,
	`ended_at` integer
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_line` ON `duebell_sends` (`lane`,`rank`,`turn`,`occurrence_at`,`flow`) WHERE state = 'waiting';
--> statement-breakpoint
CREATE INDEX `duebell_flow` ON `duebell_sends` (`lane`,`rank`,`flow`,`turn`) WHERE state = 'waiting';
--> statement-breakpoint
-- Each marker of an occurrence that is under way becomes a delivered send, so that pruning the marker cannot lead to a
-- repeat. A run that died may have left a marker of which its row does not know.
INSERT OR IGNORE INTO duebell_sends (key, notification_id, occurrence_at, destination_id, row_id, state, channel, slots,
  before_replay, ended_at)
SELECT delivery_key, notification_id, marker.occurrence_at, destination_id, id, 'delivered', channel,
  coalesce(iif(json_valid(standings), standings -> ('$.' || json_quote(destination_id) || '.slots'), NULL), '[]'),
  coalesce(iif(json_valid(standings), standings ->> ('$.' || json_quote(destination_id) || '.earlier'), NULL), 0), attempted_at
FROM notifications AS own CROSS JOIN duebell_deliveries AS marker
  ON (notification_id, marker.occurrence_at) = (coalesce(parent_id, id), own.occurrence_at)
WHERE own.occurrence_at IS NOT NULL AND attempt = 'delivered' AND marker.digest_id IS NULL
ORDER BY delivery_key;
--> statement-breakpoint
CREATE INDEX `duebell_sends_by_occurrence` ON `duebell_sends` (`notification_id`,`occurrence_at`);
--> statement-breakpoint
-- A fallback that was not needed has no marker, and nor has a delivery whose marker has been pruned. Neither is ever
-- sent again, so any key will do.
INSERT OR IGNORE INTO duebell_sends (key, notification_id, occurrence_at, destination_id, row_id, state, channel, slots,
  before_replay, error_code, ended_at)
SELECT json_array(own.id, standing.key), coalesce(parent_id, own.id), own.occurrence_at, standing.key, own.id,
  value ->> 'kind', '', coalesce(value -> 'slots', '[]'), coalesce(value ->> 'earlier', 0), value ->> 'code',
  coalesce(last_fired_at, own.occurrence_at)
FROM notifications AS own CROSS JOIN json_each(standings) AS standing
WHERE json_valid(standings) AND own.occurrence_at IS NOT NULL AND (value ->> 'kind' = 'delivered' OR value ->> 'code' = 'not_needed')
  AND NOT EXISTS (SELECT 1 FROM duebell_deliveries WHERE digest_id IS NULL
    AND (notification_id, occurrence_at, destination_id, attempt) = (coalesce(own.parent_id, own.id), own.occurrence_at, standing.key, 'delivered'));
--> statement-breakpoint
-- The causes of a dead letter become its failed sends. A replay deletes those, and makes new ones under their real keys.
INSERT OR IGNORE INTO duebell_sends (key, notification_id, occurrence_at, destination_id, row_id, state, channel, slots,
  shown_lane, flow, error_code, error, failure)
SELECT json_array(own.id, cause.key), coalesce(parent_id, own.id), occurrence_at, coalesce(value ->> 'id', ''), own.id, 'failed',
  substr(value ->> 'message', 1, instr(value ->> 'message', ': ') - 1), '[]', value ->> 'lane', value ->> 'url', value ->> 'code',
  substr(value ->> 'message', instr(value ->> 'message', ': ') + 2), 'permanent'
FROM notifications AS own CROSS JOIN json_each(causes) AS cause
WHERE next_fire_at IS NULL AND json_valid(causes) AND occurrence_at IS NOT NULL AND value ->> 'id' IS NOT NULL;
--> statement-breakpoint
-- A digest that may have been sent keeps its items, even if one is paused.
INSERT OR IGNORE INTO duebell_sends (key, notification_id, occurrence_at, destination_id, row_id, state, channel, slots, tries)
SELECT json_array(id), id, occurrence_at, '', id, 'owed', '', '[]', 1 FROM notifications
WHERE item_bytes IS NOT NULL AND next_fire_at IS NOT NULL AND (coalesce(claim_token, failed_at) IS NOT NULL OR takeovers > 0);
--> statement-breakpoint
-- Requests whose outcome is unknown keep their keys and their members, and lose their text. A request has an error if
-- Resend answered it with one of its own, or if its members have been scrubbed so that nobody can tell.
CREATE TABLE duebell_earlier_requests AS SELECT key, expires_at, members, iif(members ->> '$[0].channel' = 'slack', memo, '') AS memo,
  members = '[]' OR EXISTS (SELECT 1 FROM json_each(members) CROSS JOIN duebell_deliveries
    WHERE (notification_id, occurrence_at, destination_id) = (value ->> 'notification_id', value ->> 'occurrence_at', value ->> 'destination_id')
      AND channel = 'email' AND error_code GLOB 'http_5*' AND error NOT GLOB 'HTTP *') AS errors
FROM duebell_open_requests;
--> statement-breakpoint
CREATE INDEX duebell_earlier_requests_by_key ON duebell_earlier_requests (key);
--> statement-breakpoint
DROP TABLE duebell_open_requests;
--> statement-breakpoint
CREATE TABLE `duebell_open_requests` (
	`key` text PRIMARY KEY NOT NULL,
	`idempotency_key` text NOT NULL,
	`tries` integer NOT NULL,
	`members` text NOT NULL,
	`errors` integer DEFAULT 0 NOT NULL,
	`expires_at` integer NOT NULL,
	`memo` text NOT NULL,
	`attempt` text DEFAULT '' NOT NULL,
	`opened_by` text
) WITHOUT ROWID;
--> statement-breakpoint
INSERT INTO duebell_open_requests (key, idempotency_key, tries, members, errors, expires_at, memo)
SELECT key, key, 1, json_object(key, 1), max(errors), min(expires_at), min(memo) FROM duebell_earlier_requests
WHERE key NOT GLOB 'batch_*' GROUP BY key;
--> statement-breakpoint
-- The first try of a batch had all its members, and each body that is stored counts as another. A 409 then proves that
-- the members of every body were mailed. It proves nothing in the four situations below, so those count as an error.
-- All the members of such a batch may try its key again, since a success is still proof.
WITH batches AS (
  SELECT key, expires_at, delivery_keys, (SELECT count(*) FROM duebell_earlier_requests WHERE key = batch.key) AS bodies,
    -- Resend has answered it with an error of its own.
    dead_ends > 0 OR EXISTS (SELECT 1 FROM duebell_earlier_requests WHERE key = batch.key AND errors)
    -- The same, but erasure has deleted its only body. The records of that try were written a day before it expires.
    OR NOT EXISTS (SELECT 1 FROM duebell_earlier_requests WHERE key = batch.key) AND EXISTS (
      SELECT 1 FROM duebell_deliveries WHERE attempted_at BETWEEN expires_at - 86700000 AND expires_at - 86100000
        AND error_code GLOB 'http_5*' AND error NOT GLOB 'HTTP *' AND instr(delivery_keys, delivery_key))
    -- It has been repeated, and erasure has deleted its first body. That may have deleted others too.
    OR opened_by IS NULL AND NOT EXISTS (SELECT 1 FROM duebell_earlier_requests
      WHERE key = batch.key AND json_array_length(members) = json_array_length(delivery_keys))
    -- No member was in every body.
    OR NOT EXISTS (SELECT 1 FROM json_each(delivery_keys) AS member WHERE NOT EXISTS (
      SELECT 1 FROM duebell_earlier_requests WHERE key = batch.key AND NOT instr(members, member.value))) AS errors
  FROM duebell_open_batches AS batch)
INSERT INTO duebell_open_requests (key, idempotency_key, tries, members, errors, expires_at, memo)
SELECT key, key, iif(errors, 1, 1 + bodies),
  (SELECT json_group_object(member.value, iif(batch.errors, 1, 1 + (
    SELECT count(*) FROM duebell_earlier_requests WHERE key = batch.key AND instr(members, member.value))))
    FROM json_each(delivery_keys) AS member),
  errors, expires_at, ''
FROM batches AS batch;
--> statement-breakpoint
DROP TABLE duebell_earlier_requests;
--> statement-breakpoint
DROP TABLE duebell_open_batches;
--> statement-breakpoint
-- Two columns get new uses, since dropping one rewrites the whole table.
ALTER TABLE `notifications` RENAME COLUMN `waiting_since` TO `review_at`;
--> statement-breakpoint
ALTER TABLE `notifications` RENAME COLUMN `takeovers` TO `mended`;
--> statement-breakpoint
-- A row that was in line, or outside its window, has its own time again and is planned afresh. A retry keeps its time.
UPDATE notifications SET revision = revision + 1, review_at = NULL, strikes = 0, claim_token = NULL, claimed_by = NULL, standings = NULL,
  mended = next_fire_at IS NULL AND json_valid(causes) AND causes ->> '$[#-1].code' IS 'edited',
  next_fire_at = iif(digest_id IS NULL AND (lines IS NOT NULL OR wait_reason = 'window'),
    min(next_fire_at, coalesce(occurrence_at, next_fire_at)), next_fire_at),
  wait_reason = iif(lines IS NULL AND occurrence_at IS NOT NULL AND wait_reason <> 'window', 'retry', NULL)
WHERE coalesce(occurrence_at, review_at, claim_token, wait_reason, causes) IS NOT NULL OR mended + strikes > 0;
--> statement-breakpoint
CREATE INDEX `duebell_due` ON `notifications` (`is_item`,`rank`,`next_fire_at`) WHERE next_fire_at IS NOT NULL AND paused = 0 AND review_at IS NULL;
--> statement-breakpoint
CREATE INDEX `duebell_to_review` ON `notifications` (`review_at`,`rank`,`next_fire_at`) WHERE review_at IS NOT NULL AND paused = 0;
--> statement-breakpoint
CREATE INDEX `duebell_dead_notifications` ON `notifications` (`dead_at`) WHERE next_fire_at IS NULL AND coalesce(tag, '') NOT IN ('duebell.outcomes', 'duebell.alerts');
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `channel` text;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `within` text;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `host` text;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `next_at` integer;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `rank` integer DEFAULT 1 NOT NULL;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `reply` text DEFAULT 'none' NOT NULL;
--> statement-breakpoint
CREATE INDEX `duebell_lanes_to_serve` ON `duebell_lanes` (`channel`,`reply`,`rank`,`next_at`) WHERE next_at IS NOT NULL AND within IS NULL;
--> statement-breakpoint
CREATE INDEX `duebell_lanes_within` ON `duebell_lanes` (`within`,`rank`,`next_at`) WHERE next_at IS NOT NULL AND within IS NOT NULL;
--> statement-breakpoint
-- A lane keeps its own error and its pause while it is held.
INSERT INTO duebell_lanes (lane, error_code, not_before) SELECT lane, error_code, not_before FROM held_destinations WHERE true
ON CONFLICT DO UPDATE SET error_code = excluded.error_code, not_before = excluded.not_before;
--> statement-breakpoint
UPDATE duebell_lanes SET worked_by = NULL WHERE worked_by IS NOT NULL;
--> statement-breakpoint
DROP TABLE duebell_lines;
--> statement-breakpoint
CREATE TABLE `duebell_actions` (
	`id` text PRIMARY KEY NOT NULL,
	`at` integer NOT NULL,
	`actor` text NOT NULL,
	`operation` text NOT NULL,
	`selected` text NOT NULL,
	`changed` integer,
	`about` text GENERATED ALWAYS AS (coalesce(iif(selected -> 'ids' IS NULL, NULL, ''), selected ->> 'id', selected ->> 'notification_id', selected ->> 'user_id', selected ->> 'tag', selected ->> 'tenant', selected ->> 'address', selected ->> 'lane', '')) VIRTUAL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_actions_by_time` ON `duebell_actions` (`at`);
--> statement-breakpoint
CREATE INDEX `duebell_actions_by_key` ON `duebell_actions` (`about`,`at`);
--> statement-breakpoint
CREATE TABLE `duebell_places` (
	`notification_id` text NOT NULL,
	`occurrence_at` integer NOT NULL,
	`person` text NOT NULL,
	`tenant` text,
	`topic` text NOT NULL,
	`token` text NOT NULL,
	`within_ms` integer NOT NULL,
	`accepted_at` integer,
	`expires_at` integer NOT NULL,
	PRIMARY KEY(`notification_id`, `occurrence_at`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_places_by_person` ON `duebell_places` (`person`,`tenant`);
--> statement-breakpoint
CREATE INDEX `duebell_places_by_expiry` ON `duebell_places` (`expires_at`);
--> statement-breakpoint
CREATE TABLE `duebell_paused_tenants` (
	`spelling` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`paused_at` integer NOT NULL,
	`resuming` integer DEFAULT 0 NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_dead_by_tenant` ON `notifications` (`tenant`,`dead_at`) WHERE next_fire_at IS NULL AND tenant IS NOT NULL;
--> statement-breakpoint
ALTER TABLE `duebell_sent` ADD `reached` text DEFAULT '[]' NOT NULL;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `exceptions` text;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `follow_ups` text;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `follows` text;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `follows_occurrence` text;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `follows_at` integer;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `follows_rule_at` integer;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `edit` text;
--> statement-breakpoint
ALTER TABLE `notifications` ADD `postponed_until` integer;
--> statement-breakpoint
CREATE INDEX `duebell_follow_ups` ON `notifications` (`follows`,`follows_at`) WHERE follows IS NOT NULL;
--> statement-breakpoint
ALTER TABLE `duebell_deliveries` ADD `topic` text;
--> statement-breakpoint
ALTER TABLE `duebell_deliveries` ADD `resent_from` integer;
--> statement-breakpoint
ALTER TABLE `duebell_deliveries` ADD `rule_at` integer;
--> statement-breakpoint
UPDATE duebell_deliveries SET resent_from = copy.resent_from FROM duebell_sent AS copy
WHERE copy.resent_from IS NOT NULL AND (notification_id, duebell_deliveries.occurrence_at) = (copy.id, copy.occurrence_at);
--> statement-breakpoint
DROP VIEW duebell_status;
--> statement-breakpoint
DROP VIEW duebell_own_status;
--> statement-breakpoint
DROP VIEW dead_letters;
--> statement-breakpoint
DROP VIEW delivery_log;
--> statement-breakpoint
DROP VIEW duebell_clock;
--> statement-breakpoint
DROP VIEW duebell_owns_notifications;
--> statement-breakpoint
-- Generated from drizzle/rules, where each is explained.
CREATE VIEW duebell_owns_notifications AS SELECT 1;
--> statement-breakpoint
CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now;
--> statement-breakpoint
CREATE VIEW delivery_log AS
SELECT notification_id, tag, user_id, occurrence_at, delivery_key, channel, destination, outcome, error_code, error,
  provider_id, duration_ms, attempted_at, tenant, topic
FROM duebell_deliveries;
--> statement-breakpoint
CREATE VIEW dead_letters AS
SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id,
  (SELECT json_group_array(channels -> owed.fullkey) FROM json_each(channels) AS owed WHERE owed.key NOT IN (
    SELECT slot.value FROM duebell_sends, json_each(slots) AS slot WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(notifications.parent_id, notifications.id), notifications.occurrence_at, notifications.id) AND (state = 'delivered' OR state = 'skipped' AND duebell_sends.error_code IS 'not_needed'))) AS channels,
  dead_reason AS reason, error_code, last_error, occurrence_at, dead_at, tenant
FROM notifications WHERE next_fire_at IS NULL;
--> statement-breakpoint
CREATE VIEW duebell_own_status AS
SELECT id, state,
  iif(state IN ('queued', 'held', 'retrying'), coalesce(held, shown_lane, error_lane),
    iif(state = 'dead' AND error_code IS NOT 'parked', error_lane, NULL)) AS lane,
  iif(state IN ('queued', 'held'), (SELECT error_code FROM duebell_lanes WHERE lane = coalesce(held, shown_lane)),
    iif(state = 'retrying', coalesce(send_error_code, error_code), error_code)) AS error_code,
  iif(state = 'outside_window', max(review_at, coalesce(not_before, 0)),
    iif(state IN ('scheduled', 'due', 'retrying'), attempt_at, NULL)) AS next_attempt_at
FROM (
  SELECT *,
    iif(next_fire_at IS NULL, 'dead',
    iif(paused, 'paused',
    iif(is_claimed, 'sending',
    iif(is_in_line, iif(held IS NULL, 'queued', 'held'),
    iif(wait_reason = 'window' AND review_at > (SELECT now FROM duebell_clock), 'outside_window',
    iif(attempt_at <= (SELECT now FROM duebell_clock), 'due',
    iif(not_before IS NOT NULL OR wait_reason = 'retry', 'retrying',
    'scheduled'))))))) AS state
  FROM (
    SELECT id, next_fire_at, review_at, paused OR wait_reason IS 'tenant' OR (own.tenant IS NOT NULL AND own.event IS NULL
    AND EXISTS (SELECT 1 FROM duebell_paused_tenants WHERE spelling = own.tenant AND NOT resuming)) AS paused,
      wait_reason, own.error_code, error_lane, shown_lane, not_before,
      coalesce(iif(wait_reason IN ('fallback', 'prepare'), nullif(review_at, 0), NULL), not_before, next_fire_at) AS attempt_at,
      duebell_sends.error_code AS send_error_code, state = 'waiting' AS is_in_line, (duebell_sends.claimed_by IS NOT NULL
        AND duebell_sends.claimed_by IN (SELECT run_id FROM duebell_leases WHERE expires_at > (SELECT now FROM duebell_clock))) AS is_claimed, iif(state = 'waiting', (SELECT min(lane) FROM held_destinations
        WHERE lane IN (duebell_sends.lane, (SELECT within FROM duebell_lanes WHERE lane = duebell_sends.lane))), NULL) AS held
    FROM notifications AS own LEFT JOIN duebell_sends ON key = (
      SELECT key FROM duebell_sends WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(own.parent_id, own.id), own.occurrence_at, own.id) AND (state IN ('waiting', 'deferred', 'retrying') OR (duebell_sends.claimed_by IS NOT NULL
        AND duebell_sends.claimed_by IN (SELECT run_id FROM duebell_leases WHERE expires_at > (SELECT now FROM duebell_clock))))
      ORDER BY (duebell_sends.claimed_by IS NOT NULL
        AND duebell_sends.claimed_by IN (SELECT run_id FROM duebell_leases WHERE expires_at > (SELECT now FROM duebell_clock))) DESC, state <> 'waiting', iif(state = 'waiting', (SELECT min(lane) FROM held_destinations
        WHERE lane IN (duebell_sends.lane, (SELECT within FROM duebell_lanes WHERE lane = duebell_sends.lane))), NULL) IS NOT NULL, not_before, slots LIMIT 1)));
--> statement-breakpoint
CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at,
  own.tenant
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id);
--> statement-breakpoint
CREATE TRIGGER duebell_check_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.next_fire_at: NULL marks a dead letter. Give epoch milliseconds, or leave the column out for now')
  WHERE NEW.next_fire_at IS NULL AND NEW.dead_reason IS NULL;
  SELECT RAISE(ABORT, 'notifications.prepared: this is private to the queue')
  WHERE NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE coalesce(NEW.parent_id, NEW.follows) IS NULL AND NEW.item_bytes IS NULL AND octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
    NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff, NEW.follow_ups)) > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE coalesce(NEW.parent_id, NEW.follows) IS NULL
    AND (typeof(NEW.id) <> 'text' OR length(NEW.id) NOT BETWEEN 1 AND 255 OR instr(CAST(NEW.id AS BLOB), x'00'));
  SELECT RAISE(ABORT, 'notifications.id and tenant: give whole characters. This has half of one, as when an emoji is cut')
  WHERE replace(concat(NEW.id, ' ', NEW.tenant), char(65533), '') GLOB '*' || char(65533) || '*';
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
  SELECT RAISE(ABORT, 'notifications.tenant: give text of up to 255 characters without NUL, or NULL')
  WHERE typeof(NEW.tenant) = 'blob' OR length(NEW.tenant) > 255 OR instr(CAST(NEW.tenant AS BLOB), x'00');
  SELECT RAISE(ABORT, 'notifications.digest: give text of 1 to 255 characters, or NULL')
  WHERE typeof(NEW.digest) = 'blob' OR length(NEW.digest) NOT BETWEEN 1 AND 255;
  SELECT RAISE(ABORT, 'notifications.recurrence: an item of a digest is sent once. Leave out recurrence or digest')
  WHERE NEW.digest IS NOT NULL AND NEW.recurrence IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.digest: an item of a digest has no exceptions or follow_ups. Leave out those or digest')
  WHERE NEW.digest IS NOT NULL AND coalesce(NEW.exceptions, NEW.follow_ups) IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.channels: an item of a digest has no html, blocks or attachments. Have prepare lay the digest out')
  WHERE NEW.digest IS NOT NULL AND EXISTS (SELECT 1 FROM json_tree(NEW.channels)
    WHERE key IN ('html', 'blocks', 'attachments') AND path NOT GLOB '*.*' AND value NOT IN ('', '[]'));
  SELECT RAISE(ABORT, 'notifications.channels: every destination has a fallback. Add one without, to be tried first')
  WHERE instr(NEW.channels, '"fallback"') AND coalesce(NEW.parent_id, NEW.follows) IS NULL AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(NEW.body) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE NEW.occurrence_at NOT BETWEEN 0 AND 253402300799999;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_update BEFORE UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, exceptions, follow_ups, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, tenant, topic, digest, paused, occurrence_at ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE coalesce(NEW.parent_id, NEW.follows) IS NULL AND NEW.item_bytes IS NULL AND octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
    NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff, NEW.follow_ups)) > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE coalesce(NEW.parent_id, NEW.follows) IS NULL
    AND (typeof(NEW.id) <> 'text' OR length(NEW.id) NOT BETWEEN 1 AND 255 OR instr(CAST(NEW.id AS BLOB), x'00'));
  SELECT RAISE(ABORT, 'notifications.id and tenant: give whole characters. This has half of one, as when an emoji is cut')
  WHERE replace(concat(NEW.id, ' ', NEW.tenant), char(65533), '') GLOB '*' || char(65533) || '*';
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
  SELECT RAISE(ABORT, 'notifications.tenant: give text of up to 255 characters without NUL, or NULL')
  WHERE typeof(NEW.tenant) = 'blob' OR length(NEW.tenant) > 255 OR instr(CAST(NEW.tenant AS BLOB), x'00');
  SELECT RAISE(ABORT, 'notifications.digest: give text of 1 to 255 characters, or NULL')
  WHERE typeof(NEW.digest) = 'blob' OR length(NEW.digest) NOT BETWEEN 1 AND 255;
  SELECT RAISE(ABORT, 'notifications.recurrence: an item of a digest is sent once. Leave out recurrence or digest')
  WHERE NEW.digest IS NOT NULL AND NEW.recurrence IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.digest: an item of a digest has no exceptions or follow_ups. Leave out those or digest')
  WHERE NEW.digest IS NOT NULL AND coalesce(NEW.exceptions, NEW.follow_ups) IS NOT NULL;
  SELECT RAISE(ABORT, 'notifications.channels: an item of a digest has no html, blocks or attachments. Have prepare lay the digest out')
  WHERE NEW.digest IS NOT NULL AND EXISTS (SELECT 1 FROM json_tree(NEW.channels)
    WHERE key IN ('html', 'blocks', 'attachments') AND path NOT GLOB '*.*' AND value NOT IN ('', '[]'));
  SELECT RAISE(ABORT, 'notifications.channels: every destination has a fallback. Add one without, to be tried first')
  WHERE instr(NEW.channels, '"fallback"') AND coalesce(NEW.parent_id, NEW.follows) IS NULL AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(nullif(NEW.body, OLD.body)) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE nullif(NEW.occurrence_at, OLD.occurrence_at) NOT BETWEEN 0 AND 253402300799999;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_exceptions BEFORE UPDATE OF exceptions ON notifications
WHEN NEW.revision = OLD.revision AND iif(json_valid(NEW.exceptions) AND json_valid(OLD.exceptions), json_array_length(OLD.exceptions) >= 200
  AND json_array_length(NEW.exceptions) = json_array_length(OLD.exceptions) + 1 AND NEW.exceptions -> '$[#-1].restore' IS NULL, false)
BEGIN
  SELECT RAISE(ABORT, 'notifications.exceptions: a row may have 200. Skip a range in place of many single times, or restore some');
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_private BEFORE UPDATE OF prepared ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  SELECT RAISE(ABORT, 'notifications.prepared: this is private to the queue')
  WHERE NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));
END;
--> statement-breakpoint
CREATE TRIGGER duebell_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, exceptions, follow_ups, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, tenant, topic, digest, paused, occurrence_at, error_count ON notifications
WHEN NEW.revision = OLD.revision
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = (SELECT now FROM duebell_clock), postponed_until = NULL WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_rescheduled AFTER UPDATE OF next_fire_at, occurrence_at, recurrence, timezone, starts_at ON notifications
WHEN NEW.revision = OLD.revision AND (coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false) OR (NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) OR (OLD.next_fire_at IS NULL AND NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone))
  OR NEW.next_fire_at IS NOT NULL AND NEW.occurrence_at IS NULL
    AND (OLD.occurrence_at IS NOT NULL OR OLD.next_fire_at IS NULL))
BEGIN
  UPDATE notifications SET revision = revision + 1, occurrence_at = NULL, review_at = iif(edit IS NULL, NULL, 0),
    wait_reason = NULL, prepared = NULL, resumed_at = NULL, replayed = 0, strikes = 0, mended = 0,
    error_count = 0, last_error = NULL, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
  UPDATE notifications SET revision = revision + 1, next_fire_at = (SELECT now FROM duebell_clock) WHERE id = NEW.id AND next_fire_at IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_replayed AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NULL AND NEW.next_fire_at IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, replayed = occurrence_at IS NOT NULL,
    strikes = 0, mended = 0, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_parked AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.next_fire_at IS NOT NULL AND NEW.next_fire_at IS NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, review_at = NULL, wait_reason = NULL, dead_at = (SELECT now FROM duebell_clock),
    dead_reason = 'permanent', error_code = 'parked', last_error = 'next_fire_at was set to NULL'
  WHERE id = NEW.id AND next_fire_at IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_mended AFTER UPDATE OF channels ON notifications
WHEN NEW.revision = OLD.revision AND coalesce(OLD.next_fire_at, NEW.next_fire_at) IS NULL AND NEW.channels IS NOT OLD.channels
BEGIN
  UPDATE notifications SET revision = revision + 1, mended = 1 WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_paused AFTER UPDATE OF paused ON notifications
WHEN NEW.revision = OLD.revision AND NEW.paused <> OLD.paused
BEGIN
  UPDATE notifications SET revision = revision + 1, paused = NEW.paused,
    resumed_at = iif(recurrence IS NOT NULL AND NEW.paused = 0 AND NEW.next_fire_at = OLD.next_fire_at
      AND (coalesce(occurrence_at, next_fire_at) <= (SELECT now FROM duebell_clock) OR edit IS NOT NULL), (SELECT now FROM duebell_clock), NULL)
  WHERE id = NEW.id OR parent_id = NEW.id AND (next_fire_at IS NOT NULL OR NEW.paused = 0) OR follows = NEW.id AND (next_fire_at IS NOT NULL OR NEW.paused = 0);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_calendar_inserted AFTER INSERT ON notifications
WHEN coalesce(NEW.exceptions, NEW.starts_at) IS NOT NULL AND coalesce(NEW.anchor, NEW.edit, NEW.occurrence_at) IS NULL
BEGIN
  UPDATE notifications SET review_at = iif(next_fire_at IS NULL, NULL, 0),
    edit = json_set('{}', '$.recurrence', CAST(NEW.recurrence AS TEXT), '$.timezone', CAST(NEW.timezone AS TEXT), '$.exceptions', NULL, '$.checked', NULL,
      '$.restarted_at', iif(NEW.starts_at IS NULL OR NEW.recurrence IS NULL, NULL, (SELECT now FROM duebell_clock)),
      '$.last', json((SELECT json_array(max(occurrence_at, coalesce(rule_at, 0)), coalesce(zone, 'UTC')) FROM duebell_deliveries
        WHERE notification_id = NEW.id AND (attempt = 'delivered' OR error_code = 'skipped' AND outcome = 'skipped')
          AND resent_from IS NULL ORDER BY occurrence_at DESC, rule_at DESC LIMIT 1)))
  WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_calendar_edited AFTER UPDATE OF recurrence, timezone, exceptions, starts_at, next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND coalesce(NEW.recurrence, OLD.recurrence, NEW.exceptions, OLD.exceptions, OLD.starts_at) IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) OR NEW.exceptions IS NOT OLD.exceptions OR (NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) OR coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false))
BEGIN
  UPDATE notifications SET revision = revision + 1, anchor = NULL,
    start_wall = iif((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) AND (NEW.start_wall, NEW.starts_at) IS (OLD.start_wall, OLD.starts_at), NULL, start_wall),
    starts_at = iif((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)), NEW.next_fire_at, iif(NEW.recurrence IS NULL, NULL, coalesce(OLD.occurrence_at, OLD.next_fire_at))),
    edit = json_set('{}', '$.recurrence', CAST(NEW.recurrence AS TEXT), '$.timezone', CAST(NEW.timezone AS TEXT), '$.exceptions', CAST(OLD.exceptions AS TEXT), '$.restarted_at', iif((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)), (SELECT now FROM duebell_clock), NULL),
      '$.gone', coalesce(iif(typeof(anchor) = 'text' AND json_valid(anchor), anchor, '[]') ->> 'gone', edit ->> 'gone'))
  WHERE id = NEW.id AND ((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) OR (NEW.recurrence IS NULL) <> (OLD.recurrence IS NULL)
  OR NEW.recurrence IS NULL AND coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false));
  UPDATE notifications SET revision = revision + 1,
    anchor = iif(json_valid(anchor), json_insert(anchor, '$.due', coalesce(OLD.occurrence_at, OLD.next_fire_at)), anchor),
    starts_at = iif(anchor IS NULL, coalesce(starts_at, coalesce(OLD.occurrence_at, OLD.next_fire_at)), NULL),
    edit = json_patch(json_insert(coalesce(edit, '{}'), '$.recurrence', CAST(OLD.recurrence AS TEXT), '$.timezone', CAST(OLD.timezone AS TEXT), '$.exceptions', CAST(OLD.exceptions AS TEXT), '$.checked', CAST(OLD.exceptions AS TEXT)),
      iif(NEW.recurrence IS OLD.recurrence, '{}', json_object('rule_changed_at', (SELECT now FROM duebell_clock))))
  WHERE id = NEW.id AND NOT ((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) OR (NEW.recurrence IS NULL) <> (OLD.recurrence IS NULL)
  OR NEW.recurrence IS NULL AND coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false));
  UPDATE notifications SET revision = revision + 1,
    edit = iif((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone), json_set(edit, '$.exceptions', CAST(OLD.exceptions AS TEXT)), edit),
    exceptions = iif(coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false) AND NOT ((NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND ((NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone) AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at)) OR (NEW.recurrence IS NULL) <> (OLD.recurrence IS NULL)
  OR NEW.recurrence IS NULL AND coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false)),
      iif(exceptions IS NULL, json_array(json_object('move', 'next', 'to', CAST(NEW.next_fire_at AS INTEGER), 'timezone', NEW.timezone)),
    iif(json_type(iif(typeof(exceptions) = 'text' AND json_valid(exceptions), exceptions, '[]')) = 'array' AND json_valid(exceptions), json_insert(exceptions, '$[#]', json_object('move', 'next', 'to', CAST(NEW.next_fire_at AS INTEGER), 'timezone', NEW.timezone)), exceptions)), exceptions),
    review_at = iif(next_fire_at IS NULL OR occurrence_at IS NOT NULL AND review_at IS NULL, NULL, 0)
  WHERE id = NEW.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_follow_ups_skipped AFTER UPDATE OF exceptions ON notifications
WHEN NEW.revision = OLD.revision AND EXISTS (SELECT 1 FROM notifications WHERE follows = NEW.id AND next_fire_at IS NOT NULL)
BEGIN
  INSERT INTO duebell_state (key, value) VALUES ('deleting', 'skipped');
  DELETE FROM notifications WHERE follows = NEW.id AND next_fire_at IS NOT NULL AND EXISTS (SELECT 1 FROM (
      SELECT value ->> 'skip' AS first, coalesce(value ->> 'until', value ->> 'skip') AS last FROM json_each(iif(typeof(NEW.exceptions) = 'text' AND json_valid(NEW.exceptions), NEW.exceptions, '[]'))
      WHERE type = 'object' AND value NOT IN (SELECT value FROM json_each(iif(typeof(OLD.exceptions) = 'text' AND json_valid(OLD.exceptions), OLD.exceptions, '[]')) WHERE type = 'object')),
      json_each(json_array(follows_at, follows_rule_at)) AS instant
    WHERE iif(typeof(first) <> 'text' OR upper(trim(first)) GLOB '*:*[Z+-]*',
      instant.value / 1000, unixepoch(follows_occurrence)) / 60 >= iif(typeof(first) = 'text', unixepoch(upper(trim(first))), first / 1000) / 60
      AND iif(typeof(last) <> 'text' OR upper(trim(last)) GLOB '*:*[Z+-]*',
      instant.value / 1000, unixepoch(follows_occurrence)) / 60 <= iif(typeof(last) = 'text', unixepoch(upper(trim(last))), last / 1000) / 60 + iif(length(trim(last)) = 10, 1439, 0));
  DELETE FROM duebell_state WHERE key = 'deleting';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_follow_ups_moved AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.occurrence_at IS NOT NULL AND coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false) AND EXISTS (SELECT 1 FROM notifications WHERE follows = OLD.id AND next_fire_at IS NOT NULL)
BEGIN
  INSERT INTO duebell_state (key, value) VALUES ('deleting', 'moved');
  DELETE FROM notifications WHERE follows = OLD.id AND next_fire_at IS NOT NULL AND follows_at = OLD.occurrence_at;
  DELETE FROM duebell_state WHERE key = 'deleting';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_follow_ups_cancelled AFTER DELETE ON notifications
WHEN coalesce(OLD.next_fire_at, OLD.recurrence) IS NOT NULL AND (SELECT value FROM duebell_state WHERE key = 'deleting') IS NULL AND EXISTS (SELECT 1 FROM notifications WHERE follows = OLD.id AND next_fire_at IS NOT NULL)
BEGIN
  DELETE FROM notifications WHERE follows = OLD.id AND next_fire_at IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications WHEN (SELECT value FROM duebell_state WHERE key = 'deleting') IS NOT 'finished'
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, tenant, outcome,
    error_code, error, attempted_at, digest_id, copies, zone, topic, resent_from)
  SELECT coalesce(OLD.parent_id, OLD.id), coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at, OLD.created_at), '',
    lower(hex(randomblob(8))), OLD.tag, OLD.user_id, OLD.tenant, iif(code = 'expired', 'skipped', 'cancelled'), code,
    iif(code = 'pruned', OLD.error_code, NULL), now, OLD.digest_id, (SELECT group_concat(substr(atom, 1, 320), ', ') FROM json_tree(iif(json_valid(OLD.channels), OLD.channels, '[]'))
    WHERE type = 'text' AND substr(rtrim(fullkey, '[0123456789]'), instr(fullkey, '.')) IN ('.to', '.cc', '.bcc', '.channel', '.url')),
    nullif(OLD.timezone, 'UTC'), OLD.topic, OLD.resent_from
  FROM (SELECT now, coalesce((SELECT value FROM duebell_state WHERE key = 'deleting'), iif(OLD.recurrence IS NOT NULL, 'series_deleted',
    iif(OLD.on_expiry = 'discard' AND OLD.occurrence_at + OLD.expires_after_ms < now, 'expired',
    iif(OLD.next_fire_at IS NULL, 'discarded', 'deleted')))) AS code
    FROM duebell_clock);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_series_deleted AFTER DELETE ON notifications
WHEN OLD.recurrence IS NOT NULL AND (SELECT value FROM duebell_state WHERE key = 'deleting') IS NULL AND EXISTS (SELECT 1 FROM notifications WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL AND resent_from IS NULL)
BEGIN
  INSERT INTO duebell_state (key, value) VALUES ('deleting', 'series_deleted');
  DELETE FROM notifications WHERE parent_id = OLD.id AND next_fire_at IS NOT NULL AND resent_from IS NULL;
  DELETE FROM duebell_state WHERE key = 'deleting';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_series_replaced AFTER INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL AND resent_from IS NULL)
BEGIN
  INSERT INTO duebell_state (key, value) VALUES ('deleting', 'series_replaced');
  DELETE FROM notifications WHERE parent_id = NEW.id AND next_fire_at IS NOT NULL AND resent_from IS NULL;
  DELETE FROM duebell_state WHERE key = 'deleting';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_inserted AFTER INSERT ON notifications WHEN NEW.digest IS NOT NULL
BEGIN
  UPDATE notifications SET position = 1 + (SELECT position FROM notifications AS other INDEXED BY duebell_free_items
    WHERE digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0 AND digest_group IS NULL
      AND digest = NEW.digest AND next_fire_at = notifications.next_fire_at AND created_at = notifications.created_at
      AND id <> NEW.id ORDER BY position DESC LIMIT 1)
  WHERE id = NEW.id AND (SELECT position FROM notifications AS other INDEXED BY duebell_free_items
    WHERE digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0 AND digest_group IS NULL
      AND digest = NEW.digest AND next_fire_at = notifications.next_fire_at AND created_at = notifications.created_at
      AND id <> NEW.id ORDER BY position DESC LIMIT 1) IS NOT NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, exceptions, follow_ups, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, tenant, topic, digest, paused, occurrence_at ON notifications
WHEN NEW.revision = OLD.revision AND OLD.digest IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, digest_group = NULL
  WHERE id = NEW.id AND (NEW.digest, NEW.topic, NEW.tenant, NEW.channels) IS NOT (OLD.digest, OLD.topic, OLD.tenant, OLD.channels);
  UPDATE notifications SET revision = revision + 1, digest_id = NULL,
    next_fire_at = iif(NEW.next_fire_at IS OLD.next_fire_at, OLD.occurrence_at, NEW.next_fire_at)
  WHERE id = NEW.id AND digest_id IS NOT NULL AND (
    (NEW.next_fire_at, NEW.occurrence_at, NEW.digest, NEW.topic, NEW.tenant, NEW.channels)
      IS NOT (OLD.next_fire_at, OLD.occurrence_at, OLD.digest, OLD.topic, OLD.tenant, OLD.channels)
    OR NEW.paused AND NOT (EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = OLD.digest_id AND outcome <> 'deferred')
      OR EXISTS (SELECT 1 FROM duebell_sends WHERE notification_id = OLD.digest_id AND (claimed_by IS NOT NULL OR tries + crashes > 0))
      OR EXISTS (SELECT 1 FROM notifications WHERE id = OLD.digest_id AND dead_at IS NOT NULL)));
  UPDATE notifications SET prepared = NULL, tag = iif(tag IS NEW.tag, tag, NULL), user_id = iif(user_id IS NEW.user_id, user_id, NULL),
    paused = iif(NEW.paused OR OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id;
  UPDATE notifications SET item_bytes = item_bytes
  WHERE id = OLD.digest_id AND (SELECT digest_id FROM notifications WHERE id = NEW.id) IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_item_deleted AFTER DELETE ON notifications
WHEN OLD.digest_id IS NOT NULL AND (SELECT value FROM duebell_state WHERE key = 'deleting') IS NOT 'finished'
BEGIN
  UPDATE notifications SET prepared = NULL, item_bytes = item_bytes, paused = iif(OLD.paused,
    EXISTS (SELECT 1 FROM notifications AS item WHERE item.digest_id = OLD.digest_id AND item.paused), paused)
  WHERE id = OLD.digest_id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_digest_shrunk AFTER UPDATE OF item_bytes ON notifications
BEGIN
  DELETE FROM notifications WHERE id = NEW.id AND NOT EXISTS (SELECT 1 FROM notifications WHERE digest_id = NEW.id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_digest_deleted AFTER DELETE ON notifications WHEN OLD.item_bytes IS NOT NULL
BEGIN
  DELETE FROM notifications WHERE digest_id = OLD.id;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_occurrence_ended AFTER UPDATE OF occurrence_at ON notifications
WHEN OLD.occurrence_at IS NOT NULL AND NEW.occurrence_at IS NOT OLD.occurrence_at
BEGIN
  DELETE FROM duebell_sends WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND claimed_by IS NULL;
  UPDATE duebell_sends SET row_id = NULL, state = 'owed' WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_occurrence_deleted AFTER DELETE ON notifications WHEN OLD.occurrence_at IS NOT NULL
BEGIN
  DELETE FROM duebell_sends WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND claimed_by IS NULL;
  UPDATE duebell_sends SET row_id = NULL, state = 'owed' WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_replaced BEFORE INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE id = NEW.id AND occurrence_at IS NOT NULL)
BEGIN
  INSERT OR IGNORE INTO duebell_state (key, value) VALUES ('replacing', 'false'), ('replacing', 'true');
  DELETE FROM duebell_sends WHERE (notification_id, occurrence_at, row_id) = (
    SELECT coalesce(parent_id, id), occurrence_at, id FROM notifications WHERE id = NEW.id) AND (SELECT value FROM duebell_state WHERE key = 'replacing') = 'true' AND claimed_by IS NULL;
  UPDATE duebell_sends SET row_id = NULL, state = 'owed' WHERE (notification_id, occurrence_at, row_id) = (
    SELECT coalesce(parent_id, id), occurrence_at, id FROM notifications WHERE id = NEW.id) AND (SELECT value FROM duebell_state WHERE key = 'replacing') = 'true';
  UPDATE notifications SET next_fire_at = occurrence_at WHERE id = NEW.id AND digest_id IS NOT NULL AND (SELECT value FROM duebell_state WHERE key = 'replacing') = 'true';
  DELETE FROM duebell_state WHERE key = 'replacing';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_sends_edited AFTER UPDATE OF id, title, body, data, channels, next_fire_at, recurrence, timezone, start_wall, ends_at, exceptions, follow_ups, send_window, expires_after_ms, on_expiry, priority, on_partial, backoff, tag, user_id, tenant, topic, digest, paused, occurrence_at, error_count ON notifications
WHEN (NEW.revision = OLD.revision OR NEW.paused <> OLD.paused) AND coalesce(OLD.occurrence_at, OLD.review_at) IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, review_at = 0 WHERE id = NEW.id AND review_at > 0;
  UPDATE duebell_sends SET waiting_since = NULL WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND (NEW.id, NEW.next_fire_at, NEW.recurrence, NEW.timezone, NEW.ends_at, NEW.exceptions, NEW.send_window, NEW.expires_after_ms, NEW.paused, NEW.channels, NEW.tenant) IS NOT (OLD.id, OLD.next_fire_at, OLD.recurrence, OLD.timezone, OLD.ends_at, OLD.exceptions, OLD.send_window, OLD.expires_after_ms, OLD.paused, OLD.channels, OLD.tenant);
  UPDATE duebell_sends SET state = 'owed' WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND +state = 'waiting'
    AND (claimed_by IS NOT NULL OR (NEW.id, NEW.next_fire_at, NEW.recurrence, NEW.timezone, NEW.ends_at, NEW.exceptions, NEW.send_window, NEW.expires_after_ms, NEW.paused, NEW.channels, NEW.tenant, NEW.priority) IS NOT (OLD.id, OLD.next_fire_at, OLD.recurrence, OLD.timezone, OLD.ends_at, OLD.exceptions, OLD.send_window, OLD.expires_after_ms, OLD.paused, OLD.channels, OLD.tenant, OLD.priority));
  UPDATE duebell_sends SET slots = (SELECT json_group_array(entry.key) FROM json_each(NEW.channels) AS entry WHERE entry.value IN (
      SELECT value FROM json_each(OLD.channels) WHERE key IN (SELECT value FROM json_each(slots))))
  WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND NEW.channels IS NOT OLD.channels AND json_valid(OLD.channels);
  UPDATE duebell_sends SET row_id = NEW.id, notification_id = coalesce(NEW.parent_id, NEW.id)
  WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND NEW.id <> OLD.id AND NEW.occurrence_at = OLD.occurrence_at;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_place_used AFTER INSERT ON duebell_deliveries WHEN NEW.attempt = 'delivered' AND NEW.topic IS NOT NULL
BEGIN
  UPDATE duebell_places SET accepted_at = NEW.attempted_at, expires_at = NEW.attempted_at + within_ms
  WHERE (notification_id, occurrence_at) = (NEW.notification_id, NEW.occurrence_at) AND accepted_at IS NULL;
END;
--> statement-breakpoint
CREATE TRIGGER duebell_sends_restarted AFTER UPDATE OF next_fire_at ON notifications
WHEN NEW.revision = OLD.revision AND (OLD.next_fire_at IS NULL) <> (NEW.next_fire_at IS NULL)
BEGIN
  DELETE FROM duebell_sends WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND NOT (state = 'delivered' OR state = 'skipped' AND duebell_sends.error_code IS 'not_needed') AND claimed_by IS NULL;
  UPDATE duebell_sends SET (state, failure, error_code, not_before, waiting_since) = ('owed', NULL, NULL, NULL, NULL)
  WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND NOT (state = 'delivered' OR state = 'skipped' AND duebell_sends.error_code IS 'not_needed');
  UPDATE duebell_sends SET before_replay = 1 WHERE (notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(OLD.parent_id, OLD.id), OLD.occurrence_at, OLD.id) AND state = 'delivered';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_released AFTER DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET failures = 0, error_code = NULL, refusal = NULL, not_before = 0, next_at = min(next_at, 0)
  WHERE lane = OLD.lane;
  UPDATE duebell_lanes SET next_at = min(next_at, not_before)
  WHERE lane = (SELECT within FROM duebell_lanes WHERE lane = OLD.lane);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_lane_deleted AFTER DELETE ON duebell_lanes
BEGIN
  DELETE FROM held_destinations WHERE lane = OLD.lane;
  UPDATE notifications SET revision = revision + 1, review_at = min(review_at, 0)
  WHERE id IN (SELECT row_id FROM duebell_sends WHERE lane = OLD.lane AND state = 'waiting');
  UPDATE duebell_sends SET state = 'owed' WHERE lane = OLD.lane AND state = 'waiting';
END;
--> statement-breakpoint
CREATE TRIGGER duebell_send_deleted AFTER DELETE ON duebell_sends WHEN OLD.lane GLOB 'slack[:#]*'
BEGIN
  DELETE FROM duebell_lanes WHERE lane = OLD.lane AND (tried_at = 0 OR OLD.row_id IS NULL)
    AND NOT EXISTS (SELECT 1 FROM duebell_sends WHERE lane = OLD.lane AND state = 'waiting');
END;
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_renewed BEFORE INSERT ON duebell_suppressions
BEGIN
  DELETE FROM duebell_suppressions WHERE (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND tenant = NEW.tenant AND expires_at <= (SELECT now FROM duebell_clock);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_inserted AFTER INSERT ON duebell_suppressions
BEGIN
  UPDATE duebell_suppressions SET reason = reason WHERE (address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant);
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
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND tenant = NEW.tenant AND NOT (address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant);
  DELETE FROM duebell_suppressions WHERE (address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant)
    AND EXISTS (SELECT 1 FROM duebell_suppressions WHERE (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND tenant = NEW.tenant AND NOT (address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant));
  UPDATE duebell_suppressions SET (address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) WHERE (address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant) AND NOT ((address, channel) = (iif(lower(trim(NEW.channel)) = 'email', trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)), trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel)) AND topic = NEW.topic AND tenant = NEW.tenant);
END;
--> statement-breakpoint
CREATE TRIGGER duebell_check_format BEFORE INSERT ON duebell_leases WHEN NEW.format IS NOT 4
BEGIN
  SELECT RAISE(ABORT, 'the database has been migrated for another release of duebell. Deploy that release');
END;
