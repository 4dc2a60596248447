// The rows whose `next_fire_at` has come. Joining a line moves that time on, so these are the rows that have yet to.

import { type SQL, sql } from "drizzle-orm";
import { RANKS } from "../notification/line.ts";
import type { ClaimedRow } from "../notification/row.ts";
import { ITEM_TIMES, readItems } from "../planner/digests/sql.ts";
import { mapResult, type Operation, query } from "../runtime/database.ts";
import { listOf } from "./json-rows.ts";
import { IS_NOTIFICATION, MARKED, OWN_TIME, UNCLAIMED } from "./queue/claims.ts";

/** Naming every value of the index's first columns lets SQLite seek in it; without that it would scan all of it. */
function dueBy(time: number, ranks: readonly number[] = RANKS, kinds = [0, 1]): SQL {
  return sql`is_item IN (${sql.raw(kinds.join())}) AND rank IN (${sql.raw(ranks.join())})
    AND next_fire_at <= ${time} AND paused = 0`;
}

/** Joins what `select` takes from the rows that are due by `time`, earliest first, in each part of the index. */
function fromEachPart(time: number, select: (due: SQL) => SQL): SQL {
  const part = (rank: number, isItem: number) =>
    sql`SELECT * FROM (${select(sql`FROM notifications WHERE ${dueBy(time, [rank], [isItem])} ORDER BY next_fire_at`)})`;
  // D1 allows five parts in a compound SELECT.
  const ofRank = (rank: number) => sql`SELECT * FROM (${part(rank, 0)} UNION ALL ${part(rank, 1)})`;
  return sql.join(RANKS.map(ofRank), sql` UNION ALL `);
}

export function firstDueOfEachRank(time: number, limit: number): SQL {
  return fromEachPart(time, (due) => sql`SELECT id, next_fire_at ${due} LIMIT ${limit}`);
}

/** The longest-waiting due notifications of each rank, if they are not behind many outcome events. */
export function oldestDueOfEachRank(time: number): SQL {
  return fromEachPart(
    time,
    (due) => sql`SELECT next_fire_at, updated_at FROM (SELECT next_fire_at, updated_at, tag ${due} LIMIT 20)
      WHERE ${IS_NOTIFICATION} LIMIT 1`,
  );
}

/** When the longest-waiting due notification became due. */
export function oldestDue(now: number): Operation<number | null> {
  const oldest = query<{ due_at: number | null }>(
    sql`SELECT min(next_fire_at) AS due_at FROM (${oldestDueOfEachRank(now)})`,
  );
  return mapResult(oldest, ([row]) => row?.due_at ?? null);
}

/** Counts the due notifications, giving up at `most`. */
export function countDue(now: number, most: number): Operation<number> {
  const counted = query<{ due: number }>(
    sql`SELECT count(*) AS due FROM (SELECT 1 FROM notifications WHERE ${dueBy(now)} AND ${IS_NOTIFICATION} LIMIT ${most})`,
  );
  return mapResult(counted, ([row]) => row?.due ?? 0);
}

/** When each of these rows may be sent. For one that is in line, that time has passed. */
export function readSendTimes(ids: string[]): Operation<{ id: string; next_fire_at: number | null }[]> {
  return query(
    sql`SELECT id, iif(lines IS NULL, next_fire_at, 0) AS next_fire_at FROM notifications WHERE id IN ${listOf(ids)}`,
  );
}

/** Whether a row is due that no live run has. */
export function anyDue(now: number): Operation<boolean> {
  return mapResult(
    query(sql`SELECT 1 FROM notifications WHERE ${dueBy(now)} AND ${UNCLAIMED} LIMIT 1`),
    (rows) => rows.length > 0,
  );
}

/** With a page's limit, this bounds the memory that it takes. */
const MAX_CHANNELS_BYTES = 3000;

/** Markup and attachments have no bearing on a lane, so a long list is read without them. If it is long even so, as none. */
const SHORT_CHANNELS = sql`iif(octet_length(channels) <= ${MAX_CHANNELS_BYTES}, channels, coalesce((
  SELECT short FROM (
    SELECT json_group_array(json_remove(channels -> entry.fullkey, '$.html', '$.blocks', '$.attachments')) AS short
    FROM json_each(iif(json_valid(channels), channels, '[]')) AS entry)
  WHERE octet_length(short) <= ${MAX_CHANNELS_BYTES}), '[]'))`;

const WITHOUT_CONTENT = sql`id, parent_id, revision, updated_at, rank, tag, tenant, topic, digest, next_fire_at,
  recurrence IS NOT NULL AND (anchor IS NULL OR resumed_at IS NOT NULL) AS needs_its_rule, timezone, send_window, ends_at,
  expires_after_ms, on_expiry, on_partial, backoff, error_count, replayed, standings, lines, waiting_since,
  ${OWN_TIME} AS occurrence_at, ${SHORT_CHANNELS} AS channels, ${MARKED} AS markers, ${ITEM_TIMES} AS items`;

/** A due row as a claim would give it, but for its content and its rule. */
export interface DueRow extends ClaimedRow {
  /** 1 on a series that is new or has been resumed, and so may not be at an occurrence. */
  needs_its_rule: number;
}

export interface DuePage {
  /** Items of digests are read apart from the other rows, so that neither kind waits for the other. */
  items: boolean;
  limit: number;
  now: number;
  /** These alone, if they are due or in line. */
  only: string[] | undefined;
  /** Leaves out the rows that this run has tried, and that have waited since. */
  notTriedBy: string | undefined;
}

/** The first due rows that no run has, by priority and then time. It writes nothing. */
export function readDue({ items, limit, now, only, notTriedBy = "" }: DuePage): Operation<DueRow[]> {
  // The pluses keep SQLite from going through every due row to find the few that are asked for.
  const due = only
    ? sql`id IN ${listOf(only)} AND +is_item = ${Number(items)} AND (+next_fire_at <= ${now} OR lines IS NOT NULL) AND paused = 0`
    : dueBy(now, RANKS, [Number(items)]);
  const page = query<Omit<DueRow, "items"> & { items: string | null }>(
    sql`SELECT ${WITHOUT_CONTENT} FROM notifications WHERE ${due} AND ${UNCLAIMED}
      AND (wait_reason IS NULL OR claimed_by IS NOT ${notTriedBy}) ORDER BY rank, next_fire_at LIMIT ${limit}`,
  );
  return mapResult(page, (rows) => rows.map((row) => ({ ...row, recurrence: null, items: readItems(row.items) })));
}
