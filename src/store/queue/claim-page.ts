import { type SQL, sql } from "drizzle-orm";
import type { ClaimedRow } from "../../notification/row.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { expireLeases, holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { listOf } from "../json-rows.ts";
import { dueBy } from "./due.ts";

export interface PageRequest {
  lease: LeaseId;
  /** One for the whole page: if the reply is lost, asking again under it returns the same rows. */
  token: string;
  now: number;
  /** A lane that is paused only until this time counts as open. */
  soon: number;
  maxRows: number;
  maxBytes: number;
  /** Also take one waiting row from each held lane. */
  probe: boolean;
  /** Of the due rows, take these alone. */
  only?: string[];
}

const BYTES = sql`octet_length(title) + octet_length(channels) + coalesce(octet_length(body), 0)
  + coalesce(octet_length(data), 0) + coalesce(octet_length(prepared), 0)`;

/** See `UNTIMED` in the schema. */
const IS_UNTIMED = sql`(notifications.recurrence IS NULL AND notifications.parent_id IS NULL
  AND notifications.occurrence_at = notifications.created_at + 1)`;

const MARKERS = sql`SELECT destination_id, attempted_at FROM duebell_deliveries
  WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND attempt = 'delivered'`;

/** A series that was replaced or moved back has markers for later occurrences too, and goes on from the latest. */
const MARKED_AT = sql`iif(recurrence IS NOT NULL AND EXISTS (${MARKERS} AND occurrence_at = notifications.occurrence_at),
  (SELECT attempted_at FROM (${MARKERS} ORDER BY occurrence_at DESC, attempted_at LIMIT 1)), NULL)`;

/** Claims the next rows to work on: those whose lane has opened, up to half the page, then those that are due. */
export function claimPage(page: PageRequest): Operation<ClaimedRow[]> {
  const { lease, token, now, maxRows, maxBytes } = page;
  const free = sql`(claim_token IS NULL OR claim_token = ${token} OR claimed_by NOT IN ${LIVE_RUNS})`;
  const waiting = page.probe ? sql`${probes(page, free)} UNION ALL ${released(page, free)}` : released(page, free);

  const claimed = query<ClaimedRow>(
    expireLeases(now),
    sql`UPDATE notifications SET
          takeovers = takeovers + (claim_token IS NOT NULL AND claim_token <> ${token}),
          claim_token = ${token}, claimed_by = ${lease.runId}, revision = revision + 1,
          occurrence_at = coalesce(occurrence_at, CAST(next_fire_at AS INTEGER))
        WHERE ${holdsLease(lease)} AND id IN (
          SELECT id FROM (
            SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS bytes_before FROM (
              SELECT * FROM (${waiting} LIMIT ${Math.floor(maxRows / 2)})
              UNION ALL SELECT * FROM (${due(page, free)})
              LIMIT ${maxRows}))
          WHERE bytes_before < ${maxBytes})
        RETURNING *, ${BYTES} AS bytes, ${IS_UNTIMED} AS untimed, (
          SELECT json_group_array(destination_id) FROM (
            ${MARKERS} AND occurrence_at = notifications.occurrence_at
            UNION ALL ${MARKERS} AND ${IS_UNTIMED} AND untimed)) AS markers,
          ${MARKED_AT} AS marked_at`,
  );
  return mapResult(claimed, (rows) => rows.sort(byUrgency));
}

function byUrgency(a: ClaimedRow, b: ClaimedRow): number {
  return (a.rank ?? 0) - (b.rank ?? 0) || a.occurrence_at - b.occurrence_at;
}

function due({ lease, now, maxRows, only }: PageRequest, free: SQL): SQL {
  const scope = only ? sql`id IN ${listOf(only)} AND next_fire_at <= ${now} AND paused = 0` : dueBy(now);
  return sql`SELECT id, ${BYTES} AS bytes FROM notifications
    WHERE ${scope} AND ${free} AND (claim_token IS NOT NULL OR claimed_by IS NOT ${lease.runId})
    ORDER BY rank, next_fire_at LIMIT ${maxRows}`;
}

/** Hops from one awaited lane to the next, so the rows behind a lane that is still closed are never read. */
function released({ lease, soon }: PageRequest, free: SQL): SQL {
  const laneAfter = (lane: SQL) =>
    sql`(SELECT min(waiting_on) FROM notifications WHERE waiting_on > ${lane} AND paused = 0)`;
  return sql`SELECT id, ${BYTES} AS bytes FROM (
      WITH RECURSIVE awaited (name) AS (
        SELECT ${laneAfter(sql`''`)} UNION ALL SELECT ${laneAfter(sql`name`)} FROM awaited WHERE name IS NOT NULL)
      SELECT name FROM awaited WHERE NOT EXISTS (
        SELECT 1 FROM duebell_lanes WHERE lane = name
          AND (held_since IS NOT NULL OR not_before > ${soon} OR worked_by <> ${lease.runId} AND worked_by IN ${LIVE_RUNS})))
    CROSS JOIN notifications ON waiting_on = name WHERE paused = 0 AND ${free}`;
}

/** For each held lane, a row for the destination that comes after the one last probed. */
function probes({ soon }: PageRequest, free: SQL): SQL {
  const rowAfter = (destination: SQL) => sql`(SELECT id FROM notifications
    WHERE waiting_on = lane AND waiting_for > ${destination} AND paused = 0 AND ${free} ORDER BY waiting_for LIMIT 1)`;
  return sql`SELECT id, ${BYTES} AS bytes FROM (
      SELECT coalesce(${rowAfter(sql`probed`)}, ${rowAfter(sql`''`)}) AS chosen FROM duebell_lanes INDEXED BY duebell_held
      WHERE held_since IS NOT NULL AND not_before <= ${soon} ORDER BY tried_at LIMIT -1)
    CROSS JOIN notifications ON id = chosen`;
}
