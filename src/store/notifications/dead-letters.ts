import { type SQL, sql } from "drizzle-orm";
import type { DeadReason } from "../../notification/row.ts";
import { type Database, mapResult, type Operation, query } from "../../runtime/database.ts";
import { listOf } from "../json-rows.ts";

/** D1 runs one statement at a time, so a bulk change goes in steps between which ticks get their turn. */
const ROWS_PER_STEP = 1000;
/** Well inside the 50 D1 calls that the Free plan gives a request. */
const MAX_STEPS = 25;

/** A row of the `dead_letters` view. */
export interface DeadLetter {
  id: string;
  notification_id: string;
  title: string;
  tag: string | null;
  user_id: string | null;
  /** JSON: the destinations that are still owed. */
  channels: string;
  reason: DeadReason;
  error_code: string | null;
  last_error: string | null;
  occurrence_at: number | null;
  dead_at: number;
}

/** Every field that is given must match, so the empty filter matches all dead letters. */
export interface DeadLetterFilter {
  ids?: string[];
  notification_id?: string;
  tag?: string;
  user_id?: string;
  reason?: DeadReason;
  error_code?: string;
  /** Bounds on `dead_at`: the first is inclusive, the second is not. */
  since?: number;
  until?: number;
}

/** A place in the `duebell_dead` index. */
export type Position = Pick<DeadLetter, "dead_at" | "id">;

export interface Cause {
  reason: DeadReason;
  error_code: string | null;
  count: number;
  /** These two are of the latest dead letter with this cause. */
  last_dead_at: number;
  last_error: string | null;
}

export interface BulkResult {
  changed: number;
  /** Matches that there were no steps left for. The same call again goes on with them. */
  remaining: number;
}

/** Newest first. Pass a page's last dead letter as `after` for the next. */
export function listDeadLetters(filter: DeadLetterFilter, limit: number, after?: Position): Operation<DeadLetter[]> {
  return query<DeadLetter>(sql`SELECT * FROM dead_letters WHERE ${matching(filter)} AND ${olderThan(after)}
    ORDER BY dead_at DESC, id DESC LIMIT ${limit}`);
}

/** Reads every match, unless told to give up at `most`. */
export function countDeadLetters(filter: DeadLetterFilter, most = -1): Operation<number> {
  const counted = query<{ count: number }>(
    sql`SELECT count(*) AS count FROM (SELECT 1 FROM dead_letters WHERE ${matching(filter)} LIMIT ${most})`,
  );
  return mapResult(counted, ([row]) => row?.count ?? 0);
}

/** The hundred commonest causes, commonest first. Reads every match. */
export function groupDeadLetters(filter: DeadLetterFilter): Operation<Cause[]> {
  return query<Cause>(sql`SELECT reason, error_code, count(*) AS count, max(dead_at) AS last_dead_at, last_error
    FROM dead_letters WHERE ${matching(filter)} GROUP BY reason, error_code
    ORDER BY count DESC, last_dead_at DESC LIMIT 100`);
}

/** The documented statement: the triggers do the rest. */
export function replayDeadLetters(db: Database, filter: DeadLetterFilter, now: number): Promise<BulkResult> {
  return changeInSteps(db, filter, sql`UPDATE notifications SET next_fire_at = ${now}, error_count = 0`);
}

export function discardDeadLetters(db: Database, filter: DeadLetterFilter): Promise<BulkResult> {
  return changeInSteps(db, filter, sql`DELETE FROM notifications`);
}

/** Works from the newest back, so that a row that is replayed and dies again meanwhile is not met a second time. */
async function changeInSteps(db: Database, filter: DeadLetterFilter, change: SQL): Promise<BulkResult> {
  let changed = 0;
  let after: Position | undefined;
  for (let step = 0; step < MAX_STEPS; step++) {
    const rows = await db.run(changeStep(filter, after, change));
    changed += rows.length;
    if (rows.length < ROWS_PER_STEP) return { changed, remaining: 0 };
    after = rows.at(-1);
  }
  return { changed, remaining: await db.run(countDeadLetters(filter)) };
}

function changeStep(filter: DeadLetterFilter, after: Position | undefined, change: SQL): Operation<Position[]> {
  const step = sql`SELECT dead_at, id FROM dead_letters WHERE ${matching(filter)} AND ${olderThan(after)}
    ORDER BY dead_at DESC, id DESC LIMIT ${ROWS_PER_STEP}`;
  return {
    statements: [step, sql`${change} WHERE id IN (SELECT id FROM (${step}))`],
    read: ([rows]) => rows as Position[],
  };
}

function olderThan(position: Position | undefined): SQL {
  return position ? sql`(dead_at, id) < (${position.dead_at}, ${position.id})` : sql`true`;
}

function matching({ ids, notification_id, tag, user_id, reason, error_code, since, until }: DeadLetterFilter): SQL {
  const conditions = [sql`true`];
  if (ids) conditions.push(sql`id IN ${listOf(ids)}`);
  if (notification_id !== undefined) {
    // The view's own notification_id is computed, and so has no index.
    conditions.push(
      sql`id IN (SELECT id FROM notifications WHERE id = ${notification_id} OR parent_id = ${notification_id})`,
    );
  }
  for (const [column, value] of Object.entries({ tag, user_id, reason, error_code })) {
    if (value !== undefined) conditions.push(sql`${sql.raw(column)} = ${value}`);
  }
  if (since !== undefined) conditions.push(sql`dead_at >= ${since}`);
  if (until !== undefined) conditions.push(sql`dead_at < ${until}`);
  return sql.join(conditions, sql` AND `);
}
