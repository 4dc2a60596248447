import { mergeWith } from "../suppressions.ts";
import { NOW } from "./parts.ts";

const BARE = "trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160))";
const IS_EMAIL = "lower(trim(NEW.channel)) = 'email'";
/** The channel and address as they are stored. An e-mail address loses its name. */
const TIDY = `(iif(${IS_EMAIL}, ${BARE}, trim(NEW.address)),
    iif(lower(trim(NEW.channel)) IN ('email', 'slack', 'webhook'), lower(trim(NEW.channel)), NEW.channel))`;
const IS_NEW_ROW = "(address, channel, topic, tenant) = (NEW.address, NEW.channel, NEW.topic, NEW.tenant)";
const IS_TIDY_ROW = `(address, channel) = ${TIDY} AND topic = NEW.topic AND tenant = NEW.tenant`;

export const SUPPRESSIONS = [
  // One that has expired must not make an INSERT with ON CONFLICT DO NOTHING do nothing.
  `CREATE TRIGGER duebell_suppression_renewed BEFORE INSERT ON duebell_suppressions
BEGIN
  DELETE FROM duebell_suppressions WHERE ${IS_TIDY_ROW} AND expires_at <= ${NOW};
END`,

  // A new row goes through the trigger below.
  `CREATE TRIGGER duebell_suppression_inserted AFTER INSERT ON duebell_suppressions
BEGIN
  UPDATE duebell_suppressions SET reason = reason WHERE ${IS_NEW_ROW};
END`,

  // Refuses bad values, and tidies the row. If it is then one that is there already, the two are merged.
  `CREATE TRIGGER duebell_suppression_edited AFTER UPDATE ON duebell_suppressions
BEGIN
  SELECT RAISE(ABORT, 'duebell_suppressions.address: give one recipient as text. For e-mail that is one address, with its domain in ASCII')
  FROM (SELECT ${BARE} AS bare)
  WHERE typeof(NEW.address) <> 'text' OR trim(NEW.address) = '' OR ${IS_EMAIL} AND (
    bare NOT GLOB '?*@?*.?*' OR bare GLOB '*[^!-~]*' OR bare GLOB '*[,:;<>]*' OR NEW.address GLOB '*@*,*@*');
  SELECT RAISE(ABORT, 'duebell_suppressions.reason: give manual, bounced, complained or unsubscribed')
  WHERE NEW.reason NOT IN ('manual', 'bounced', 'complained', 'unsubscribed');
  SELECT RAISE(ABORT, 'duebell_suppressions.created_at and expires_at: give epoch milliseconds, not seconds or a date string')
  WHERE NEW.created_at NOT BETWEEN 100000000000 AND 253402300799999 OR NEW.expires_at NOT BETWEEN 100000000000 AND 253402300799999;
  UPDATE duebell_suppressions SET ${mergeWith("NEW")} WHERE ${IS_TIDY_ROW} AND NOT ${IS_NEW_ROW};
  DELETE FROM duebell_suppressions WHERE ${IS_NEW_ROW}
    AND EXISTS (SELECT 1 FROM duebell_suppressions WHERE ${IS_TIDY_ROW} AND NOT ${IS_NEW_ROW});
  UPDATE duebell_suppressions SET (address, channel) = ${TIDY} WHERE ${IS_NEW_ROW} AND NOT (${IS_TIDY_ROW});
END`,
];
