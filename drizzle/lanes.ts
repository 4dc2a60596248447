import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The lane of the rows that need something other than a send, such as to expire or to wait for their window. */
export const RULES_LANE = "duebell.rules";

/** What runs have learned about a lane, but for its hold. A lane with no row is open and unproven. */
export const lanes = sqliteTable("duebell_lanes", {
  lane: text().primaryKey(),
  /** Requests in a row that failed through the lane itself. */
  failures: integer().notNull().default(0),
  /** What the lane last refused a send with, unless it has delivered since. */
  error_code: text(),
  /** What a hold's refusal said, such as which secret is not set. */
  refusal: text(),
  /** The destination of its latest failure, as in `Place`. A probe prefers any other. */
  failed_for: text().notNull().default(""),
  /** How many probes have failed since the lane last worked. */
  probes: integer().notNull().default(0),
  /** The earliest expiry among the rows that have joined its hold since the last probe. */
  probe_by: integer(),
  /** When its pace, or a pause that the provider asked for, allows the next request. */
  not_before: integer().notNull().default(0),
  tried_at: integer().notNull().default(0),
  succeeded_at: integer().notNull().default(0),
  /** JSON: for each priority, the tenant whose turn it last was. The next run goes on from there. */
  last_tenants: text(),
  /** On a lane that can be one tenant's alone: that tenant, or empty once rows of any other have come. */
  tenant: text(),
  /** The start of the hold that the app has been told of, until it is told of its end; and when it was last told. */
  told_since: integer(),
  told_at: integer().notNull().default(0),
  /** A paced lane is worked by one run at a time, for as long as that run has a lease. */
  worked_by: text(),
});

export const defineHeldDestinations = (prefix: string) =>
  sqliteTable(
    `${prefix}held_destinations`,
    {
      lane: text().primaryKey(),
      error_code: text(),
      held_since: integer().notNull(),
      not_before: integer().notNull(),
      /** Set if the lane is one tenant's alone. */
      tenant: text(),
    },
    (row) => [
      index("duebell_holds_by_time").on(row.held_since),
      index("duebell_shared_holds").on(row.held_since).where(sql`tenant IS NULL`),
    ],
  );

/** The lanes that are held. Deleting a row releases its hold. */
export const heldDestinations = defineHeldDestinations("");
