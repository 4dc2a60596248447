// Bad values. These raise errors because INSERT OR IGNORE would swallow a failed CHECK, and the row with it.

import { BY_OWNER, EDITABLE } from "./parts.ts";

/** A condition. The planner's write must never fail for a leftover or a follow-up that it makes. */
const IS_OWNERS = "coalesce(NEW.parent_id, NEW.follows) IS NULL";

const VALUES = `
  SELECT RAISE(ABORT, 'notifications: the row is over 256 KB. Keep large content elsewhere and put a link to it in body or data')
  WHERE ${IS_OWNERS} AND NEW.item_bytes IS NULL AND octet_length(concat(NEW.id, NEW.title, NEW.body, NEW.data,
    NEW.channels, NEW.tag, NEW.user_id, NEW.recurrence, NEW.timezone, NEW.send_window, NEW.backoff, NEW.follow_ups)) > 262144;
  SELECT RAISE(ABORT, 'notifications.id: give text of 1 to 255 characters without NUL, or leave the column out for a random id')
  WHERE ${IS_OWNERS}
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
  WHERE instr(NEW.channels, '"fallback"') AND ${IS_OWNERS} AND NOT EXISTS (SELECT 1 FROM json_each(NEW.channels)
    WHERE ltrim(coalesce(NEW.channels -> (fullkey || '.fallback'), ''), '" ') NOT GLOB '[0-9]*"');`;

/** These are checked only if they are new, so that a row which already has a bad value there can still be edited. */
const newValues = (body: string, occurrenceAt: string) => `
  SELECT RAISE(ABORT, 'notifications.body: give text, not a blob. Use CAST(bytes AS TEXT) for UTF-8')
  WHERE typeof(${body}) = 'blob';
  SELECT RAISE(ABORT, 'notifications.occurrence_at: the queue keeps this. Leave it out or set it to NULL, and give the time as next_fire_at')
  WHERE ${occurrenceAt} NOT BETWEEN 0 AND 253402300799999;`;

const PRIVATE_VALUES = `
  SELECT RAISE(ABORT, 'notifications.prepared: this is private to the queue')
  WHERE NEW.prepared IS NOT NULL AND (typeof(NEW.prepared) <> 'text' OR NOT json_valid(NEW.prepared));`;

export const CHECKS = [
  `CREATE TRIGGER duebell_check_insert BEFORE INSERT ON notifications
BEGIN
  SELECT RAISE(ABORT, 'notifications.next_fire_at: NULL marks a dead letter. Give epoch milliseconds, or leave the column out for now')
  WHERE NEW.next_fire_at IS NULL AND NEW.dead_reason IS NULL;${PRIVATE_VALUES}${VALUES}${newValues("NEW.body", "NEW.occurrence_at")}
END`,

  `CREATE TRIGGER duebell_check_update BEFORE UPDATE OF ${EDITABLE} ON notifications
WHEN ${BY_OWNER}
BEGIN${VALUES}${newValues("nullif(NEW.body, OLD.body)", "nullif(NEW.occurrence_at, OLD.occurrence_at)")}
END`,

  // One more entry is refused here, since the planner would make the whole series a dead letter for it.
  `CREATE TRIGGER duebell_check_exceptions BEFORE UPDATE OF exceptions ON notifications
WHEN ${BY_OWNER} AND iif(json_valid(NEW.exceptions) AND json_valid(OLD.exceptions), json_array_length(OLD.exceptions) >= 200
  AND json_array_length(NEW.exceptions) = json_array_length(OLD.exceptions) + 1 AND NEW.exceptions -> '$[#-1].restore' IS NULL, false)
BEGIN
  SELECT RAISE(ABORT, 'notifications.exceptions: a row may have 200. Skip a range in place of many single times, or restore some');
END`,

  `CREATE TRIGGER duebell_check_private BEFORE UPDATE OF prepared ON notifications
WHEN ${BY_OWNER}
BEGIN${PRIVATE_VALUES}
END`,
];
