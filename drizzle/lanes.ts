import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** How a lane's latest request went: it got an answer of any kind, there has been none yet, or it timed out. */
export const REPLIES = ["answered", "none", "timed_out"] as const;

/** The planner adds a lane with its first send. The sender keeps what it learns of it here, but for its hold. */
export const lanes = sqliteTable(
  "duebell_lanes",
  {
    lane: text().primaryKey(),
    channel: text(),
    /** The provider's lane, if this one is a part of it. */
    within: text(),
    /** On a tenant's webhook lane, the lane that counts the failures of all its host's tenants. */
    host: text(),
    /** When it may next be served, and so its place among the lanes. Null while its line is empty. */
    next_at: integer(),
    /** 0 while an urgent send is at the front of its line, and otherwise 1. */
    rank: integer().notNull().default(1),
    reply: text({ enum: REPLIES }).notNull().default("none"),

    /** Requests in a row that failed through the lane itself. */
    failures: integer().notNull().default(0),
    /** What the lane last refused a send with, unless it has delivered since. */
    error_code: text(),
    /** What a hold's refusal said, such as which secret is not set. */
    refusal: text(),
    /** When its pace, a pause or its next probe allows a request. */
    not_before: integer().notNull().default(0),
    tried_at: integer().notNull().default(0),
    succeeded_at: integer().notNull().default(0),
    /** On a lane that can be one tenant's alone: that tenant, or empty once rows of any other have come. */
    tenant: text(),
    /** The start of the hold that the app has been told of, until it is told of its end; and when it was last told. */
    told_since: integer(),
    told_at: integer().notNull().default(0),
    /** A paced lane is worked by one run at a time, for as long as that run has a lease. */
    worked_by: text(),
  },
  (row) => [
    index("duebell_lanes_to_serve")
      .on(row.channel, row.reply, row.rank, row.next_at)
      .where(sql`next_at IS NOT NULL AND within IS NULL`),
    index("duebell_lanes_within")
      .on(row.within, row.rank, row.next_at)
      .where(sql`next_at IS NOT NULL AND within IS NOT NULL`),
  ],
);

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
