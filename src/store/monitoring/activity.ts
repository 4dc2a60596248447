import { sql } from "drizzle-orm";
import type { activity, totals } from "../../../drizzle/runs.ts";
import { type Operation, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { columnList } from "../json-rows.ts";

export type Counts = Omit<typeof activity.$inferSelect, "minute"> &
  Pick<typeof totals.$inferSelect, "failures_in_a_row" | "last_error_code">;

const SUMS = ["claimed", "delivered", "failed", "deferred", "dead_lettered", "lateness_sum_ms"] as const;
const ADD_SUMS = columnList(SUMS.map((column) => `${column} = ${column} + excluded.${column}`));

/**
 * Adding twice would count twice. Commit this with the release of the lease, so that a retry finds no lease and adds
 * nothing.
 */
export function addActivity(minute: number, counts: Counts, lease: LeaseId, now: number): Operation {
  if (SUMS.every((column) => counts[column] === 0)) return write();
  const sums = sql.join(
    SUMS.map((column) => sql`${counts[column]}`),
    sql`, `,
  );
  return write(
    sql`INSERT INTO duebell_activity (minute, lateness_max_ms, ${columnList(SUMS)})
        SELECT ${minute}, ${counts.lateness_max_ms}, ${sums} WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET ${ADD_SUMS}, lateness_max_ms = max(lateness_max_ms, excluded.lateness_max_ms)`,
    sql`INSERT INTO duebell_totals (id, ${columnList(SUMS)}, failures_in_a_row, last_error_code, last_failed_at)
        SELECT 1, ${sums}, ${counts.failures_in_a_row}, ${counts.last_error_code}, ${counts.last_error_code ? now : null}
        WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET ${ADD_SUMS},
          failures_in_a_row = excluded.failures_in_a_row + iif(excluded.delivered > 0, 0, failures_in_a_row),
          last_error_code = coalesce(excluded.last_error_code, last_error_code),
          last_failed_at = coalesce(excluded.last_failed_at, last_failed_at)`,
  );
}
