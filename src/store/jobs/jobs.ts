// The statements of jobs. A job has one row here, with its schedule and how its latest period went. A write names the
// revision that it read, so two ticks cannot both act on the same row. job-state.ts has what jobs remember, and
// prune.ts the deletions of the built-in job.

import { type SQL, sql } from "drizzle-orm";
import type { jobs } from "../../../drizzle/jobs.ts";
import { mapResult, type Operation, query, write } from "../../runtime/database.ts";
import type { Holder } from "../../runtime/lease-statements.ts";
import { columnList, itemFields } from "../json-rows.ts";

export type JobRow = typeof jobs.$inferSelect;

export interface StoredJob {
  row: JobRow;
  /** The run that has the job's lease. */
  holder?: Holder;
}

const LEASE_PREFIX = "job:";
const COLUMNS = [
  "schedule",
  "anchor",
  "due_at",
  "period",
  "attempts",
  "phase",
  "last_started_at",
  "last_completed_at",
  "last_success_at",
  "outcome",
  "detail",
];

export function jobLeaseName(job: string): string {
  return LEASE_PREFIX + job;
}

/** By name. A job that no tick has seen yet is absent. */
export function readJobs(names: string[], now: number): Operation<Map<string, StoredJob>> {
  const rows = query<JobRow & { holder: string | null }>(
    sql`SELECT duebell_jobs.*, (
          SELECT json_object('run_id', run_id, 'acquired_at', acquired_at, 'expires_at', expires_at) FROM duebell_leases
          WHERE duebell_leases.name = ${LEASE_PREFIX} || duebell_jobs.name AND expires_at > ${now}) AS holder
        FROM json_each(${JSON.stringify(names)}) AS item CROSS JOIN duebell_jobs ON name = item.value`,
  );
  return mapResult(
    rows,
    (found) =>
      new Map(found.map(({ holder, ...row }) => [row.name, { row, holder: holder ? JSON.parse(holder) : undefined }])),
  );
}

/** A condition: nobody has written the job's row since this was read. A row that is yet to be stored has revision 0. */
export function isUnchanged({ name, revision }: JobRow): SQL {
  return sql`coalesce((SELECT revision FROM duebell_jobs WHERE name = ${name}), 0) = ${revision}`;
}

export function saveJob(row: JobRow, fence: SQL): Operation {
  const excluded = columnList(COLUMNS.map((column) => `excluded.${column}`));
  return write(
    sql`INSERT INTO duebell_jobs (name, ${columnList(COLUMNS)})
        SELECT ${itemFields(["name", ...COLUMNS])} FROM (SELECT ${JSON.stringify(row)} AS value) AS item WHERE ${fence}
        ON CONFLICT DO UPDATE SET (${columnList(COLUMNS)}) = (${excluded}), revision = revision + 1`,
  );
}
