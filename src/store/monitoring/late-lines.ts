import { sql } from "drizzle-orm";
import { RANKS } from "../../notification/line.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { LINE_NAMES, lanesBehind } from "../queue/lines.ts";

export interface LateRow {
  /** When it could first have been sent. */
  late_since: number;
  updated_at: number;
  /** 1 if a hold keeps it waiting. */
  held: number;
}

/** The oldest row of each priority in each line. What it reads grows with the number of lines, not with their length. */
export function frontsOfLines(): Operation<LateRow[]> {
  // Time spent as a dead letter, outside a window or in backoff is not lateness.
  const lateSince = sql`iif(replayed OR send_window IS NOT NULL OR error_count > 0,
    coalesce(waiting_since, updated_at), occurrence_at)`;
  return query<LateRow>(sql`SELECT ${lateSince} AS late_since, updated_at, EXISTS (
      SELECT 1 FROM duebell_lanes WHERE lane IN ${lanesBehind(sql`name`)} AND held_since IS NOT NULL) AS held
    FROM ${LINE_NAMES} CROSS JOIN json_each(${JSON.stringify(RANKS)}) AS ranks CROSS JOIN notifications
    WHERE notifications.id = (SELECT id FROM notifications INDEXED BY duebell_lines
      WHERE waiting_on = name AND rank = ranks.value AND paused = 0 ORDER BY occurrence_at LIMIT 1)`);
}
