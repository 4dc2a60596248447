-- Written by hand. The triggers and views of the earlier files stay in place.
-- Dropping a column rewrites its table, which is too slow to share a file with the conversion of rows.
ALTER TABLE `notifications` DROP COLUMN `lines`;
--> statement-breakpoint
ALTER TABLE `notifications` DROP COLUMN `causes`;
--> statement-breakpoint
ALTER TABLE `notifications` DROP COLUMN `failed_at`;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` DROP COLUMN `failed_for`;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` DROP COLUMN `probes`;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` DROP COLUMN `probe_by`;
--> statement-breakpoint
ALTER TABLE `duebell_lanes` DROP COLUMN `last_tenants`;
--> statement-breakpoint
-- This is made last, so that its presence shows that this file has been applied.
CREATE INDEX `duebell_sends_without_row` ON `duebell_sends` (`claimed_by`) WHERE row_id IS NULL;
