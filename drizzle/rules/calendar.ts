// An owner's edit to a row's rule, zone, start or exceptions. SQL cannot read a rule, so these triggers decide nothing. They
// note in the column `edit` what the planner has to know of the row as it was, and have it look at the row at once.
// src/notification/calendar.ts reads the note.

import { cancelling, WHY_DELETED } from "./deletions.ts";
import { BY_OWNER, NOW } from "./parts.ts";

const NEW_RULE_OR_ZONE = "(NEW.recurrence, NEW.timezone) IS NOT (OLD.recurrence, OLD.timezone)";
const OLD_TIME = "coalesce(OLD.occurrence_at, OLD.next_fire_at)";

/** A condition: the series gets a new start. The client says so by writing `starts_at` too. */
export const RESTARTS = `(NEW.recurrence IS NOT NULL AND NEW.next_fire_at IS NOT NULL
  AND (${NEW_RULE_OR_ZONE} AND NEW.next_fire_at IS NOT OLD.next_fire_at OR NEW.starts_at IS NOT OLD.starts_at))`;

/** A condition. A replay that still waits for its time stays a replay, or it would go again to those who have had it. */
export const HAS_NEW_TIME = `coalesce(NEW.next_fire_at <> OLD.next_fire_at
  AND NOT (OLD.replayed AND OLD.review_at IS NULL AND OLD.digest_id IS NULL), false)`;

/** A condition: a series that is a dead letter is given another rule or zone, which may be what was wrong with it. */
export const REVIVES = `(OLD.next_fire_at IS NULL AND NEW.recurrence IS NOT NULL AND ${NEW_RULE_OR_ZONE})`;

/** Nothing of where it had got to is of use any more. */
const STARTS_AFRESH = `(${RESTARTS} OR (NEW.recurrence IS NULL) <> (OLD.recurrence IS NULL)
  OR NEW.recurrence IS NULL AND ${HAS_NEW_TIME})`;

const definitionOf = (row: string) =>
  `'$.recurrence', CAST(${row}.recurrence AS TEXT), '$.timezone', CAST(${row}.timezone AS TEXT)`;
const OLD_EXCEPTIONS = "'$.exceptions', CAST(OLD.exceptions AS TEXT)";

/** The entries of a column `exceptions`, or none if it is no JSON. The planner makes such a row a dead letter. */
const listIn = (column: string) => `iif(typeof(${column}) = 'text' AND json_valid(${column}), ${column}, '[]')`;

/** Adds an entry to a row's `exceptions`. A value that is no list stays, for the planner to refuse. */
export const withException = (entry: string) =>
  `iif(exceptions IS NULL, json_array(${entry}),
    iif(json_type(${listIn("exceptions")}) = 'array' AND json_valid(exceptions), json_insert(exceptions, '$[#]', ${entry}), exceptions))`;

/**
 * A condition on a follow-up: one of these exceptions, which are a table with the column `value`, skips its occurrence.
 * SQLite reads a local time as if it were UTC, so local times are compared with the name, and instants with the instant.
 * A moved occurrence has two instants, and either names it.
 */
export function isSkippedBy(entries: string): string {
  const minuteOf = (time: string) =>
    `iif(typeof(${time}) = 'text', unixepoch(upper(trim(${time}))), ${time} / 1000) / 60`;
  const own = (time: string) => `iif(typeof(${time}) <> 'text' OR upper(trim(${time})) GLOB '*:*[Z+-]*',
      instant.value / 1000, unixepoch(follows_occurrence)) / 60`;
  return `EXISTS (SELECT 1 FROM (
      SELECT value ->> 'skip' AS first, coalesce(value ->> 'until', value ->> 'skip') AS last FROM ${entries}),
      json_each(json_array(follows_at, follows_rule_at)) AS instant
    WHERE ${own("first")} >= ${minuteOf("first")}
      AND ${own("last")} <= ${minuteOf("last")} + iif(length(trim(last)) = 10, 1439, 0))`;
}

const NEW_ENTRIES = `json_each(${listIn("NEW.exceptions")})
      WHERE type = 'object' AND value NOT IN (SELECT value FROM json_each(${listIn("OLD.exceptions")}) WHERE type = 'object')`;

const followUpsOf = (row: string) => `FROM notifications WHERE follows = ${row}.id AND next_fire_at IS NOT NULL`;

export const CALENDAR = [
  // With `starts_at`, the client says that nothing from before now is to be sent. The series may have ended a moment ago,
  // and only its records then tell what has gone.
  `CREATE TRIGGER duebell_calendar_inserted AFTER INSERT ON notifications
WHEN coalesce(NEW.exceptions, NEW.starts_at) IS NOT NULL AND coalesce(NEW.anchor, NEW.edit, NEW.occurrence_at) IS NULL
BEGIN
  UPDATE notifications SET review_at = iif(next_fire_at IS NULL, NULL, 0),
    edit = json_set('{}', ${definitionOf("NEW")}, '$.exceptions', NULL, '$.checked', NULL,
      '$.restarted_at', iif(NEW.starts_at IS NULL OR NEW.recurrence IS NULL, NULL, ${NOW}),
      '$.last', json((SELECT json_array(max(occurrence_at, coalesce(rule_at, 0)), coalesce(zone, 'UTC')) FROM duebell_deliveries
        WHERE notification_id = NEW.id AND (attempt = 'delivered' OR error_code = 'skipped' AND outcome = 'skipped')
          AND resent_from IS NULL ORDER BY occurrence_at DESC, rule_at DESC LIMIT 1)))
  WHERE id = NEW.id;
END`,

  // The note has the rule and the zone that the planner last knew, the exceptions that it has checked, and those from
  // before the latest change of rule or zone. A row that an earlier release planned does not say which occurrence it is at, so that is added to its anchor.
  // A new time alone is one more exception, which moves the next occurrence.
  `CREATE TRIGGER duebell_calendar_edited AFTER UPDATE OF recurrence, timezone, exceptions, starts_at, next_fire_at ON notifications
WHEN ${BY_OWNER} AND coalesce(NEW.recurrence, OLD.recurrence, NEW.exceptions, OLD.exceptions, OLD.starts_at) IS NOT NULL
  AND (${NEW_RULE_OR_ZONE} OR NEW.exceptions IS NOT OLD.exceptions OR ${RESTARTS} OR ${HAS_NEW_TIME})
BEGIN
  UPDATE notifications SET revision = revision + 1, anchor = NULL,
    start_wall = iif(${RESTARTS} AND (NEW.start_wall, NEW.starts_at) IS (OLD.start_wall, OLD.starts_at), NULL, start_wall),
    starts_at = iif(${RESTARTS}, NEW.next_fire_at, iif(NEW.recurrence IS NULL, NULL, ${OLD_TIME})),
    edit = json_set('{}', ${definitionOf("NEW")}, ${OLD_EXCEPTIONS}, '$.restarted_at', iif(${RESTARTS}, ${NOW}, NULL),
      '$.gone', coalesce(${listIn("anchor")} ->> 'gone', edit ->> 'gone'))
  WHERE id = NEW.id AND ${STARTS_AFRESH};
  UPDATE notifications SET revision = revision + 1,
    anchor = iif(json_valid(anchor), json_insert(anchor, '$.due', ${OLD_TIME}), anchor),
    starts_at = iif(anchor IS NULL, coalesce(starts_at, ${OLD_TIME}), NULL),
    edit = json_patch(json_insert(coalesce(edit, '{}'), ${definitionOf("OLD")}, ${OLD_EXCEPTIONS}, '$.checked', CAST(OLD.exceptions AS TEXT)),
      iif(NEW.recurrence IS OLD.recurrence, '{}', json_object('rule_changed_at', ${NOW})))
  WHERE id = NEW.id AND NOT ${STARTS_AFRESH};
  UPDATE notifications SET revision = revision + 1,
    edit = iif(${NEW_RULE_OR_ZONE}, json_set(edit, ${OLD_EXCEPTIONS}), edit),
    exceptions = iif(${HAS_NEW_TIME} AND NOT ${STARTS_AFRESH},
      ${withException("json_object('move', 'next', 'to', CAST(NEW.next_fire_at AS INTEGER), 'timezone', NEW.timezone)")}, exceptions),
    review_at = iif(next_fire_at IS NULL OR occurrence_at IS NOT NULL AND review_at IS NULL, NULL, 0)
  WHERE id = NEW.id;
END`,

  `CREATE TRIGGER duebell_follow_ups_skipped AFTER UPDATE OF exceptions ON notifications
WHEN ${BY_OWNER} AND EXISTS (SELECT 1 ${followUpsOf("NEW")})
BEGIN${cancelling(`${followUpsOf("NEW")} AND ${isSkippedBy(NEW_ENTRIES)}`, "skipped")}
END`,

  // An occurrence that is under way and is given a new time gets new follow-ups then.
  `CREATE TRIGGER duebell_follow_ups_moved AFTER UPDATE OF next_fire_at ON notifications
WHEN ${BY_OWNER} AND OLD.occurrence_at IS NOT NULL AND ${HAS_NEW_TIME} AND EXISTS (SELECT 1 ${followUpsOf("OLD")})
BEGIN${cancelling(`${followUpsOf("OLD")} AND follows_at = OLD.occurrence_at`, "moved")}
END`,

  // Discarding a one-shot that has failed leaves its follow-ups, which go whatever became of it.
  `CREATE TRIGGER duebell_follow_ups_cancelled AFTER DELETE ON notifications
WHEN coalesce(OLD.next_fire_at, OLD.recurrence) IS NOT NULL AND ${WHY_DELETED} IS NULL AND EXISTS (SELECT 1 ${followUpsOf("OLD")})
BEGIN
  DELETE ${followUpsOf("OLD")};
END`,
];
