import { sql } from "drizzle-orm";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

/** The documented statement. The next run finds the lane open. Gives whether it was held. */
export function releaseHold(lane: string): Operation<boolean> {
  const deleted = query(sql`DELETE FROM held_destinations WHERE lane = ${lane} RETURNING 1`);
  return mapResult(deleted, (rows) => rows.length > 0);
}
