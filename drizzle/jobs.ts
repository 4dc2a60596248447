import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const jobs = sqliteTable("duebell_jobs", {
  name: text().primaryKey(),
  /** The schedule that `anchor` was made for. A job whose schedule differs from it starts afresh. */
  schedule: text().notNull(),
  /** JSON. `null` for a rule that had ended when it was first seen. */
  anchor: text().notNull(),
  /** When the job is next owed a run: its next period, or a retry. Null once its schedule has ended. */
  due_at: integer(),
  /**
   * The latest period that was started, how often it was tried, and where it stands. `running` with no lease is a
   * crash.
   */
  period: integer(),
  attempts: integer().notNull().default(0),
  phase: text({ enum: ["settled", "running", "continuing", "retrying"] })
    .notNull()
    .default("settled"),
  /** Bumped by every write, so that a tick never acts on a row that has changed since it was read. */
  revision: integer().notNull().default(1),
  last_started_at: integer(),
  last_completed_at: integer(),
  last_success_at: integer(),
  outcome: text({ enum: ["ok", "degraded", "failed"] }),
  detail: text(),
});

/** What a job remembers between runs, as JSON. */
export const jobState = sqliteTable(
  "duebell_job_state",
  {
    job: text().notNull(),
    key: text().notNull(),
    expires_at: integer(),
    value: text().notNull(),
  },
  (row) => [
    primaryKey({ columns: [row.job, row.key] }),
    index("duebell_job_state_expiry").on(row.expires_at).where(sql`expires_at IS NOT NULL`),
  ],
);
