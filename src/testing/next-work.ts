// When a tick would next have something to do. The minutes until then need not be played.

import { sql } from "drizzle-orm";
import { isProbeDue } from "../delivery/lanes/state.ts";
import { mapResult, type Operation, query, together } from "../runtime/database.ts";
import { MINUTE, nextTickAfter } from "../schedule/time.ts";
import { readHoldsToProbe, type StoredLane } from "../store/queue/lanes.ts";

export interface Work {
  /** When the next row is due. A poll would find it. */
  rowAt: number;
  /** The same for what only a tick does: jobs, lines, probes and discarding. */
  otherAt: number;
}

export function readNextWork(now: number): Operation<Work> {
  const times = query<Record<"row" | "job" | "discard", number | null>>(sql`SELECT
    (SELECT min(next_fire_at) FROM notifications WHERE paused = 0 AND digest_id IS NULL) AS row,
    (SELECT min(iif(phase = 'continuing', 0, due_at)) FROM duebell_jobs) AS job,
    (SELECT min(occurrence_at + expires_after_ms + 1) FROM notifications
      WHERE on_expiry = 'discard' AND recurrence IS NULL AND (next_fire_at IS NULL OR digest_id IS NOT NULL)) AS discard`);
  const queued = query(sql`SELECT 1 FROM duebell_status WHERE state = 'queued' LIMIT 1`);
  return mapResult(together(times, queued, readHoldsToProbe()), ([[first], inLine, holds]) => ({
    rowAt: first?.row ?? Infinity,
    otherAt: Math.min(
      first?.job ?? Infinity,
      first?.discard ?? Infinity,
      inLine.length > 0 ? now : Infinity,
      ...holds.map((lane) => nextProbe(lane, now)),
    ),
  }));
}

function nextProbe(lane: StoredLane, now: number): number {
  let minute = nextTickAfter(Math.max(now, lane.not_before - 1));
  while (!isProbeDue(lane.lane, lane, minute)) minute += MINUTE;
  return minute;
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
