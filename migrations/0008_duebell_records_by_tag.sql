-- Written by hand. The triggers and views of the earlier files stay in place.
-- Making an index reads every delivery record, which is too slow to share a file with anything else.
CREATE INDEX `duebell_deliveries_by_tag` ON `duebell_deliveries` (`tag`,`attempted_at`) WHERE tag IS NOT NULL AND tag IS NOT 'duebell.outcomes';
