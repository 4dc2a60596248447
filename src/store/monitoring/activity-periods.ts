import { sql } from "drizzle-orm";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

export interface Period {
  start: number;
  delivered: number;
  failed: number;
  lateness_sum_ms: number;
  lateness_max_ms: number;
}

const QUIET = { delivered: 0, failed: 0, lateness_sum_ms: 0, lateness_max_ms: 0 };

/** The last `count` periods of `length` milliseconds, quiet ones included. It reads minutes, never sends. */
export function activityByPeriod(now: number, length: number, count: number): Operation<Period[]> {
  const from = (Math.floor(now / length) - count + 1) * length;
  const active = query<Period>(sql`SELECT minute - minute % ${length} AS start, sum(delivered) AS delivered,
      sum(failed) AS failed, sum(lateness_sum_ms) AS lateness_sum_ms, max(lateness_max_ms) AS lateness_max_ms
    FROM duebell_activity WHERE minute BETWEEN ${from} AND ${now} GROUP BY start`);
  return mapResult(active, (periods) =>
    Array.from({ length: count }, (_, index) => from + index * length).map(
      (start) => periods.find((period) => period.start === start) ?? { start, ...QUIET },
    ),
  );
}
