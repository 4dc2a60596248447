import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The table `duebell_sent`: what each delivered occurrence said, for `KEEP_SENT_DAYS`. */
export const sent = sqliteTable(
  "duebell_sent",
  {
    id: text().notNull(),
    occurrence_at: integer().notNull(),
    title: text().notNull(),
    body: text(),
    data: text({ mode: "json" }),
    channels: text({ mode: "json" }).notNull(),
    tag: text(),
    user_id: text(),
    tenant: text(),
    topic: text(),
    sent_at: integer().notNull(),

    // Private to the queue.
    backoff: text(),
    /** JSON: the `html` and `blocks` that `prepare` answered, and a digest's `items`. */
    prepared: text().notNull(),
    /** JSON: the places in `channels` of the destinations that have accepted it. */
    reached: text().notNull().default("[]"),
    /** As in `notifications`. */
    resent_from: integer(),
  },
  (row) => [
    primaryKey({ columns: [row.id, row.occurrence_at] }),
    index("duebell_sent_by_time").on(row.sent_at),
    index("duebell_sent_by_user").on(row.user_id).where(sql`user_id IS NOT NULL`),
  ],
);
