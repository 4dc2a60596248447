// The rows that are in line, which are those whose state is `queued` or `held`, or that a run has taken from there.

import { type SQL, sql } from "drizzle-orm";
import { RULES_LANE } from "../../../drizzle/lanes.ts";
import { RANKS } from "../../notification/line.ts";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { MINUTE } from "../../schedule/time.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";
import type { Status } from "../notifications/status.ts";
import { IS_NOTIFICATION, UNCLAIMED } from "../queue/claims.ts";
import { ENTRIES, fronts, IS_HELD, PROVIDER } from "../queue/lines.ts";
import type { TickId } from "../ticks.ts";

/** Counts stop here, so that a look costs the same whatever the tables hold. */
export const COUNT_LIMIT = 1000;
const MOST_LANES = 200;
const RECOUNT_EVERY_MS = 10 * MINUTE;

/** A condition on an entry: it is in line for one of these lanes. */
const isOn = (lanes: SQL) => sql`entry.rank IN ${listOf([...RANKS])} AND entry.lane IN (${lanes})`;

function countOn(lanes: SQL): SQL {
  return sql`(SELECT count(*) FROM (SELECT DISTINCT id FROM duebell_lines AS entry WHERE ${isOn(lanes)} LIMIT ${COUNT_LIMIT}))`;
}

/** Outcome events have lanes of their own. Seeking on either side of those reads none, however many are in line. */
const BESIDE_EVENTS = [sql`entry.lane < ${`${OUTCOMES}:`}`, sql`entry.lane >= ${`${OUTCOMES};`}`].map(
  (side) => sql`SELECT id FROM ${ENTRIES}
    WHERE entry.rank IN (${sql.raw(RANKS.join())}) AND ${side} AND entry.lane <> ${RULES_LANE} AND ${IS_NOTIFICATION}`,
);

const WAITING = sql`(SELECT count(*) FROM (
  SELECT DISTINCT id FROM (${sql.join(BESIDE_EVENTS, sql` UNION ALL `)} LIMIT -1) LIMIT ${COUNT_LIMIT}))`;

export function countWaiting(): Operation<number> {
  return mapResult(query<{ rows: number }>(sql`SELECT ${WAITING} AS rows`), ([row]) => row?.rows ?? 0);
}

/**
 * A row of two values, for a tick to store: since when the first row of any line has been late, and the same for the
 * lines that are not held, nor slowed by their tenant's own receiver. What it reads grows with the number of lines, which is why health does not ask it.
 */
export function lateSince(): SQL {
  // Time spent as a dead letter, outside a window or in backoff is not lateness.
  return sql`(SELECT min(late_since) AS since, min(iif(held, NULL, late_since)) FROM (
    SELECT iif(replayed OR send_window IS NOT NULL OR error_count > 0, waiting_since, occurrence_at) AS late_since,
      ${IS_HELD} OR line.tenant <> '' AND EXISTS (SELECT 1 FROM duebell_lanes AS own
        WHERE own.lane IN (line.lane, ${PROVIDER}) AND own.tenant <> '' AND error_code IS NOT NULL) AS held
    FROM ${fronts()} AS line CROSS JOIN notifications USING (id) WHERE ${IS_NOTIFICATION} LIMIT -1))`;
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
  return sql`iif(EXISTS (SELECT 1 FROM duebell_lines),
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

/** The first `MOST_LANES` lanes by name that rows wait for, each with the status of the first row that no run has. */
export function listLines(): Operation<LineSummary[]> {
  return query<LineSummary>(sql`SELECT iif(hold.lane IS NULL, 'queued', 'held') AS state, coalesce(hold.lane, shown) AS lane,
      coalesce(hold.error_code, (SELECT error_code FROM duebell_lanes WHERE lane = shown)) AS error_code,
      min(at) AS due_at, min(sum(count), ${COUNT_LIMIT}) AS count
    FROM (SELECT lane AS own, provider, min(at) AS at, ${countOn(sql`line.lane`)} AS count,
        (SELECT coalesce(value ->> 'shown_as', line.lane) FROM notifications, json_each(lines)
          WHERE notifications.id = line.id AND value ->> 'lane' = line.lane) AS shown
      FROM (SELECT *, ${PROVIDER} AS provider FROM ${fronts({ where: UNCLAIMED })} AS line) AS line
      WHERE lane <> ${RULES_LANE} GROUP BY lane ORDER BY lane LIMIT ${MOST_LANES})
    LEFT JOIN held_destinations AS hold ON hold.lane = (SELECT min(lane) FROM held_destinations WHERE lane IN (own, provider))
    GROUP BY 2 ORDER BY 2`);
}

export type LinePosition = [rank: number, lane: string, tenant: string, at: number, id: string];

/** Rows by priority and then line by line, each in its order: all of them, or those that `lane` can hold up. */
export function listWaiting({ lane, tenant }: { lane?: string; tenant?: string }, limit: number, after?: LinePosition) {
  const key = sql`entry.rank, entry.lane, entry.tenant, entry.at, entry.id`;
  // A row that is in several lines is listed in the first.
  const among =
    lane === undefined
      ? sql`entry.lane = lines ->> '$[0].lane' AND entry.lane <> ${RULES_LANE}`
      : isOn(sql`SELECT line.lane FROM ${fronts()} AS line WHERE ${lane} IN (line.lane, ${PROVIDER})`);
  const page = query<Status & { position: string }>(sql`SELECT duebell_status.*, position FROM (
      SELECT ${key}, json_array(${key}) AS position FROM ${ENTRIES}
      WHERE ${among} AND ${tenant === undefined ? sql`true` : hasKey("entry.tenant", tenant)}
        AND ${after ? sql`(${key}) > ${after}` : sql`true`} ORDER BY ${key} LIMIT ${limit}) AS entry
    CROSS JOIN duebell_status USING (id) ORDER BY ${key}`);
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
export function listHolds(limit: number, offset = 0): Operation<HoldDetails[]> {
  // Each line's provider is worked out once, and not once for each hold.
  return query<HoldDetails>(sql`WITH closes (hold, lane) AS MATERIALIZED (
      SELECT hold.lane, line.lane FROM ${fronts()} AS line
      CROSS JOIN held_destinations AS hold ON hold.lane IN (line.lane, ${PROVIDER}))
    SELECT hold.*, refusal, ${countOn(sql`SELECT closes.lane FROM closes WHERE closes.hold = hold.lane`)} AS waiting
    FROM (SELECT lane, error_code, held_since, tenant FROM held_destinations
      ORDER BY held_since DESC, lane DESC LIMIT ${limit} OFFSET ${offset}) AS hold
    LEFT JOIN duebell_lanes USING (lane) ORDER BY held_since DESC, hold.lane DESC`);
}
