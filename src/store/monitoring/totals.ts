import { sql } from "drizzle-orm";
import type { totals } from "../../../drizzle/runs.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

export type Totals = Omit<typeof totals.$inferSelect, "id">;

const NONE: Totals = {
  claimed: 0,
  delivered: 0,
  failed: 0,
  deferred: 0,
  dead_lettered: 0,
  lateness_sum_ms: 0,
  failures_in_a_row: 0,
  last_error_code: null,
  last_failed_at: null,
};

export function readTotals(): Operation<Totals> {
  return mapResult(query<Totals>(sql`SELECT * FROM duebell_totals`), ([row]) => row ?? NONE);
}
