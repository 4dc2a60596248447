-- An export lists triggers before views, so it cannot be imported if a view has a trigger. This view had one.
DROP VIEW `held_destinations`;--> statement-breakpoint
CREATE TABLE `held_destinations` (
	`lane` text PRIMARY KEY NOT NULL,
	`error_code` text,
	`held_since` integer NOT NULL,
	`not_before` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_holds_by_time` ON `held_destinations` (`held_since`);--> statement-breakpoint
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
ALTER TABLE `duebell_deliveries` ADD `digest_id` text;--> statement-breakpoint
CREATE INDEX `duebell_mailed_items` ON `duebell_deliveries` (`digest_id`) WHERE digest_id IS NOT NULL AND channel = 'email' AND attempt = 'delivered';--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `probes` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `latency_ms` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `duebell_lanes` ADD `refusal` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `wait_reason` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `waiting_since` integer;--> statement-breakpoint
ALTER TABLE `notifications` ADD `failed_at` integer;--> statement-breakpoint
ALTER TABLE `notifications` ADD `error_lane` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `topic` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `event` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `event_user_id` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `on_expiry` text DEFAULT 'dead_letter' NOT NULL;--> statement-breakpoint
ALTER TABLE `notifications` ADD `digest` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `digest_id` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `digest_group` text;--> statement-breakpoint
ALTER TABLE `notifications` ADD `item_bytes` integer;--> statement-breakpoint
CREATE INDEX `duebell_events_by_user` ON `notifications` (`event_user_id`) WHERE event_user_id IS NOT NULL;--> statement-breakpoint
CREATE INDEX `duebell_lines` ON `notifications` (`waiting_on`,`rank`,`occurrence_at`) WHERE waiting_on IS NOT NULL AND paused = 0;--> statement-breakpoint
CREATE INDEX `duebell_dead_to_discard` ON `notifications` (occurrence_at + expires_after_ms) WHERE on_expiry = 'discard' AND recurrence IS NULL AND (next_fire_at IS NULL OR digest_id IS NOT NULL);--> statement-breakpoint
CREATE INDEX `duebell_free_items` ON `notifications` (`digest_group`,`digest`,`next_fire_at`,`created_at`) WHERE digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0;--> statement-breakpoint
CREATE INDEX `duebell_by_digest` ON `notifications` (`digest_id`) WHERE digest_id IS NOT NULL;--> statement-breakpoint
ALTER TABLE `duebell_ticks` ADD `waiting` integer;
