// The rows that are in line, which are those whose state is `queued` or `held`, or that a run has just taken from
// there.

import { type SQL, sql } from "drizzle-orm";
import { RANKS } from "../../notification/line.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { Status } from "../notifications/status.ts";
import { IS_NOTIFICATION, UNCLAIMED } from "../queue/claims.ts";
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

const WAITING = sql`(SELECT count(*) FROM (
  SELECT tag FROM notifications INDEXED BY duebell_lines WHERE ${IN_LINE} LIMIT ${COUNT_LIMIT}) WHERE ${IS_NOTIFICATION})`;

export function countWaiting(): Operation<number> {
  return mapResult(query<{ rows: number }>(sql`SELECT ${WAITING} AS rows`), ([row]) => row?.rows ?? 0);
}

/**
 * A row of two values, for a tick to store: since when the first row of any line has been late, and the same for the
 * lines that are not held. What it reads grows with the number of lines, which is why health does not ask it.
 */
export function lateSince(): SQL {
  // Time spent as a dead letter, outside a window or in backoff is not lateness.
  return sql`(SELECT min(late_since) AS since, min(iif(held, NULL, late_since)) FROM (
    SELECT iif(replayed OR send_window IS NOT NULL OR error_count > 0, waiting_since, occurrence_at) AS late_since,
      EXISTS (SELECT 1 FROM duebell_lanes WHERE lane IN ${lanesBehind(sql`name`)} AND held_since IS NOT NULL) AS held
    FROM ${LINE_NAMES} CROSS JOIN json_each(${JSON.stringify(RANKS)}) AS ranks CROSS JOIN notifications
    WHERE ${IS_NOTIFICATION} AND notifications.id = (SELECT id FROM notifications INDEXED BY duebell_lines
      WHERE waiting_on = name AND rank = ranks.value AND paused = 0 ORDER BY occurrence_at LIMIT 1) LIMIT -1))`;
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
    coalesce(${before}, ${WAITING}), 0)`;
}

/** For a tick's log line. One that was started by hand has stored no count. */
export function summarizeWaiting({ minute, runId }: TickId): Operation<WaitingSummary> {
  const stored = query<{ rows: number; since: number | null }>(sql`SELECT waiting AS rows, waiting_since AS since
    FROM duebell_ticks WHERE minute = ${minute} AND run_id = ${runId}
    UNION ALL SELECT ${WAITING}, (SELECT since FROM ${lateSince()}) LIMIT 1`);
  return mapResult(stored, ([row]) => ({ rows: row?.rows ?? 0, oldestSince: row?.since ?? undefined }));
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
