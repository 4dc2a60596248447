// What follows for a row from an owner's UPDATE. What follows for its sends is in sends.ts.

import { HAS_NEW_TIME, RESTARTS, REVIVES } from "./calendar.ts";
import { BY_OWNER, EDITABLE, NOW } from "./parts.ts";

const FOLLOWS_PAUSE = "(next_fire_at IS NOT NULL OR NEW.paused = 0)";

export const EDITS = [
  `CREATE TRIGGER duebell_edited AFTER UPDATE OF ${EDITABLE}, error_count ON notifications
WHEN ${BY_OWNER}
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = ${NOW}, postponed_until = NULL WHERE id = NEW.id;
END`,

  // A new time, or a cleared occurrence_at, starts a new occurrence.
  `CREATE TRIGGER duebell_rescheduled AFTER UPDATE OF next_fire_at, occurrence_at, recurrence, timezone, starts_at ON notifications
WHEN ${BY_OWNER} AND (${HAS_NEW_TIME} OR ${RESTARTS} OR ${REVIVES}
  OR NEW.next_fire_at IS NOT NULL AND NEW.occurrence_at IS NULL
    AND (OLD.occurrence_at IS NOT NULL OR OLD.next_fire_at IS NULL))
BEGIN
  UPDATE notifications SET revision = revision + 1, occurrence_at = NULL, review_at = iif(edit IS NULL, NULL, 0),
    wait_reason = NULL, prepared = NULL, resumed_at = NULL, replayed = 0, strikes = 0, mended = 0,
    error_count = 0, last_error = NULL, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
  UPDATE notifications SET revision = revision + 1, next_fire_at = ${NOW} WHERE id = NEW.id AND next_fire_at IS NULL;
END`,

  // On a dead letter, a new time is a replay: the same occurrence, to the destinations that it has not reached.
  `CREATE TRIGGER duebell_replayed AFTER UPDATE OF next_fire_at ON notifications
WHEN ${BY_OWNER} AND OLD.next_fire_at IS NULL AND NEW.next_fire_at IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, replayed = occurrence_at IS NOT NULL,
    strikes = 0, mended = 0, error_code = NULL, dead_at = NULL, dead_reason = NULL
  WHERE id = NEW.id;
END`,

  // An owner may dead-letter a row by hand.
  `CREATE TRIGGER duebell_parked AFTER UPDATE OF next_fire_at ON notifications
WHEN ${BY_OWNER} AND OLD.next_fire_at IS NOT NULL AND NEW.next_fire_at IS NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, review_at = NULL, wait_reason = NULL, dead_at = ${NOW},
    dead_reason = 'permanent', error_code = 'parked', last_error = 'next_fire_at was set to NULL'
  WHERE id = NEW.id AND next_fire_at IS NULL;
END`,

  // A dead letter that has been mended gains a cause of its own, so that discarding the old one leaves it.
  `CREATE TRIGGER duebell_mended AFTER UPDATE OF channels ON notifications
WHEN ${BY_OWNER} AND coalesce(OLD.next_fire_at, NEW.next_fire_at) IS NULL AND NEW.channels IS NOT OLD.channels
BEGIN
  UPDATE notifications SET revision = revision + 1, mended = 1 WHERE id = NEW.id;
END`,

  // Pausing a row covers its pending leftovers and follow-ups. A series skips what passed while it was paused, unless the same
  // statement says when to go on.
  `CREATE TRIGGER duebell_paused AFTER UPDATE OF paused ON notifications
WHEN ${BY_OWNER} AND NEW.paused <> OLD.paused
BEGIN
  UPDATE notifications SET revision = revision + 1, paused = NEW.paused,
    resumed_at = iif(recurrence IS NOT NULL AND NEW.paused = 0 AND NEW.next_fire_at = OLD.next_fire_at
      AND (coalesce(occurrence_at, next_fire_at) <= ${NOW} OR edit IS NOT NULL), ${NOW}, NULL)
  WHERE id = NEW.id OR parent_id = NEW.id AND ${FOLLOWS_PAUSE} OR follows = NEW.id AND ${FOLLOWS_PAUSE};
END`,
];
