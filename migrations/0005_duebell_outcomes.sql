CREATE TABLE `duebell_suppressions` (
	`channel` text DEFAULT 'email' NOT NULL,
	`address` text NOT NULL COLLATE NOCASE,
	`topic` text DEFAULT '' NOT NULL,
	`reason` text DEFAULT 'manual' NOT NULL,
	`created_at` integer DEFAULT (CAST(round(unixepoch('subsec') * 1000) AS INTEGER)) NOT NULL,
	`expires_at` integer,
	PRIMARY KEY(`address`, `channel`, `topic`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_suppressions_by_time` ON `duebell_suppressions` (`created_at`);--> statement-breakpoint
ALTER TABLE `notifications` ADD `topic` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `event` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `event_user_id` text;--> statement-breakpoint
CREATE INDEX `duebell_events_by_user` ON `notifications` (`event_user_id`) WHERE event_user_id IS NOT NULL;--> statement-breakpoint
-- A lane keeps only the start of the id of a destination, which cannot stand for an address.
UPDATE duebell_lanes SET probed = substr(probed, 1, 4) WHERE probed <> '';
--> statement-breakpoint
CREATE TRIGGER duebell_topic_inserted BEFORE INSERT ON notifications WHEN NEW.topic IS NOT NULL
BEGIN
  SELECT RAISE(ABORT, 'notifications.topic: give text of up to 255 characters, or NULL')
  WHERE typeof(NEW.topic) = 'blob' OR length(NEW.topic) > 255;
END;
--> statement-breakpoint
-- The triggers for edits do not know of this column. Writing the title again has them fence off a send in flight.
CREATE TRIGGER duebell_topic_edited AFTER UPDATE OF topic ON notifications WHEN NEW.topic IS NOT OLD.topic
BEGIN
  SELECT RAISE(ABORT, 'notifications.topic: give text of up to 255 characters, or NULL')
  WHERE typeof(NEW.topic) = 'blob' OR length(NEW.topic) > 255;
  UPDATE notifications SET title = title WHERE id = NEW.id;
END;
--> statement-breakpoint
-- These two refuse bad values, and tidy the channel and the address. An e-mail address loses its name.
CREATE TRIGGER duebell_suppression_inserted AFTER INSERT ON duebell_suppressions
BEGIN
  SELECT RAISE(ABORT, 'duebell_suppressions.address: give one recipient as text. For e-mail that is one address, with its domain in ASCII')
  WHERE typeof(NEW.address) <> 'text' OR trim(NEW.address) = '' OR lower(trim(NEW.channel)) = 'email' AND (
    trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) NOT GLOB '?*@?*.?*' OR trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) GLOB '*[^!-~]*' OR trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) GLOB '*[,:;<>]*' OR NEW.address GLOB '*@*,*@*');
  SELECT RAISE(ABORT, 'duebell_suppressions.reason: give manual, bounced, complained or unsubscribed')
  WHERE NEW.reason NOT IN ('manual', 'bounced', 'complained', 'unsubscribed');
  SELECT RAISE(ABORT, 'duebell_suppressions.created_at and expires_at: give epoch milliseconds, not seconds or a date string')
  WHERE NEW.created_at NOT BETWEEN 100000000000 AND 253402300799999 OR NEW.expires_at NOT BETWEEN 100000000000 AND 253402300799999;
  UPDATE OR REPLACE duebell_suppressions SET channel = 'email', address = trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160))
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(NEW.channel)) = 'email'
    AND (NEW.channel <> 'email' OR NEW.address <> trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)));
  UPDATE OR REPLACE duebell_suppressions SET address = trim(address),
    channel = iif(lower(trim(channel)) IN ('slack', 'webhook'), lower(trim(channel)), channel)
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(channel)) <> 'email'
    AND (address <> trim(address) OR channel NOT IN ('slack', 'webhook') AND lower(trim(channel)) IN ('slack', 'webhook'));
END;
--> statement-breakpoint
CREATE TRIGGER duebell_suppression_edited AFTER UPDATE ON duebell_suppressions
BEGIN
  SELECT RAISE(ABORT, 'duebell_suppressions.address: give one recipient as text. For e-mail that is one address, with its domain in ASCII')
  WHERE typeof(NEW.address) <> 'text' OR trim(NEW.address) = '' OR lower(trim(NEW.channel)) = 'email' AND (
    trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) NOT GLOB '?*@?*.?*' OR trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) GLOB '*[^!-~]*' OR trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)) GLOB '*[,:;<>]*' OR NEW.address GLOB '*@*,*@*');
  SELECT RAISE(ABORT, 'duebell_suppressions.reason: give manual, bounced, complained or unsubscribed')
  WHERE NEW.reason NOT IN ('manual', 'bounced', 'complained', 'unsubscribed');
  SELECT RAISE(ABORT, 'duebell_suppressions.created_at and expires_at: give epoch milliseconds, not seconds or a date string')
  WHERE NEW.created_at NOT BETWEEN 100000000000 AND 253402300799999 OR NEW.expires_at NOT BETWEEN 100000000000 AND 253402300799999;
  UPDATE OR REPLACE duebell_suppressions SET channel = 'email', address = trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160))
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(NEW.channel)) = 'email'
    AND (NEW.channel <> 'email' OR NEW.address <> trim(substr(NEW.address, instr(NEW.address, '<') + 1), char(9, 10, 13, 32, 62, 160)));
  UPDATE OR REPLACE duebell_suppressions SET address = trim(address),
    channel = iif(lower(trim(channel)) IN ('slack', 'webhook'), lower(trim(channel)), channel)
  WHERE (address, channel, topic) = (NEW.address, NEW.channel, NEW.topic) AND lower(trim(channel)) <> 'email'
    AND (address <> trim(address) OR channel NOT IN ('slack', 'webhook') AND lower(trim(channel)) IN ('slack', 'webhook'));
END;
