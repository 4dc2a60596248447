// What follows from an owner's UPDATE.

import { BY_OWNER, CAUSES_OF_ROW, EDITABLE, NOW } from "./parts.ts";

const mapStandings = (value: string, condition = "true") =>
  `(SELECT nullif(json_group_object(key, ${value}), '{}') FROM json_each(standings) AS standing WHERE ${condition})`;

const MOVED_SLOTS = `SELECT json_group_array(entry.key) FROM json_each(NEW.channels) AS entry WHERE entry.value IN (
      SELECT value FROM json_each(OLD.channels) WHERE key IN (SELECT value FROM json_each(standing.value, '$.slots')))`;

const timingOf = (row: string) =>
  "next_fire_at occurrence_at recurrence timezone ends_at send_window expires_after_ms paused channels tenant"
    .split(" ")
    .map((column) => `${row}.${column}`)
    .join(", ");

export const EDITS = [
  `CREATE TRIGGER duebell_edited AFTER UPDATE OF ${EDITABLE}, error_count ON notifications
WHEN ${BY_OWNER}
BEGIN
  UPDATE notifications SET revision = revision + 1, updated_at = ${NOW} WHERE id = NEW.id;
END`,

  // A new time, or a cleared occurrence_at, starts a new occurrence. A new rule or zone also restarts the series.
  `CREATE TRIGGER duebell_rescheduled AFTER UPDATE OF next_fire_at, occurrence_at, recurrence, timezone ON notifications
WHEN ${BY_OWNER} AND (
  NEW.next_fire_at <> OLD.next_fire_at
  OR NEW.next_fire_at IS NOT NULL AND NEW.occurrence_at IS NULL
    AND (OLD.occurrence_at IS NOT NULL OR OLD.next_fire_at IS NULL)
  OR NEW.recurrence IS NOT NULL AND (NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone))
BEGIN
  UPDATE notifications SET revision = revision + 1, occurrence_at = NULL, standings = NULL,
    prepared = NULL, lines = NULL, resumed_at = NULL, replayed = 0, takeovers = 0, strikes = 0,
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
    standings = ${mapStandings("json_set(value, '$.earlier', json('true'))", "value ->> 'kind' = 'delivered'")},
    takeovers = 0, strikes = 0, error_code = NULL, dead_at = NULL, dead_reason = NULL, causes = NULL
  WHERE id = NEW.id;
END`,

  // An owner may dead-letter a row by hand.
  `CREATE TRIGGER duebell_parked AFTER UPDATE OF next_fire_at ON notifications
WHEN ${BY_OWNER} AND OLD.next_fire_at IS NOT NULL AND NEW.next_fire_at IS NULL
BEGIN
  UPDATE notifications SET revision = revision + 1, lines = NULL, dead_at = ${NOW},
    dead_reason = 'permanent', error_code = 'parked', last_error = 'next_fire_at was set to NULL'
  WHERE id = NEW.id AND next_fire_at IS NULL;
END`,

  // Keeps dead_letters.channels true when destinations are reordered or mended.
  `CREATE TRIGGER duebell_readdressed AFTER UPDATE OF channels ON notifications
WHEN ${BY_OWNER} AND OLD.standings IS NOT NULL
BEGIN
  UPDATE notifications SET revision = revision + 1,
    standings = ${mapStandings(`json_replace(standing.value, '$.slots', json((${MOVED_SLOTS})))`)}
  WHERE id = NEW.id;
END`,

  // A dead letter that has been mended gains a cause of its own, so that discarding the old one leaves it.
  `CREATE TRIGGER duebell_mended AFTER UPDATE OF channels ON notifications
WHEN ${BY_OWNER} AND coalesce(OLD.next_fire_at, NEW.next_fire_at) IS NULL AND NEW.channels IS NOT OLD.channels
  AND OLD.causes ->> '$[#-1].code' IS NOT 'edited'
BEGIN
  UPDATE notifications SET revision = revision + 1, causes = json_insert(${CAUSES_OF_ROW}, '$[#]',
    json_object('code', 'edited', 'message', 'its destinations have been changed since it failed'))
  WHERE id = NEW.id;
END`,

  // Pausing a series covers its pending leftovers. Time spent paused does not count as deferral, and a series skips
  // what passed in it, unless the same statement says when to go on.
  `CREATE TRIGGER duebell_paused AFTER UPDATE OF paused ON notifications
WHEN ${BY_OWNER} AND NEW.paused <> OLD.paused
BEGIN
  UPDATE notifications SET revision = revision + 1, paused = NEW.paused,
    standings = ${mapStandings("json(value)", "value ->> 'kind' <> 'deferred'")},
    resumed_at = iif(recurrence IS NOT NULL AND NEW.paused = 0
      AND (NEW.next_fire_at, NEW.recurrence, NEW.timezone) = (OLD.next_fire_at, OLD.recurrence, OLD.timezone),
      ${NOW}, NULL)
  WHERE id = NEW.id OR parent_id = NEW.id AND (next_fire_at IS NOT NULL OR NEW.paused = 0);
END`,

  // An edit that bears on what a row waits for ends the wait, so that the next tick looks at the row afresh. Any edit to a
  // claimed row does, because its run will then not write back which line it should be in. Pausing reaches the leftovers
  // of a series through another trigger, which raises their revision.
  //
  // The first statement makes the row due, unless the owner has set its time or it waits for a retry. The second
  // forgets the wait, but for a retry of the same occurrence.
  `CREATE TRIGGER duebell_wait_edited AFTER UPDATE OF ${EDITABLE}, error_count ON notifications
WHEN (${BY_OWNER} OR NEW.paused <> OLD.paused) AND OLD.occurrence_at IS NOT NULL AND OLD.next_fire_at IS NOT NULL
  AND OLD.digest_id IS NULL AND (OLD.claim_token IS NOT NULL
    OR (${timingOf("NEW")})
    IS NOT (${timingOf("OLD")}))
BEGIN
  UPDATE notifications SET revision = revision + 1, next_fire_at = min(next_fire_at, occurrence_at)
  WHERE id = NEW.id AND occurrence_at IS NOT NULL AND NEW.next_fire_at = OLD.next_fire_at
    AND (lines IS NOT NULL OR wait_reason <> 'retry');
  UPDATE notifications SET revision = revision + 1, lines = NULL, wait_reason = NULL,
    waiting_since = NULL, failed_at = NULL
  WHERE id = NEW.id
    AND (wait_reason IS NOT 'retry' OR occurrence_at IS NULL OR NEW.occurrence_at IS NULL OR NEW.next_fire_at IS NOT OLD.next_fire_at);
END`,
];
