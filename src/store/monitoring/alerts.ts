import { sql } from "drizzle-orm";
import { ALERTS } from "../../notification/own-rows.ts";
import { mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { BUSY_LANES, lineOf } from "../lanes.ts";
import type { Cause } from "../notifications/dead-letters.ts";
import { readState, setState } from "../state.ts";

export interface AlertRow {
  id: string;
  title: string;
  body: string;
  data: object;
}

export type CauseCount = Pick<Cause, "reason" | "error_code" | "count">;

export function readAlertState<State>(): Operation<State | undefined> {
  return readState("alerts");
}

/** One transaction, so that an alert is raised if and only if it is remembered. */
export function saveAlerts(
  state: object,
  alerts: AlertRow[],
  channels: unknown[],
  lease: LeaseId,
  now: number,
): Operation {
  return write(
    ...alerts.map(
      ({ id, title, body, data }) => sql`INSERT INTO notifications
          (id, title, body, data, channels, next_fire_at, priority, on_partial, tag)
        SELECT ${id}, ${title}, ${body}, ${JSON.stringify(data)}, ${JSON.stringify(channels)}, ${now}, 'high', 'retry', ${ALERTS}
        WHERE ${holdsLease(lease)} ON CONFLICT DO NOTHING`,
    ),
    setState("alerts", state, null, holdsLease(lease)),
  );
}

export function latestDeadAt(): Operation<number | null> {
  const latest = query<{ dead_at: number | null }>(sql`SELECT max(dead_at) AS dead_at FROM dead_letters`);
  return mapResult(latest, ([row]) => row?.dead_at ?? null);
}

/** The causes of the newest `most` dead letters in a span of time, but for alerts' and tenants' own. Commonest first. */
export function causesBetween(after: number, upTo: number, most: number): Operation<CauseCount[]> {
  return query<CauseCount>(sql`SELECT reason, error_code, count(*) AS count FROM (
      SELECT dead_reason AS reason, error_code FROM notifications
      WHERE next_fire_at IS NULL AND dead_at > ${after} AND dead_at <= ${upTo} AND tag IS NOT ${ALERTS} AND NOT tenants_own
      ORDER BY dead_at DESC LIMIT ${most})
    GROUP BY reason, error_code ORDER BY count DESC`);
}

/** The held lanes that some row other than an alert is in line for. */
export function holdsAwaited(): Operation<string[]> {
  const awaited = query<{ lane: string }>(sql`SELECT DISTINCT hold.lane FROM ${BUSY_LANES}
    CROSS JOIN held_destinations AS hold ON hold.lane IN (busy.lane, busy.provider)
    WHERE EXISTS (SELECT 1 FROM held_destinations WHERE tenant IS NULL)
      AND EXISTS (SELECT 1 ${lineOf(sql`busy.lane`)} AND (SELECT tag FROM notifications WHERE id = row_id) IS NOT ${ALERTS})`);
  return mapResult(awaited, (holds) => holds.map(({ lane }) => lane));
}
