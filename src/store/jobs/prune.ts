import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import { LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { isCounted } from "../places.ts";
import { withReason } from "../state.ts";
import { counted } from "../steps.ts";

/** Where a walk over a table has got to, and how many rows its next step looks at. */
export interface Stretch {
  after: string;
  rows: number;
}

export interface Walked {
  deleted: number;
  /** Where to go on from: empty once the table's end is reached. */
  after: string;
}

// Each of these deletes at most `limit` rows, found through an index, and gives their number.

export function pruneDeliveries(before: number, limit: number): Operation<number> {
  const key = "notification_id, occurrence_at, destination_id, attempt";
  return deleteSome("duebell_deliveries", key, sql`attempted_at < ${before}`, limit);
}

export function pruneActions(before: number, limit: number): Operation<number> {
  return deleteSome("duebell_actions", "id", sql`at < ${before}`, limit);
}

export function prunePlaces(now: number, limit: number): Operation<number> {
  const old = sql`expires_at <= ${now} AND NOT ${isCounted(now)}`;
  return deleteSome("duebell_places", "notification_id, occurrence_at", old, limit);
}

export function pruneCopies(before: number, limit: number): Operation<number> {
  return deleteSome("duebell_sent", "id, occurrence_at", sql`sent_at < ${before}`, limit);
}

/** The newest tick stays, since health tells a stalled queue from a new one by it. */
export function pruneTicks(before: number, limit: number): Operation<number> {
  const old = sql`minute < min(${before}, (SELECT max(minute) FROM duebell_ticks))`;
  return deleteSome("duebell_ticks", "minute", old, limit);
}

export function pruneActivity(before: number, limit: number): Operation<number> {
  return deleteSome("duebell_activity", "minute", sql`minute < ${before}`, limit);
}

/** Each leaves a record. A series stays while it has pending leftovers, since deleting it would cancel them. */
export function pruneDeadLetters(before: number, limit: number): Operation<number> {
  const old = sql`FROM notifications WHERE next_fire_at IS NULL AND dead_at < ${before} AND NOT EXISTS (
      SELECT 1 FROM notifications AS leftover WHERE leftover.parent_id = notifications.id AND leftover.next_fire_at IS NOT NULL)
    ORDER BY dead_at, id LIMIT ${limit}`;
  return withReason("pruned", counted(sql`DELETE FROM notifications WHERE id IN (SELECT id ${old})`));
}

export function pruneJobState(now: number, limit: number): Operation<number> {
  const expired = sql`expires_at <= ${now}`;
  const own = write(sql`DELETE FROM duebell_state WHERE ${expired}`);
  return mapResult(together(deleteSome("duebell_job_state", "job, key", expired, limit), own), ([deleted]) => deleted);
}

// An index on these two tables' times would cost a billed write on each send, so they are walked by primary key.

export function pruneOpenRequests(before: number, stretch: Stretch): Operation<Walked> {
  return walk("duebell_open_requests", "key", sql`expires_at < ${before}`, stretch);
}

/** A tenant's own hold goes with its lane, since no tick ends it. */
export function pruneLanes(before: number, stretch: Stretch): Operation<Walked> {
  const isOld = sql`max(tried_at, succeeded_at, not_before) < ${before} AND next_at IS NULL`;
  const ownHolds = sql`DELETE FROM held_destinations WHERE +tenant IS NOT NULL AND lane IN (SELECT lane FROM (
    SELECT * FROM duebell_lanes WHERE lane > ${stretch.after} ORDER BY lane
    LIMIT iif(EXISTS (SELECT 1 FROM held_destinations), ${stretch.rows}, 0)) WHERE ${isOld})`;
  const untouched = sql`${isOld} AND lane NOT IN (SELECT lane FROM held_destinations)
    AND (worked_by IS NULL OR worked_by NOT IN ${LIVE_RUNS})`;
  return mapResult(
    together(write(ownHolds), walk("duebell_lanes", "lane", untouched, stretch)),
    ([, walked]) => walked,
  );
}

function deleteSome(table: string, key: string, condition: SQL, limit: number): Operation<number> {
  const [from, columns] = [sql.raw(table), sql.raw(key)];
  return counted(
    sql`DELETE FROM ${from} WHERE (${columns}) IN (SELECT ${columns} FROM ${from} WHERE ${condition} LIMIT ${limit})`,
  );
}

function walk(table: string, key: string, stale: SQL, { after, rows }: Stretch): Operation<Walked> {
  const [from, column] = [sql.raw(table), sql.raw(key)];
  const ahead = sql`FROM ${from} WHERE ${column} > ${after} ORDER BY ${column}`;
  const step = together(
    query<{ last: string }>(sql`SELECT ${column} AS last ${ahead} LIMIT 1 OFFSET ${rows - 1}`),
    counted(sql`DELETE FROM ${from} WHERE ${column} IN (
      SELECT id FROM (SELECT ${column} AS id, ${stale} AS stale ${ahead} LIMIT ${rows}) WHERE stale)`),
  );
  return mapResult(step, ([[end], deleted]) => ({ deleted, after: end?.last ?? "" }));
}
