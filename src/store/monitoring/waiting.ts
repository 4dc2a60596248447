// The rows that are in line, which are those whose state is `queued` or `held`, or that a run has taken from there.

import { type SQL, sql } from "drizzle-orm";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { RANKS } from "../../notification/row.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { MINUTE } from "../../schedule/time.ts";
import { IS_NOTIFICATION } from "../due.ts";
import { hasKey } from "../keys.ts";
import { BUSY_LANES, IS_HELD, lineOf, partsOf } from "../lanes.ts";
import type { Status } from "../notifications/status.ts";
import { IS_CLAIMED } from "../sends.ts";
import type { TickId } from "../ticks.ts";

/** Counts stop here, so that a look costs the same whatever the tables hold. */
export const COUNT_LIMIT = 1000;
const MOST_LANES = 200;
const RECOUNT_EVERY_MS = 10 * MINUTE;

const IN_LINE = sql`duebell_sends AS send INDEXED BY duebell_line`;

function countOn(lanes: SQL): SQL {
  return sql`(SELECT count(*) FROM (
    SELECT DISTINCT row_id FROM ${IN_LINE} WHERE state = 'waiting' AND send.lane IN (${lanes}) LIMIT ${COUNT_LIMIT}))`;
}

/** The key of the first send in the line of `busy` that meets the condition. */
function frontOf(condition = sql`true`): SQL {
  return sql`(SELECT key ${lineOf(sql`busy.lane`)} AND ${condition} ORDER BY rank, turn, occurrence_at LIMIT 1)`;
}

/** Outcome events have lanes of their own. Seeking on either side of those reads none, however many are in line. */
const BESIDE_EVENTS = [sql`lane < ${`${OUTCOMES}:`}`, sql`lane >= ${`${OUTCOMES};`}`].map(
  (side) => sql`SELECT row_id FROM ${IN_LINE} CROSS JOIN notifications ON id = row_id
    WHERE state = 'waiting' AND ${side} AND ${IS_NOTIFICATION}`,
);

const WAITING = sql`(SELECT count(*) FROM (
  SELECT DISTINCT row_id FROM (${sql.join(BESIDE_EVENTS, sql` UNION ALL `)} LIMIT -1) LIMIT ${COUNT_LIMIT}))`;

export function countWaiting(): Operation<number> {
  return mapResult(query<{ rows: number }>(sql`SELECT ${WAITING} AS rows`), ([row]) => row?.rows ?? 0);
}

/**
 * A row of two values, for a tick to store: since when the first row of any line has been late, and the same for the
 * lines that are not held, nor slowed by their tenant's own receiver. What it reads grows with the number of lanes, which
 * is why health does not ask it.
 */
export function lateSince(): SQL {
  // Time spent as a dead letter, outside a window or in backoff is not lateness.
  return sql`(SELECT min(late_since) AS since, min(iif(held, NULL, late_since)) FROM (
    SELECT iif(replayed OR send_window IS NOT NULL OR error_count > 0, waiting_since, send.occurrence_at) AS late_since,
      ${IS_HELD} OR EXISTS (SELECT 1 FROM duebell_lanes AS own
        WHERE own.lane IN (busy.lane, busy.provider) AND own.tenant <> '' AND own.error_code IS NOT NULL) AS held
    FROM ${BUSY_LANES} CROSS JOIN json_each(${JSON.stringify(RANKS)}) AS priority
    CROSS JOIN duebell_sends AS send ON send.key = ${frontOf(sql`rank = priority.value`)}
    CROSS JOIN notifications ON notifications.id = row_id WHERE ${IS_NOTIFICATION} LIMIT -1))`;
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
  return sql`iif(EXISTS (SELECT 1 FROM ${IN_LINE} WHERE state = 'waiting'), coalesce(${before}, ${WAITING}), 0)`;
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

/** The first `MOST_LANES` lanes by name that rows wait for, each with the status of the first row that no run has. */
export function listLines(): Operation<LineSummary[]> {
  return query<LineSummary>(sql`SELECT iif(hold.lane IS NULL, 'queued', 'held') AS state, coalesce(hold.lane, shown) AS lane,
      coalesce(hold.error_code, (SELECT error_code FROM duebell_lanes WHERE lane = shown)) AS error_code,
      min(at) AS due_at, min(sum(count), ${COUNT_LIMIT}) AS count
    FROM (SELECT busy.lane AS own, provider, occurrence_at AS at, shown_lane AS shown, ${countOn(sql`busy.lane`)} AS count
      FROM (SELECT * FROM ${BUSY_LANES} ORDER BY lane LIMIT ${MOST_LANES}) AS busy
      CROSS JOIN duebell_sends AS first ON first.key = ${frontOf(sql`NOT ${IS_CLAIMED}`)})
    LEFT JOIN held_destinations AS hold ON hold.lane = (SELECT min(lane) FROM held_destinations WHERE lane IN (own, provider))
    GROUP BY 2 ORDER BY 2`);
}

export type LinePosition = [lane: string, rank: number, turn: number, at: number, key: string];

/** Rows lane by lane, each line in its order: all of them, or those that `lane` can hold up. */
export function listWaiting({ lane, tenant }: { lane?: string; tenant?: string }, limit: number, after?: LinePosition) {
  const key = sql`send.lane, send.rank, send.turn, send.occurrence_at, send.key`;
  const isAmong = (name: SQL) =>
    lane === undefined
      ? sql`true`
      : sql`${name} IN (SELECT ${lane} UNION ALL SELECT lane FROM duebell_lanes WHERE within = ${lane} AND next_at IS NOT NULL)`;
  // A row that has several sends in line is listed with one of them.
  const isFirstOfRow = sql`NOT EXISTS (SELECT 1 FROM duebell_sends AS other
    WHERE (other.notification_id, other.occurrence_at) = (send.notification_id, send.occurrence_at) AND other.row_id = send.row_id
      AND +other.state = 'waiting' AND +other.key < send.key AND ${isAmong(sql`+other.lane`)})`;
  const isTenants =
    tenant === undefined
      ? sql`true`
      : sql`EXISTS (SELECT 1 FROM notifications WHERE id = row_id AND ${hasKey("+tenant", tenant)})`;
  const page = query<Status & { position: string }>(sql`SELECT duebell_status.*, position FROM (
      SELECT ${key}, row_id, json_array(${key}) AS position FROM ${IN_LINE}
      WHERE state = 'waiting' AND ${isAmong(sql`send.lane`)} AND ${after ? sql`(${key}) > ${after}` : sql`true`}
        AND ${isTenants} AND ${isFirstOfRow} ORDER BY ${key} LIMIT ${limit}) AS send
    CROSS JOIN duebell_status ON id = row_id ORDER BY ${key}`);
  return mapResult(page, (rows) => rows.map((row) => ({ ...row, position: JSON.parse(row.position) as LinePosition })));
}

export interface HoldDetails {
  lane: string;
  error_code: string | null;
  refusal: string | null;
  held_since: number;
  tenant: string | null;
  /** Up to `COUNT_LIMIT`. */
  waiting: number;
}

/** Newest first. */
export function listHolds(limit: number, after?: [held_since: number, lane: string]): Operation<HoldDetails[]> {
  const lanes = sql`SELECT hold.lane UNION ALL SELECT part.lane ${partsOf(sql`hold.lane`)}`;
  return query<HoldDetails>(sql`SELECT hold.*, refusal, ${countOn(lanes)} AS waiting
    FROM (SELECT lane, error_code, held_since, tenant FROM held_destinations
      WHERE ${after ? sql`(held_since, lane) < ${after}` : sql`true`} ORDER BY held_since DESC, lane DESC LIMIT ${limit}) AS hold
    LEFT JOIN duebell_lanes USING (lane) ORDER BY held_since DESC, hold.lane DESC`);
}
