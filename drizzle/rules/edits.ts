// What follows for a row from an owner's UPDATE. What follows for its sends is in sends.ts.

import { BY_OWNER, EDITABLE, NOW } from "./parts.ts";

export const EDITS = [
  `CREATE TRIGGER duebell_edited AFTER UPDATE OF ${EDITABLE}, error_count ON notifications
WHEN ${BY_OWNER}
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = ${NOW} WHERE id = NEW.id;
END`,

  // A new time, or a cleared occurrence_at, starts a new occurrence. A new rule or zone also restarts the series. A
  // replay that still waits for its time stays a replay, or it would go again to the destinations that have had it.
  `CREATE TRIGGER duebell_rescheduled AFTER UPDATE OF next_fire_at, occurrence_at, recurrence, timezone ON notifications
WHEN ${BY_OWNER} AND (
  NEW.next_fire_at <> OLD.next_fire_at AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL)
  OR NEW.next_fire_at IS NOT NULL AND NEW.occurrence_at IS NULL
    AND (OLD.occurrence_at IS NOT NULL OR OLD.next_fire_at IS NULL)
  OR NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone))
BEGIN
  UPDATE notifications SET revision = revision + 1, occurrence_at = NULL, review_at = NULL, wait_reason = NULL,
    prepared = NULL, resumed_at = NULL, replayed = 0, strikes = 0, mended = 0,
    error_count = 0, last_error = NULL, error_code = NULL, dead_at = NULL, dead_reason = NULL,
    starts_at = iif(recurrence IS NOT NULL AND anchor IS NULL, coalesce(starts_at, OLD.occurrence_at, OLD.next_fire_at), NULL)
  WHERE id = NEW.id;
  UPDATE notifications SET revision = revision + 1, anchor = NULL, starts_at = NULL,
    next_fire_at = coalesce(nullif(NEW.next_fire_at, OLD.next_fire_at), ${NOW})
  WHERE id = NEW.id
    AND NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone);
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

  // Pausing a series covers its pending leftovers. A series skips what passed while it was paused, unless the same
  // statement says when to go on.
  `CREATE TRIGGER duebell_paused AFTER UPDATE OF paused ON notifications
WHEN ${BY_OWNER} AND NEW.paused <> OLD.paused
BEGIN
  UPDATE notifications SET revision = revision + 1, paused = NEW.paused,
    resumed_at = iif(recurrence IS NOT NULL AND NEW.paused = 0
      AND (NEW.next_fire_at, NEW.recurrence, NEW.timezone) = (OLD.next_fire_at, OLD.recurrence, OLD.timezone),
      ${NOW}, NULL)
  WHERE id = NEW.id OR parent_id = NEW.id AND (next_fire_at IS NOT NULL OR NEW.paused = 0);
END`,
];
