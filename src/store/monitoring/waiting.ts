// The rows that are in line, which are those whose state is `queued` or `held`, or that a run has just taken from
// there.

import { type SQL, sql } from "drizzle-orm";
import { RANKS } from "../../notification/line.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { Status } from "../notifications/status.ts";
import { UNCLAIMED } from "../queue/claims.ts";
import { LINE_NAMES, lanesBehind } from "../queue/lines.ts";
import type { TickId } from "../queue/ticks.ts";

/** Counts stop here, so that a look costs the same whatever the tables hold. */
export const COUNT_LIMIT = 1000;
const MOST_LINES = 200;
const RECOUNT_EVERY_MS = 10 * MINUTE;

const IN_LINE = sql`waiting_on IS NOT NULL AND paused = 0`;

function countOf(rows: SQL): SQL {
  return sql`(SELECT count(*) FROM (SELECT 1 FROM notifications INDEXED BY duebell_lines WHERE ${rows} LIMIT ${COUNT_LIMIT}))`;
}

/** A condition: the row is in a line that `lane` can hold up. */
function behind(lane: SQL): SQL {
  return sql`waiting_on IN (SELECT name FROM ${LINE_NAMES} WHERE ${lane} IN ${lanesBehind(sql`name`)}) AND paused = 0`;
}

export function countWaiting(): Operation<number> {
  return mapResult(query<{ rows: number }>(sql`SELECT ${countOf(IN_LINE)} AS rows`), ([row]) => row?.rows ?? 0);
}

export interface LateRow {
  /** When it could first have been sent. */
  late_since: number;
  /** 1 if a hold keeps it waiting. */
  held: number;
}

/**
 * The oldest row of each priority in each line. What it reads grows with the number of lines, not with their length.
 */
export function frontsOfLines(): Operation<LateRow[]> {
  // Time spent as a dead letter, outside a window or in backoff is not lateness.
  const lateSince = sql`iif(replayed OR send_window IS NOT NULL OR error_count > 0,
    coalesce(waiting_since, updated_at), occurrence_at)`;
  return query<LateRow>(sql`SELECT ${lateSince} AS late_since, EXISTS (
      SELECT 1 FROM duebell_lanes WHERE lane IN ${lanesBehind(sql`name`)} AND held_since IS NOT NULL) AS held
    FROM ${LINE_NAMES} CROSS JOIN json_each(${JSON.stringify(RANKS)}) AS ranks CROSS JOIN notifications
    WHERE notifications.id = (SELECT id FROM notifications INDEXED BY duebell_lines
      WHERE waiting_on = name AND rank = ranks.value AND paused = 0 ORDER BY occurrence_at LIMIT 1)`);
}

export interface WaitingSummary {
  rows: number;
  oldestSince: number | undefined;
}

/**
 * How many rows are in line, for a tick to store. Counting every minute behind a hold would use a quarter of the Free
 * plan's reads, so a tick that has moved no row repeats the count of the one before, for up to ten minutes.
 */
export function waitingCount({ minute }: TickId, changed: boolean): SQL {
  const mayRepeat = !changed && minute % RECOUNT_EVERY_MS !== 0;
  const before = mayRepeat
    ? sql`(SELECT nullif(waiting, 0) FROM duebell_ticks WHERE minute = ${minute - MINUTE})`
    : sql`NULL`;
  return sql`iif(EXISTS (SELECT 1 FROM notifications INDEXED BY duebell_lines WHERE ${IN_LINE}),
    coalesce(${before}, ${countOf(IN_LINE)}), 0)`;
}

/** For a tick's log line. One that was started by hand has stored no count. */
export function summarizeWaiting({ minute, runId }: TickId): Operation<WaitingSummary> {
  const counted = query<{ rows: number }>(sql`SELECT coalesce(
    (SELECT waiting FROM duebell_ticks WHERE minute = ${minute} AND run_id = ${runId}), ${countOf(IN_LINE)}) AS rows`);
  return mapResult(together(counted, frontsOfLines()), ([[count], fronts]) => ({
    rows: count?.rows ?? 0,
    oldestSince: fronts.length > 0 ? Math.min(...fronts.map(({ late_since }) => late_since)) : undefined,
  }));
}

export interface LineSummary extends Pick<Status, "state" | "lane" | "error_code"> {
  /** Up to `COUNT_LIMIT`. */
  count: number;
  /** Of the row that is next. */
  due_at: number;
}

/** The first `MOST_LINES` lines by name, each as the status of its first row that no run has. */
export function listLines(): Operation<LineSummary[]> {
  return query<LineSummary>(sql`SELECT state, lane, error_code, due_at, ${countOf(sql`waiting_on = name AND paused = 0`)} AS count
    FROM (SELECT name FROM ${LINE_NAMES} LIMIT ${MOST_LINES}) CROSS JOIN duebell_status
    WHERE duebell_status.id = (SELECT id FROM notifications INDEXED BY duebell_lines
      WHERE waiting_on = name AND paused = 0 AND ${UNCLAIMED} ORDER BY rank, occurrence_at, id LIMIT 1)`);
}

export type LinePosition = [line: string, rank: number, occurrenceAt: number, id: string];

/** Rows in the order in which they will go, line by line: all of them, or those that `lane` holds up. */
export function listWaiting(lane: string | undefined, limit: number, after?: LinePosition) {
  const onwards = after ? sql`(waiting_on, rank, occurrence_at, id) > ${after}` : sql`true`;
  const page = query<Status & { position: string }>(sql`SELECT duebell_status.*, position FROM (
      SELECT id, json_array(waiting_on, rank, occurrence_at, id) AS position, waiting_on, rank, occurrence_at
      FROM notifications INDEXED BY duebell_lines
      WHERE ${lane === undefined ? IN_LINE : behind(sql`${lane}`)} AND ${onwards}
      ORDER BY waiting_on, rank, occurrence_at, id LIMIT ${limit}) AS page
    CROSS JOIN duebell_status USING (id) ORDER BY waiting_on, rank, occurrence_at, id`);
  return mapResult(page, (rows) => rows.map((row) => ({ ...row, position: JSON.parse(row.position) as LinePosition })));
}

export interface HoldDetails {
  lane: string;
  error_code: string | null;
  refusal: string | null;
  held_since: number;
  /** Up to `COUNT_LIMIT`. */
  waiting: number;
}

/** Newest first. */
export function listHolds(limit: number, offset = 0): Operation<HoldDetails[]> {
  // Each line's lanes are worked out once, and not once for each hold.
  return query<HoldDetails>(sql`WITH closes (lane, line) AS MATERIALIZED (
      SELECT held.lane, name FROM ${LINE_NAMES} CROSS JOIN duebell_lanes AS held
      WHERE held.lane IN ${lanesBehind(sql`name`)} AND held.held_since IS NOT NULL)
    SELECT *, ${countOf(sql`waiting_on IN (SELECT line FROM closes WHERE closes.lane = hold.lane) AND paused = 0`)} AS waiting
    FROM (SELECT lane, error_code, refusal, held_since FROM duebell_lanes INDEXED BY duebell_held
      WHERE held_since IS NOT NULL ORDER BY held_since DESC, lane DESC LIMIT ${limit} OFFSET ${offset}) AS hold`);
}
