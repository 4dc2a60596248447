import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The places that occurrences have taken under the option `limits`. src/store/places.ts says when one counts. */
export const places = sqliteTable(
  "duebell_places",
  {
    notification_id: text().notNull(),
    occurrence_at: integer().notNull(),
    /** A user's id, with its tenant, or else an address. */
    person: text().notNull(),
    tenant: text(),
    topic: text().notNull(),
    /** The planner's write that took it. */
    token: text().notNull(),
    /** The longest period of any limit on its topic. */
    within_ms: integer().notNull(),
    /** When a destination first accepted the occurrence. */
    accepted_at: integer(),
    /** `within_ms` after that, or until then, after it was taken. */
    expires_at: integer().notNull(),
  },
  (row) => [
    primaryKey({ columns: [row.notification_id, row.occurrence_at] }),
    index("duebell_places_by_person").on(row.person, row.tenant),
    index("duebell_places_by_expiry").on(row.expires_at),
  ],
);
