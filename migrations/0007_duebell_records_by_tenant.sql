-- Written by hand. The triggers and views of the earlier files stay in place.
-- Making an index reads every delivery record, which is too slow to share a file with anything else.
DROP INDEX `duebell_deliveries_by_tenant`;
--> statement-breakpoint
CREATE INDEX `duebell_deliveries_by_tenant` ON `duebell_deliveries` (`tenant`,`attempted_at`) WHERE tenant IS NOT NULL;
