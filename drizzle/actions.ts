import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The table `duebell_actions`: who has changed what, through the console, HTTP or the command line. */
export const actions = sqliteTable(
  "duebell_actions",
  {
    id: text().primaryKey(),
    at: integer().notNull(),
    actor: text().notNull(),
    operation: text().notNull(),
    /** The ids, labels and filters that the operation was given. */
    selected: text({ mode: "json" }).notNull(),
    /** How many rows. Null while it runs, and for good if it failed in such a way that nobody can tell. */
    changed: integer(),

    /** Private: the narrowest key in `selected`, by which a notification's actions are found. Empty for a list of ids. */
    about: text().generatedAlwaysAs(
      sql`coalesce(iif(selected -> 'ids' IS NULL, NULL, ''), selected ->> 'id', selected ->> 'notification_id', selected ->> 'user_id', selected ->> 'tag', selected ->> 'tenant', selected ->> 'address', selected ->> 'lane', '')`,
    ),
  },
  (row) => [index("duebell_actions_by_time").on(row.at), index("duebell_actions_by_key").on(row.about, row.at)],
);
