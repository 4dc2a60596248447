// Rule 2, finding the lanes to serve; rule 7, working a paced provider; and saving what a run has learned.

import { type SQL, sql } from "drizzle-orm";
import { REPLIES } from "../../../drizzle/lanes.ts";
import type { LaneState } from "../../notification/send.ts";
import { constant, mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields, listOf } from "../../store/json-rows.ts";
import {
  anyIsBusy,
  hasFreeSend,
  LANE_STATE,
  LANES_WITH_HOLDS,
  LEARNED,
  lineOf,
  partsOf,
  placeLanes,
} from "../../store/lanes.ts";
import { IS_CLAIMED } from "../../store/sends.ts";

/** Lanes that time out share two connections, so a few of them are enough to choose from. */
const TIMED_OUT_LANES_READ = 4;

export interface FoundLane {
  lane: string;
  channel: string;
  state: LaneState;
  host_state: LaneState | null;
  /** The live run that is working it, if it is paced. */
  worked_by: string | null;
  /** Its own line has a send that no run has claimed. */
  has_work: number;
  rank: number;
  next_at: number | null;
}

/**
 * Up to `limit` of a channel's lanes for each kind of latest reply, whose time is oldest, and as many of the lanes within
 * each. Those whose line has been emptied are among them, to be taken off the list.
 */
export function findLanes(channel: string, upTo: number, limit: number): Operation<FoundLane[]> {
  const [top, part] = [sql`top.lane`, sql`part.lane`];
  const partsToServe = sql`${partsOf(top)} AND part.rank IN (0, 1) AND part.next_at <= ${upTo}
    AND (${hasFreeSend(part)} OR NOT EXISTS (SELECT 1 ${lineOf(part)}))`;
  const isEmpty = sql`NOT EXISTS (SELECT 1 ${lineOf(top)}) AND NOT EXISTS (SELECT 1 ${partsOf(top)})`;
  const oldest = (reply: string, order: SQL) => sql`SELECT * FROM (
    SELECT lane FROM duebell_lanes AS top INDEXED BY duebell_lanes_to_serve
    WHERE channel = ${channel} AND reply = ${reply} AND rank IN (0, 1) AND next_at <= ${upTo} AND within IS NULL
      AND (${hasFreeSend(top)} OR EXISTS (SELECT 1 ${partsToServe}) OR ${isEmpty}) ORDER BY ${order})`;
  const tops = REPLIES.map((reply) =>
    oldest(
      reply,
      reply === "timed_out" ? sql`failures, next_at LIMIT ${TIMED_OUT_LANES_READ}` : sql`rank, next_at LIMIT ${limit}`,
    ),
  );
  return readLanes(sql`SELECT name.value AS name FROM (${sql.join(tops, sql` UNION ALL `)} LIMIT -${anyIsBusy(channel)}) AS top, json_each((
    SELECT json_insert(json_group_array(lane), '$[#]', top.lane)
    FROM (SELECT lane ${partsToServe} ORDER BY rank, next_at LIMIT ${limit}))) AS name`);
}

/** The lanes in which these rows have a send that no run has claimed, and their providers' lanes. */
export function findLanesOf(ids: string[], channels: string[]): Operation<FoundLane[]> {
  return readLanes(sql`SELECT DISTINCT name.value AS name
    FROM (SELECT id, coalesce(parent_id, id) AS notification_id, occurrence_at FROM notifications WHERE id IN ${listOf(ids)})
    CROSS JOIN duebell_sends AS send USING (notification_id, occurrence_at)
    CROSS JOIN duebell_lanes AS own ON own.lane = send.lane, json_each(json_array(own.lane, own.within)) AS name
    WHERE +state = 'waiting' AND NOT ${IS_CLAIMED} AND own.channel IN ${listOf(channels)}`);
}

/** Takes those of these paced lanes that no live run is working, and reads them all again. */
export function takeLanes(providers: string[], all: string[], lease: LeaseId): Operation<FoundLane[]> {
  if (providers.length === 0) return constant([]);
  const taking = write(sql`UPDATE duebell_lanes SET worked_by = ${lease.runId}
    WHERE lane IN ${listOf(providers)} AND (worked_by IS NULL OR worked_by NOT IN ${LIVE_RUNS}) AND ${holdsLease(lease)}`);
  return mapResult(together(taking, readLanes(sql`SELECT value AS name FROM ${listOf(all)}`)), ([, lanes]) => lanes);
}

export function leaveLanes(names: string[], { runId }: LeaseId): Operation {
  if (names.length === 0) return write();
  return write(sql`UPDATE duebell_lanes SET worked_by = NULL WHERE lane IN ${listOf(names)} AND worked_by = ${runId}`);
}

function readLanes(names: SQL): Operation<FoundLane[]> {
  type Stored = Omit<FoundLane, "state" | "host_state"> & { state: string; host_state: string | null };
  const found = query<Stored>(sql`SELECT *, iif(host IS NULL, NULL,
      (SELECT ${LANE_STATE} FROM ${LANES_WITH_HOLDS} WHERE known.lane = found.host)) AS host_state
    FROM (SELECT known.lane, channel, host, rank, next_at, ${LANE_STATE} AS state, ${hasFreeSend(sql`known.lane`)} AS has_work,
        iif(worked_by IS NOT NULL AND worked_by IN ${LIVE_RUNS}, worked_by, NULL) AS worked_by
      FROM (${names}) CROSS JOIN ${LANES_WITH_HOLDS} WHERE known.lane = name) AS found`);
  return mapResult(found, (rows) =>
    rows.map((row) => ({ ...row, state: JSON.parse(row.state), host_state: JSON.parse(row.host_state ?? "null") })),
  );
}

export interface LaneChange {
  lane: string;
  within: string | undefined;
  state: LaneState;
  /** What this run last knew D1 to have. */
  before: LaneState;
  /** The tenant whose own affair its hold is. */
  owner: string | null;
}

/**
 * Gives the lanes that were saved. One is not if an operator has released it meanwhile, or another run has held or
 * released it, since what this run knows of it is then out of date.
 */
export function saveLanes(changes: LaneChange[], lease: LeaseId, now: number): Operation<Set<string>> {
  const items = changes
    .filter(({ state, before }) => state !== before)
    .map(({ lane, state, before, owner }) => ({ ...state, lane, was_held_since: before.held_since, owner }));
  const begunOrEnded = items.filter(({ held_since, was_held_since }) => held_since !== was_held_since);
  const isThatHold = (since: string) =>
    sql`(SELECT held_since FROM held_destinations AS hold WHERE hold.lane = item.value ->> 'lane') IS item.value ->> ${since}`;
  const hold = itemFields(["error_code", "asked_until", "owner"]);

  const holds = write(
    ...forEachItem(
      begunOrEnded.filter(({ was_held_since }) => was_held_since !== null),
      (item) => sql`DELETE FROM held_destinations WHERE ${holdsLease(lease)}
        AND lane IN (SELECT item.value ->> 'lane' FROM ${item} WHERE ${isThatHold("was_held_since")})`,
    ),
    ...forEachItem(
      items.filter(({ held_since }) => held_since !== null),
      (item) => sql`INSERT INTO held_destinations (lane, held_since, error_code, not_before, tenant)
        SELECT lane, item.value ->> 'held_since', ${hold} FROM ${item} CROSS JOIN duebell_lanes ON lane = item.value ->> 'lane'
        WHERE ${holdsLease(lease)} AND (item.value ->> 'held_since' IS NOT item.value ->> 'was_held_since' OR ${isThatHold("held_since")})
        ON CONFLICT DO UPDATE SET (error_code, not_before, tenant) = (excluded.error_code, excluded.not_before, excluded.tenant)
        WHERE (error_code, not_before, tenant) IS NOT (excluded.error_code, excluded.not_before, excluded.tenant)`,
    ),
  );
  const saved: Operation<Set<string>> = {
    statements: forEachItem(
      items,
      (item) => sql`UPDATE duebell_lanes SET (${columnList(LEARNED)}) = (${itemFields(LEARNED)}) FROM ${item}
        WHERE duebell_lanes.lane = item.value ->> 'lane' AND ${isThatHold("held_since")} AND ${holdsLease(lease)} RETURNING lane`,
    ),
    read: (rows) => new Set((rows.flat() as { lane: string }[]).map(({ lane }) => lane)),
  };
  return mapResult(together(holds, saved, write(...placeLanes(changes, lease, now))), ([, names]) => names);
}
