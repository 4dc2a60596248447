import { sql } from "drizzle-orm";
import { type Operation, write } from "../../runtime/database.ts";

/** The documented statement: a trigger clears the hold, and the next tick wakes the lane's rows. */
export function releaseHold(lane: string): Operation {
  return write(sql`DELETE FROM held_destinations WHERE lane = ${lane}`);
}
