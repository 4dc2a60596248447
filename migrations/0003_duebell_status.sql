ALTER TABLE `duebell_lanes` ADD `refusal` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `error_lane` text;--> statement-breakpoint
ALTER TABLE `duebell_ticks` ADD `waiting` integer;--> statement-breakpoint
-- Dead letters that are there already get their lane from the record of their failure, where it is a host or a Slack channel.
UPDATE notifications SET error_lane = (
  SELECT iif(channel = 'slack', 'slack:' || destination, 'webhook:' || substr(rest, 1, instr(rest, '/') - 1)) FROM (
    SELECT channel, destination, substr(destination, instr(destination, '//') + 2) AS rest FROM duebell_deliveries AS record
    WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND record.occurrence_at = notifications.occurrence_at
      AND record.error_code = notifications.error_code AND channel IN ('webhook', 'slack') AND destination NOT GLOB 'webhook:*'))
WHERE next_fire_at IS NULL;
--> statement-breakpoint
-- The one definition of the state of a row. For a row in line, blocker is the lane that says why it waits: a lane of its
-- line that is not held if there is one, or else the lane that is. A lane is held if it or its provider is.
-- Rows that format version 1 left have no wait_reason, and are told by their other columns.
CREATE VIEW duebell_status AS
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
-- A row that its owner deletes leaves a record, and one that the queue deletes does not. The queue deletes only rows that
-- it has claimed. It first sets the anchor to ended on a series, and on a row that has failed before. Any other row it
-- deletes once a delivery or a skip is on record. For a row that was given no time, which shows as an occurrence one
-- millisecond after created_at, that may be the delivery of an earlier row of the same id.
--
-- A leftover that goes with its series, and a dead letter that is pruned, have just been given a record of their own.
CREATE TRIGGER duebell_deleted AFTER DELETE ON notifications
WHEN NOT (OLD.claim_token IS NOT NULL AND (
    OLD.anchor IS 'ended'
    OR (OLD.error_lane IS NULL AND (
      OLD.reached IS NOT NULL
      OR EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = coalesce(OLD.parent_id, OLD.id)
        AND occurrence_at = OLD.occurrence_at AND outcome IN ('delivered', 'skipped'))
      OR (OLD.occurrence_at IS OLD.created_at + 1 AND EXISTS (
        SELECT 1 FROM duebell_deliveries WHERE notification_id = OLD.id AND untimed AND outcome = 'delivered'))))))
  AND NOT EXISTS (
    SELECT 1 FROM duebell_deliveries WHERE notification_id = coalesce(OLD.parent_id, OLD.id)
      AND occurrence_at = coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at) AND destination_id = ''
      AND attempted_at >= OLD.updated_at
      AND (error_code = 'pruned' OR (OLD.parent_id IS NOT NULL AND error_code IN ('series_deleted', 'series_replaced'))))
BEGIN
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, outcome,
    error_code, attempted_at)
  VALUES (coalesce(OLD.parent_id, OLD.id), coalesce(OLD.occurrence_at, OLD.next_fire_at, OLD.dead_at, OLD.created_at), '',
    lower(hex(randomblob(8))), OLD.tag, OLD.user_id, 'cancelled',
    iif(OLD.recurrence IS NOT NULL, 'series_deleted', iif(OLD.next_fire_at IS NULL, 'discarded', 'deleted')),
    (SELECT now FROM duebell_clock));
END;
