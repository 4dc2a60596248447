import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, write } from "../runtime/database.ts";
import { holdsLease, type LeaseId } from "../runtime/lease-statements.ts";
import { MINUTE, SECOND } from "../schedule/time.ts";

export interface TickId {
  minute: number;
  runId: string;
}

export type TickEnding = { outcome: "completed"; truncated: boolean } | { outcome: "failed"; error: string };

/** A condition: this run was the first for its minute. */
export function ownsTick({ minute, runId }: TickId): SQL {
  return sql`EXISTS (SELECT 1 FROM duebell_ticks WHERE minute = ${minute} AND run_id = ${runId})`;
}

export function claimTick(tick: TickId, cron: string, now: number): Operation<boolean> {
  const owned = query(
    sql`INSERT INTO duebell_ticks (minute, run_id, cron, started_at) VALUES (${tick.minute}, ${tick.runId}, ${cron}, ${now})
        ON CONFLICT DO NOTHING`,
    sql`SELECT 1 WHERE ${ownsTick(tick)}`,
  );
  return mapResult(owned, (rows) => rows.length > 0);
}

/** Does nothing for a tick that was started by hand, which has no row. `waiting` counts the rows in line. */
export function finishTick(
  { minute, runId }: TickId,
  lease: LeaseId,
  ending: TickEnding,
  waiting: SQL,
  lateSince: SQL,
  now: number,
): Operation {
  const [truncated, error] = ending.outcome === "completed" ? [Number(ending.truncated), null] : [null, ending.error];
  return write(
    sql`UPDATE duebell_ticks SET finished_at = ${now}, outcome = ${ending.outcome}, truncated = ${truncated}, error = ${error},
          (waiting, waiting_since, queued_since) = (SELECT ${waiting}, * FROM ${lateSince})
        WHERE minute = ${minute} AND run_id = ${runId} AND ${holdsLease(lease)}`,
  );
}

/** Whether the tick before this one left no outcome. */
export function previousTickDied({ minute }: TickId): Operation<boolean> {
  const previous = query<{ outcome: string | null }>(
    sql`SELECT outcome FROM duebell_ticks WHERE minute < ${minute} ORDER BY minute DESC LIMIT 1`,
  );
  return mapResult(previous, ([tick]) => tick?.outcome === null);
}

export function laterTickStarted(minute: number): Operation<boolean> {
  return mapResult(query(sql`SELECT 1 FROM duebell_ticks WHERE minute > ${minute} LIMIT 1`), (rows) => rows.length > 0);
}

/** How far into a minute the latest tick started, in whole seconds. The next ones are expected at the same point. */
export function readTickOffset(): Operation<number> {
  const latest = query<{ started_at: number }>(sql`SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1`);
  return mapResult(latest, ([tick]) => Math.floor(((tick?.started_at ?? 0) % MINUTE) / SECOND) * SECOND);
}
