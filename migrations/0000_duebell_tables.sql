CREATE TABLE `duebell_deliveries` (
	`notification_id` text NOT NULL,
	`tag` text,
	`user_id` text,
	`occurrence_at` integer NOT NULL,
	`delivery_key` text,
	`channel` text,
	`destination` text,
	`outcome` text NOT NULL,
	`error_code` text,
	`error` text,
	`provider_id` text,
	`duration_ms` integer,
	`attempted_at` integer NOT NULL,
	`destination_id` text NOT NULL,
	`attempt` text NOT NULL,
	`untimed` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`notification_id`, `occurrence_at`, `destination_id`, `attempt`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_deliveries_by_time` ON `duebell_deliveries` (`attempted_at`);--> statement-breakpoint
CREATE INDEX `duebell_deliveries_by_user` ON `duebell_deliveries` (`user_id`) WHERE user_id IS NOT NULL;--> statement-breakpoint
CREATE TABLE `duebell_open_requests` (
	`key` text PRIMARY KEY NOT NULL,
	`opened_by` text,
	`expires_at` integer NOT NULL,
	`size` integer NOT NULL,
	`members` text NOT NULL,
	`memo` text NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_open_batches` ON `duebell_open_requests` (`expires_at`) WHERE size > 1;--> statement-breakpoint
CREATE TABLE `duebell_job_state` (
	`job` text NOT NULL,
	`key` text NOT NULL,
	`expires_at` integer,
	`value` text NOT NULL,
	PRIMARY KEY(`job`, `key`)
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_job_state_expiry` ON `duebell_job_state` (`expires_at`) WHERE expires_at IS NOT NULL;--> statement-breakpoint
CREATE TABLE `duebell_jobs` (
	`name` text PRIMARY KEY NOT NULL,
	`schedule` text NOT NULL,
	`anchor` text NOT NULL,
	`due_at` integer,
	`period` integer,
	`attempts` integer DEFAULT 0 NOT NULL,
	`phase` text DEFAULT 'settled' NOT NULL,
	`revision` integer DEFAULT 1 NOT NULL,
	`last_started_at` integer,
	`last_completed_at` integer,
	`last_success_at` integer,
	`outcome` text,
	`detail` text
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `duebell_lanes` (
	`lane` text PRIMARY KEY NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`held_since` integer,
	`error_code` text,
	`probed` text DEFAULT '' NOT NULL,
	`not_before` integer DEFAULT 0 NOT NULL,
	`tried_at` integer DEFAULT 0 NOT NULL,
	`succeeded_at` integer DEFAULT 0 NOT NULL,
	`worked_by` text
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_held` ON `duebell_lanes` (`held_since`) WHERE held_since IS NOT NULL;--> statement-breakpoint
CREATE TABLE `notifications` (
	`id` text PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))) NOT NULL,
	`next_fire_at` integer DEFAULT (CAST(round(unixepoch('subsec') * 1000) AS INTEGER) + 1),
	`recurrence` text,
	`timezone` text DEFAULT 'UTC' NOT NULL,
	`start_wall` integer,
	`ends_at` integer,
	`send_window` text,
	`expires_after_ms` integer,
	`priority` text DEFAULT 'normal' NOT NULL,
	`on_partial` text DEFAULT 'advance' NOT NULL,
	`backoff` text,
	`tag` text,
	`user_id` text,
	`paused` integer DEFAULT 0 NOT NULL,
	`occurrence_at` integer,
	`parent_id` text,
	`error_count` integer DEFAULT 0 NOT NULL,
	`last_error` text,
	`last_fired_at` integer,
	`created_at` integer DEFAULT (CAST(round(unixepoch('subsec') * 1000) AS INTEGER)) NOT NULL,
	`updated_at` integer DEFAULT (CAST(round(unixepoch('subsec') * 1000) AS INTEGER)) NOT NULL,
	`rank` integer GENERATED ALWAYS AS (iif(priority = 'high', 0, iif(priority = 'low', 2, 1))) VIRTUAL,
	`revision` integer DEFAULT 0 NOT NULL,
	`claim_token` text,
	`claimed_by` text,
	`takeovers` integer DEFAULT 0 NOT NULL,
	`strikes` integer DEFAULT 0 NOT NULL,
	`waiting_on` text,
	`waiting_for` text,
	`anchor` text,
	`starts_at` integer,
	`resumed_at` integer,
	`replayed` integer DEFAULT 0 NOT NULL,
	`dead_at` integer,
	`dead_reason` text,
	`error_code` text,
	`reached` text,
	`reached_slots` text,
	`standings` text,
	`title` text NOT NULL,
	`channels` text NOT NULL,
	`body` text,
	`data` text,
	`prepared` text
) WITHOUT ROWID;
--> statement-breakpoint
CREATE INDEX `duebell_due` ON `notifications` (`rank`,`next_fire_at`) WHERE next_fire_at IS NOT NULL AND paused = 0;--> statement-breakpoint
CREATE INDEX `duebell_waiting` ON `notifications` (`waiting_on`,`waiting_for`,`occurrence_at`) WHERE waiting_on IS NOT NULL AND paused = 0;--> statement-breakpoint
CREATE INDEX `duebell_dead` ON `notifications` (`dead_at`) WHERE next_fire_at IS NULL;--> statement-breakpoint
CREATE INDEX `duebell_by_parent` ON `notifications` (`parent_id`,`occurrence_at`) WHERE parent_id IS NOT NULL;--> statement-breakpoint
CREATE INDEX `duebell_by_tag` ON `notifications` (`tag`) WHERE tag IS NOT NULL;--> statement-breakpoint
CREATE INDEX `duebell_by_user` ON `notifications` (`user_id`) WHERE user_id IS NOT NULL;--> statement-breakpoint
CREATE TABLE `duebell_activity` (
	`minute` integer PRIMARY KEY NOT NULL,
	`claimed` integer NOT NULL,
	`delivered` integer NOT NULL,
	`failed` integer NOT NULL,
	`deferred` integer NOT NULL,
	`dead_lettered` integer NOT NULL,
	`lateness_sum_ms` integer NOT NULL,
	`lateness_max_ms` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `duebell_leases` (
	`name` text PRIMARY KEY NOT NULL,
	`run_id` text NOT NULL,
	`acquired_at` integer NOT NULL,
	`expires_at` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `duebell_ticks` (
	`minute` integer PRIMARY KEY NOT NULL,
	`run_id` text NOT NULL,
	`cron` text NOT NULL,
	`started_at` integer NOT NULL,
	`finished_at` integer,
	`outcome` text,
	`error` text,
	`truncated` integer
) WITHOUT ROWID;
--> statement-breakpoint
CREATE TABLE `duebell_totals` (
	`id` integer PRIMARY KEY NOT NULL,
	`claimed` integer NOT NULL,
	`delivered` integer NOT NULL,
	`failed` integer NOT NULL,
	`deferred` integer NOT NULL,
	`dead_lettered` integer NOT NULL,
	`lateness_sum_ms` integer NOT NULL
) WITHOUT ROWID;
--> statement-breakpoint
CREATE VIEW `delivery_log` AS SELECT notification_id, tag, user_id, occurrence_at, delivery_key, channel, destination, outcome,
  error_code, error, provider_id, duration_ms, attempted_at
FROM duebell_deliveries;--> statement-breakpoint
CREATE VIEW `held_destinations` AS SELECT lane, error_code, held_since, not_before
FROM duebell_lanes WHERE held_since IS NOT NULL;--> statement-breakpoint
CREATE VIEW `dead_letters` AS SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id,
  (SELECT json_group_array(channels -> owed.fullkey) FROM json_each(channels) AS owed
   WHERE owed.key NOT IN (SELECT value FROM json_each(reached_slots))) AS channels,
  dead_reason AS reason, error_code, last_error, occurrence_at, dead_at
FROM notifications WHERE next_fire_at IS NULL;