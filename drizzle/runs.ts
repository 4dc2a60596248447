import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The version of the stored format that this code reads and writes. */
export const FORMAT = 4;

export const leases = sqliteTable("duebell_leases", {
  name: text().primaryKey(),
  run_id: text().notNull(),
  acquired_at: integer().notNull(),
  expires_at: integer().notNull(),
  /** That of the code which takes the lease. A trigger refuses any but the database's own. */
  format: integer(),
});

/** One row a scheduled minute. Inserting it is the tick claim. */
export const ticks = sqliteTable("duebell_ticks", {
  minute: integer().primaryKey(),
  run_id: text().notNull(),
  cron: text().notNull(),
  started_at: integer().notNull(),
  /** Null while the tick runs, and for good if it died or found the lease taken. */
  finished_at: integer(),
  outcome: text({ enum: ["completed", "failed"] }),
  error: text(),
  truncated: integer({ mode: "boolean" }),
  /** How many rows were in line at its end. */
  waiting: integer(),
  /** Since when the longest-waiting of them had been late: of all, and of those on lanes that are not held. */
  waiting_since: integer(),
  queued_since: integer(),
});

/** What all runs did in each minute. */
export const activity = sqliteTable("duebell_activity", {
  minute: integer().primaryKey(),
  claimed: integer().notNull(),
  delivered: integer().notNull(),
  failed: integer().notNull(),
  deferred: integer().notNull(),
  dead_lettered: integer().notNull(),
  /** How long after their occurrences the minute's deliveries were made. */
  lateness_sum_ms: integer().notNull(),
  lateness_max_ms: integer().notNull(),
});

/** A single row: the sums of `duebell_activity` over all time, which pruning does not lower. */
export const totals = sqliteTable("duebell_totals", {
  id: integer().primaryKey(),
  claimed: integer().notNull(),
  delivered: integer().notNull(),
  failed: integer().notNull(),
  deferred: integer().notNull(),
  dead_lettered: integer().notNull(),
  lateness_sum_ms: integer().notNull(),
  /** The sends that have failed since the last one was delivered, and the latest of them. */
  failures_in_a_row: integer().notNull().default(0),
  last_error_code: text(),
  last_failed_at: integer(),
});

/** Small things that the queue remembers, as JSON: what alerts have said, the console's sessions, and the like. */
export const state = sqliteTable("duebell_state", {
  key: text().primaryKey(),
  value: text().notNull(),
  expires_at: integer(),
});
