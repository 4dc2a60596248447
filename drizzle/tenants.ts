import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The tenants that have a standing pause. One whose name is a number has a row for each spelling of it. */
export const pausedTenants = sqliteTable("duebell_paused_tenants", {
  /** As a notification may have it. */
  spelling: text().primaryKey(),
  tenant: text().notNull(),
  paused_at: integer().notNull(),
  /** 1 once the pause has ended, until every row that waited for that has been told. */
  resuming: integer().notNull().default(0),
});
