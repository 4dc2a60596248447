// When a tick would next have something to do. The minutes until then need not be played.

import { sql } from "drizzle-orm";
import { mapResult, type Operation, query } from "../runtime/database.ts";
import { MINUTE } from "../schedule/time.ts";

export interface Work {
  /** When a row is next to be planned, or a lane served. A poll would find it. */
  rowAt: number;
  /** The same for what only a tick does: jobs, ending a hold that nothing waits for, and discarding. */
  otherAt: number;
}

export function readNextWork(): Operation<Work> {
  const times = query<Record<"row" | "lane" | "job" | "hold" | "discard", number | null>>(sql`SELECT
    (SELECT min(coalesce(review_at, next_fire_at)) FROM notifications WHERE paused = 0 AND digest_id IS NULL) AS row,
    (SELECT min(next_at) FROM duebell_lanes WHERE within IS NULL) AS lane,
    (SELECT min(iif(phase = 'continuing', 0, due_at)) FROM duebell_jobs) AS job,
    (SELECT min(not_before) FROM held_destinations
      WHERE tenant IS NULL AND lane NOT IN (SELECT lane FROM duebell_lanes WHERE next_at IS NOT NULL)) AS hold,
    (SELECT min(occurrence_at + expires_after_ms + 1) FROM notifications
      WHERE on_expiry = 'discard' AND recurrence IS NULL AND (next_fire_at IS NULL OR digest_id IS NOT NULL)) AS discard`);
  const first = (...some: (number | null | undefined)[]) => Math.min(...some.map((time) => time ?? Infinity));
  return mapResult(times, ([at]) => ({
    rowAt: first(at?.row, at?.lane),
    otherAt: first(at?.job, at?.hold, at?.discard),
  }));
}

export interface Timetable {
  /** How far into each minute a tick starts. */
  offsetMs: number;
  pollIntervalMs: number | undefined;
}

/** The first tick or poll, at `from` or later, that finds any of this work. */
export function timeOfNextRun({ rowAt, otherAt }: Work, from: number, timetable: Timetable): number {
  const { offsetMs, pollIntervalMs = MINUTE } = timetable;
  const roundUp = (time: number, step: number) => Math.ceil((Math.max(time, from) - offsetMs) / step) * step + offsetMs;
  return Math.min(roundUp(rowAt, pollIntervalMs), roundUp(Math.min(rowAt, otherAt), MINUTE));
}
