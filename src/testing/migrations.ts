// The build puts the files' text in place of these imports, since a Worker cannot read files.

import tables from "../../migrations/0000_duebell_tables.sql?raw";
import triggers from "../../migrations/0001_duebell_triggers.sql?raw";
import columns from "../../migrations/0002_duebell_columns.sql?raw";
import rules from "../../migrations/0003_duebell_rules.sql?raw";
import format3 from "../../migrations/0004_duebell_format_3.sql?raw";
import format4 from "../../migrations/0005_duebell_format_4.sql?raw";
import unusedColumns from "../../migrations/0006_duebell_unused_columns.sql?raw";
import byTenant from "../../migrations/0007_duebell_records_by_tenant.sql?raw";
import byTag from "../../migrations/0008_duebell_records_by_tag.sql?raw";

export const MIGRATIONS: string[] = [
  tables,
  triggers,
  columns,
  rules,
  format3,
  format4,
  unusedColumns,
  byTenant,
  byTag,
];
