import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** What runs have learned about a lane. A lane with no row is open and unproven. */
export const lanes = sqliteTable(
  "duebell_lanes",
  {
    lane: text().primaryKey(),
    /** Sends in a row that failed through the lane itself. */
    failures: integer().notNull().default(0),
    held_since: integer(),
    /** What the lane last refused a send with, unless it has delivered since. */
    error_code: text(),
    /** Probes go to each destination in turn, and this is where they have got to: see `probeMark`. */
    probed: text().notNull().default(""),
    not_before: integer().notNull().default(0),
    tried_at: integer().notNull().default(0),
    succeeded_at: integer().notNull().default(0),
    /** A paced lane is worked by one run at a time, for as long as that run has a lease. */
    worked_by: text(),
    /** How many probes have failed since the lane last worked. */
    probes: integer().notNull().default(0),
    /** How long its requests took, in the last run that saved it. */
    latency_ms: integer().notNull().default(0),
    /** What a hold's refusal said, such as which secret is not set. */
    refusal: text(),
  },
  (row) => [index("duebell_held").on(row.held_since).where(sql`held_since IS NOT NULL`)],
);

/**
 * The lanes that are held. Triggers keep it equal to them, and deleting a row releases its hold. It would be a view,
 * but that needs an INSTEAD OF trigger, with which an export of the database cannot be imported.
 */
export const heldDestinations = sqliteTable(
  "held_destinations",
  {
    lane: text().primaryKey(),
    error_code: text(),
    held_since: integer().notNull(),
    not_before: integer().notNull(),
  },
  (row) => [index("duebell_holds_by_time").on(row.held_since)],
);
