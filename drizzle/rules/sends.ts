// What an owner's write does to a row's sends, in the same statement. The planner does the rest.

import { BY_OWNER, EDITABLE, IS_SETTLED, sendsOf } from "./parts.ts";

/** The columns that bear on when and where a send may go. */
const TIMING =
  "id next_fire_at recurrence timezone ends_at exceptions send_window expires_after_ms paused channels tenant";

const hasChanged = (columns: string) => {
  const of = (row: string) => columns.split(" ").map((column) => `${row}.${column}`);
  return `(${of("NEW").join(", ")}) IS NOT (${of("OLD").join(", ")})`;
};

/** A claimed send stays until it has ended or its run has died, so that one delivery key is never in flight twice. */
const drop = (sends: string) => `
  DELETE FROM duebell_sends WHERE ${sends} AND claimed_by IS NULL;
  UPDATE duebell_sends SET row_id = NULL, state = 'owed' WHERE ${sends};`;

const MOVED_SLOTS = `SELECT json_group_array(entry.key) FROM json_each(NEW.channels) AS entry WHERE entry.value IN (
      SELECT value FROM json_each(OLD.channels) WHERE key IN (SELECT value FROM json_each(slots)))`;

const REPLACED = `(notification_id, occurrence_at, row_id) = (
    SELECT coalesce(parent_id, id), occurrence_at, id FROM notifications WHERE id = NEW.id)`;
const IS_REPLACING = "(SELECT value FROM duebell_state WHERE key = 'replacing') = 'true'";

export const SENDS = [
  // A send lasts as long as its occurrence.
  `CREATE TRIGGER duebell_occurrence_ended AFTER UPDATE OF occurrence_at ON notifications
WHEN OLD.occurrence_at IS NOT NULL AND NEW.occurrence_at IS NOT OLD.occurrence_at
BEGIN${drop(sendsOf("OLD"))}
END`,

  `CREATE TRIGGER duebell_occurrence_deleted AFTER DELETE ON notifications WHEN OLD.occurrence_at IS NOT NULL
BEGIN${drop(sendsOf("OLD"))}
END`,

  // A REPLACE fires no delete trigger, so the old row loses its sends and leaves its digest beforehand. An insert that
  // will do nothing comes here too. To tell the two apart, this inserts one key twice: a REPLACE imposes its way with
  // conflicts on the statements of its triggers, so that the second value stays.
  `CREATE TRIGGER duebell_replaced BEFORE INSERT ON notifications
WHEN EXISTS (SELECT 1 FROM notifications WHERE id = NEW.id AND occurrence_at IS NOT NULL)
BEGIN
  INSERT OR IGNORE INTO duebell_state (key, value) VALUES ('replacing', 'false'), ('replacing', 'true');${drop(`${REPLACED} AND ${IS_REPLACING}`)}
  UPDATE notifications SET next_fire_at = occurrence_at WHERE id = NEW.id AND digest_id IS NOT NULL AND ${IS_REPLACING};
  DELETE FROM duebell_state WHERE key = 'replacing';
END`,

  // The planner looks at an edited row again. An edit to its timing or priority takes its sends out of line. Any other
  // does so only to those that a run has claimed, and so has read already. Pausing reaches the leftovers of a series
  // through another trigger, which raises their revision.
  `CREATE TRIGGER duebell_sends_edited AFTER UPDATE OF ${EDITABLE}, error_count ON notifications
WHEN (${BY_OWNER} OR NEW.paused <> OLD.paused) AND coalesce(OLD.occurrence_at, OLD.review_at) IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, review_at = 0 WHERE id = NEW.id AND review_at > 0;
  UPDATE duebell_sends SET waiting_since = NULL WHERE ${sendsOf("OLD")} AND ${hasChanged(TIMING)};
  UPDATE duebell_sends SET state = 'owed' WHERE ${sendsOf("OLD")} AND +state = 'waiting'
    AND (claimed_by IS NOT NULL OR ${hasChanged(`${TIMING} priority`)});
  UPDATE duebell_sends SET slots = (${MOVED_SLOTS})
  WHERE ${sendsOf("OLD")} AND NEW.channels IS NOT OLD.channels AND json_valid(OLD.channels);
  UPDATE duebell_sends SET row_id = NEW.id, notification_id = coalesce(NEW.parent_id, NEW.id)
  WHERE ${sendsOf("OLD")} AND NEW.id <> OLD.id AND NEW.occurrence_at = OLD.occurrence_at;
END`,

  // A place under a limit counts from the moment that its occurrence has reached somebody.
  `CREATE TRIGGER duebell_place_used AFTER INSERT ON duebell_deliveries WHEN NEW.attempt = 'delivered' AND NEW.topic IS NOT NULL
BEGIN
  UPDATE duebell_places SET accepted_at = NEW.attempted_at, expires_at = NEW.attempted_at + within_ms
  WHERE (notification_id, occurrence_at) = (NEW.notification_id, NEW.occurrence_at) AND accepted_at IS NULL;
END`,

  // A row that is replayed, or made a dead letter by hand, keeps only the sends to which nothing more is owed.
  `CREATE TRIGGER duebell_sends_restarted AFTER UPDATE OF next_fire_at ON notifications
WHEN ${BY_OWNER} AND (OLD.next_fire_at IS NULL) <> (NEW.next_fire_at IS NULL)
BEGIN
  DELETE FROM duebell_sends WHERE ${sendsOf("OLD")} AND NOT ${IS_SETTLED} AND claimed_by IS NULL;
  UPDATE duebell_sends SET (state, failure, error_code, not_before, waiting_since) = ('owed', NULL, NULL, NULL, NULL)
  WHERE ${sendsOf("OLD")} AND NOT ${IS_SETTLED};
  UPDATE duebell_sends SET before_replay = 1 WHERE ${sendsOf("OLD")} AND state = 'delivered';
END`,
];
