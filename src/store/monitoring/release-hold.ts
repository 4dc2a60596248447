import { sql } from "drizzle-orm";
import { type Operation, write } from "../../runtime/database.ts";

/** The documented statement. The next run finds the lane open. */
export function releaseHold(lane: string): Operation {
  return write(sql`DELETE FROM held_destinations WHERE lane = ${lane}`);
}
