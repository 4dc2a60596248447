// The statements behind health, alerts and metrics. These are asked often, so each reads a bounded number of rows
// however large the tables are. This file reads the rows that health is judged by.

import { sql } from "drizzle-orm";
import type { jobs } from "../../../drizzle/jobs.ts";
import type { ticks } from "../../../drizzle/runs.ts";
import { mapResult, type Operation, query, queryCount, together } from "../../runtime/database.ts";
import { oldestDueOfEachRank } from "../due.ts";
import { listOf } from "../json-rows.ts";
import { readTotals, type Totals } from "./totals.ts";

/** Enough to see past the minutes that the longest possible tick overlaps. */
const RECENT_MINUTES = 18;
export const MAX_HOLDS = 25;
/** A hold on a lane that is one tenant's alone is no incident. */
const SHARED_HOLDS = sql`held_destinations INDEXED BY duebell_shared_holds WHERE tenant IS NULL`;

export type TickRecord = Omit<typeof ticks.$inferSelect, "truncated" | "waiting"> & { truncated: number | null };

export type JobRecord = Pick<
  typeof jobs.$inferSelect,
  "name" | "due_at" | "last_started_at" | "last_completed_at" | "last_success_at" | "outcome" | "detail"
>;

export interface Hold {
  lane: string;
  error_code: string | null;
  held_since: number;
}

export interface Vitals {
  /** The latest scheduled ticks, newest first. */
  ticks: TickRecord[];
  /** The run that has the tick's lease. */
  runningTick: string | null;
  /** The longest-waiting due row of each priority. */
  oldestDue: { next_fire_at: number; updated_at: number }[];
  /** The latest recent minute in which some row was dealt with, and not merely deferred. */
  progressAt: number | null;
  totals: Totals;
  /** Newest first, up to `MAX_HOLDS`. */
  holds: Hold[];
  /** The jobs that were asked for, and the built-in ones. */
  jobs: JobRecord[];
  /** Those asked for that have no record. */
  unrecordedJobs: string[];
}

export function readVitals(jobNames: string[], now: number): Operation<Vitals> {
  const all = together(
    query<TickRecord>(sql`SELECT * FROM duebell_ticks ORDER BY minute DESC LIMIT ${RECENT_MINUTES}`),
    query<{ run_id: string }>(sql`SELECT run_id FROM duebell_leases WHERE name = 'tick' AND expires_at > ${now}`),
    query<Vitals["oldestDue"][number]>(oldestDueOfEachRank(now)),
    query<{ minute: number }>(sql`SELECT minute FROM (
        SELECT * FROM duebell_activity ORDER BY minute DESC LIMIT ${RECENT_MINUTES})
      WHERE delivered + failed + dead_lettered > 0 OR claimed > deferred LIMIT 1`),
    readTotals(),
    query<Hold>(
      sql`SELECT lane, error_code, held_since FROM ${SHARED_HOLDS} ORDER BY held_since DESC LIMIT ${MAX_HOLDS}`,
    ),
    query<JobRecord>(sql`SELECT name, due_at, last_started_at, last_completed_at, last_success_at, outcome, detail
      FROM duebell_jobs WHERE name IN ${listOf(jobNames)} OR name GLOB 'duebell.*' ORDER BY name`),
  );
  return mapResult(all, ([ticks, [lease], oldestDue, [progress], totals, holds, jobs]) => ({
    ticks,
    runningTick: lease?.run_id ?? null,
    oldestDue,
    progressAt: progress?.minute ?? null,
    totals,
    holds,
    jobs,
    unrecordedJobs: jobNames.filter((name) => !jobs.some((job) => job.name === name)),
  }));
}

export function countHolds(most: number): Operation<number> {
  return queryCount(sql`SELECT count(*) AS count FROM (SELECT 1 FROM ${SHARED_HOLDS} LIMIT ${most})`);
}
