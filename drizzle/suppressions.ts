import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { NOW } from "./notifications.ts";

export const SUPPRESSION_REASONS = ["manual", "bounced", "complained", "unsubscribed"] as const;

/** Recipients who are not sent to. In the migration, `address` is COLLATE NOCASE. */
export const suppressions = sqliteTable(
  "duebell_suppressions",
  {
    channel: text().notNull().default("email"),
    address: text().notNull(),
    /** Empty: everything. */
    topic: text().notNull().default(""),
    reason: text({ enum: SUPPRESSION_REASONS }).notNull().default("manual"),
    created_at: integer().notNull().default(NOW),
    expires_at: integer(),
  },
  (row) => [
    primaryKey({ columns: [row.address, row.channel, row.topic] }),
    index("duebell_suppressions_by_time").on(row.created_at),
  ],
);
