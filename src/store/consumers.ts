import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query } from "../runtime/database.ts";

/** A consumer's lease has this name, followed by its run's id. */
export const CONSUMER_LEASE = "consumer:";

const RUNNING = sql`(SELECT count(*) FROM duebell_leases WHERE name GLOB ${`${CONSUMER_LEASE}*`})`;

export function countConsumers(): Operation<number> {
  return mapResult(query<{ running: number }>(sql`SELECT ${RUNNING} AS running`), ([row]) => row?.running ?? 0);
}

/** A condition. */
export function fewerConsumersThan(most: number): SQL {
  return sql`${RUNNING} < ${most}`;
}
