// A lane's state is stored in `duebell_lanes`, and its hold, if it has one, in `held_destinations`. These are the
// statements on lanes that are not the sender's alone.

import { type SQL, sql } from "drizzle-orm";
import { groupBy } from "../notification/group-by.ts";
import type { LaneState } from "../notification/send.ts";
import { constant, mapResult, type Operation, query, queryCount, write } from "../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../runtime/lease-statements.ts";
import { MINUTE, startOfMinute } from "../schedule/time.ts";
import { forEachItem, itemFields, jsonObject, listOf } from "./json-rows.ts";
import { IS_CLAIMED } from "./sends.ts";

/** Rows whose failures caused a hold are in backoff, and need a tick or two to come back and join the line. */
const IDLE_HOLD_MS = 2 * MINUTE;

/** The columns of `LaneState` that the sender writes. */
export const LEARNED = [
  ...["failures", "error_code", "refusal", "not_before", "tried_at", "succeeded_at", "reply"],
  ...["told_since", "told_at"],
] as const;

export const LANES_WITH_HOLDS = sql`duebell_lanes AS known LEFT JOIN held_destinations AS hold ON hold.lane = known.lane`;
/** For a row of `LANES_WITH_HOLDS`: its `LaneState`, as JSON. */
export const LANE_STATE = sql`json_set(${jsonObject([...LEARNED, "tenant"], "known")}, '$.held_since', hold.held_since,
  '$.asked_until', coalesce(hold.not_before, 0))`;

/** The FROM and WHERE of a lane's line. */
export const lineOf = (lane: SQL) => sql`FROM duebell_sends WHERE duebell_sends.lane = ${lane} AND state = 'waiting'`;
export const hasFreeSend = (lane: SQL) => sql`EXISTS (SELECT 1 ${lineOf(lane)} AND NOT ${IS_CLAIMED})`;
/** The FROM and WHERE of the lanes within a provider's that have sends, as `part`. */
export const partsOf = (provider: SQL) =>
  sql`FROM duebell_lanes AS part WHERE part.within = ${provider} AND part.next_at IS NOT NULL`;

/** A table, `busy`, of the lanes that have a line of their own. `provider` is their provider's lane, or themselves. */
export const BUSY_LANES = sql`(
  SELECT lane, channel, lane AS provider, next_at FROM duebell_lanes INDEXED BY duebell_lanes_to_serve
  WHERE next_at IS NOT NULL AND within IS NULL
  UNION ALL SELECT lane, channel, within, next_at FROM duebell_lanes INDEXED BY duebell_lanes_within
  WHERE next_at IS NOT NULL AND within IS NOT NULL) AS busy`;

/** 1 if any lane has sends, or any of this channel's, and otherwise 0. As a LIMIT it saves an idle run its seeks. */
export function anyIsBusy(channel?: string): SQL {
  return sql`EXISTS (SELECT 1 FROM duebell_lanes INDEXED BY duebell_lanes_to_serve
    WHERE next_at IS NOT NULL AND within IS NULL AND ${channel === undefined ? sql`true` : sql`channel = ${channel}`})`;
}

/** A condition on `busy`. */
export const IS_HELD = sql`EXISTS (SELECT 1 FROM held_destinations WHERE lane IN (busy.lane, busy.provider))`;

export interface NewLane {
  lane: string;
  channel: string;
  within: string | undefined;
  host: string | undefined;
  /** Null unless it can be one tenant's alone. Empty for a row that has no tenant. */
  tenant: string | null;
  /** When its send became due. A lane whose line was empty takes its place among the lanes by this. */
  at: number;
}

/**
 * For the lanes that sends have just joined, with an entry for each send. The name of a Slack conversation's can be a user's
 * address, so it is stored only if a send did join: the row may have been erased since it was read.
 */
export function addLanes(joined: NewLane[], lease: LeaseId, now: number): Operation {
  const lanes = [...groupBy(joined, ({ lane }) => lane).values()].map(([first, ...rest]) => ({
    ...first,
    tenant: rest.every(({ tenant }) => tenant === first.tenant) ? first.tenant : "",
    at: Math.floor(Math.min(first.at, ...rest.map(({ at }) => at))),
  }));
  const tenant = sql`iif(excluded.tenant IS NULL OR tenant IS NULL OR tenant = excluded.tenant, excluded.tenant, '')`;
  const adding = forEachItem(
    lanes,
    (item) => sql`INSERT INTO duebell_lanes (lane, channel, within, host, tenant)
      SELECT ${itemFields(["lane", "channel", "within", "host", "tenant"])} FROM ${item} WHERE ${holdsLease(lease)}
        AND (item.value ->> 'channel' <> 'slack' OR item.value ->> 'within' IS NULL
          OR EXISTS (SELECT 1 ${lineOf(sql`item.value ->> 'lane'`)}))
      ON CONFLICT DO UPDATE SET (channel, within, host, tenant) = (excluded.channel, excluded.within, excluded.host, ${tenant})
      WHERE channel IS NULL OR tenant IS NOT ${tenant}`,
  );
  return write(...adding, ...placeLanes(lanes, lease, now));
}

/**
 * Works out `next_at` and `rank` afresh, for lanes whose line or state has changed. A lane keeps its place until it is
 * tried, and one that is held is never urgent. A provider's lane is no sooner than the first of the lanes within it, so
 * those are done first.
 */
export function placeLanes(
  lanes: { lane: string; within?: string; at?: number }[],
  lease: LeaseId,
  now: number,
): SQL[] {
  const own = sql`own.lane`;
  const firstPart = (rank: number) =>
    sql`iif(own.within IS NULL, (SELECT min(next_at) ${partsOf(own)} AND rank = ${rank}), NULL)`;
  const place = (item: SQL) => sql`UPDATE duebell_lanes SET rank = fresh.rank, next_at = fresh.next_at FROM (
      SELECT lane, coalesce(front, urgent IS NULL) OR lane IN (SELECT lane FROM held_destinations) AS rank,
        iif(coalesce(front, urgent, other) IS NULL, NULL, max(place, coalesce(min(urgent, other), urgent, other, 0))) AS next_at
      FROM (SELECT own.lane, max(not_before, tried_at, min(coalesce(next_at, item.value ->> 'at', ${now}), ${now})) AS place,
          (SELECT min(rank, 1) ${lineOf(own)} ORDER BY rank LIMIT 1) AS front, ${firstPart(0)} AS urgent, ${firstPart(1)} AS other
        FROM ${item} CROSS JOIN duebell_lanes AS own ON own.lane = item.value ->> 'lane' LIMIT -1) LIMIT -1) AS fresh
    WHERE duebell_lanes.lane = fresh.lane AND (duebell_lanes.rank, duebell_lanes.next_at) IS NOT (fresh.rank, fresh.next_at)
      AND ${holdsLease(lease)}`;
  return [true, false].flatMap((isPart) =>
    forEachItem(
      lanes.filter(({ within }) => Boolean(within) === isPart).map(({ lane, at }) => ({ lane, at })),
      place,
    ),
  );
}

export function readLaneStates(names: string[]): Operation<Map<string, LaneState>> {
  if (names.length === 0) return constant(new Map());
  const found = query<{ lane: string; state: string }>(
    sql`SELECT known.lane, ${LANE_STATE} AS state FROM ${LANES_WITH_HOLDS} WHERE known.lane IN ${listOf(names)}`,
  );
  return mapResult(found, (rows) => new Map(rows.map(({ lane, state }) => [lane, JSON.parse(state)])));
}

/** Whether a lane of these channels could be served by `time`, and no run is working it. */
export function anyLaneToServe(channels: string[], time: number): Operation<boolean> {
  const found = query(sql`SELECT 1 FROM duebell_lanes AS top INDEXED BY duebell_lanes_to_serve
    WHERE channel IN ${listOf(channels)}
      AND reply IN ('answered', 'none', 'timed_out') AND rank IN (0, 1) AND next_at <= ${time} AND within IS NULL
      AND (worked_by IS NULL OR worked_by NOT IN ${LIVE_RUNS}) AND (${hasFreeSend(sql`top.lane`)}
        OR EXISTS (SELECT 1 ${partsOf(sql`top.lane`)} AND part.next_at <= ${time} AND ${hasFreeSend(sql`part.lane`)}))
    LIMIT ${anyIsBusy()}`);
  return mapResult(found, (rows) => rows.length > 0);
}

/** The providers' lanes that are not held and have sends, up to `most`. */
export function listOpenProviders(most: number): Operation<{ lane: string; channel: string }[]> {
  return query(sql`SELECT lane, channel FROM duebell_lanes INDEXED BY duebell_lanes_to_serve
    WHERE next_at IS NOT NULL AND within IS NULL AND lane NOT IN (SELECT lane FROM held_destinations) LIMIT ${most}`);
}

/** Counts the sends in line at these providers, on lanes that are not held. It gives up at `most`. */
export function countInLines(providers: string[], most: number): Operation<number> {
  if (providers.length === 0) return constant(0);
  return queryCount(sql`SELECT count(*) AS count FROM (SELECT 1 FROM duebell_sends WHERE state = 'waiting' AND lane IN (
    SELECT value FROM ${listOf(providers)} UNION ALL SELECT lane FROM duebell_lanes
    WHERE within IN ${listOf(providers)} AND next_at IS NOT NULL AND lane NOT IN (SELECT lane FROM held_destinations)) LIMIT ${most})`);
}

/**
 * Ends the holds that no send has waited for lately, and gives them. A tenant's own hold stays: it troubles nobody, and
 * its age tells the app how long the endpoint has been down.
 */
export function endIdleHolds(lease: LeaseId, now: number): Operation<{ lane: string; error_code: string | null }[]> {
  const held = sql`hold.lane`;
  return query(sql`DELETE FROM held_destinations WHERE lane IN (
      SELECT lane FROM held_destinations AS hold INDEXED BY duebell_shared_holds WHERE tenant IS NULL AND not_before <= ${now}
        AND max(held_since, coalesce((SELECT tried_at FROM duebell_lanes WHERE lane = hold.lane), 0))
          < ${startOfMinute(now) - IDLE_HOLD_MS + MINUTE}
        AND NOT EXISTS (SELECT 1 ${lineOf(held)})
        AND NOT EXISTS (SELECT 1 ${partsOf(held)} AND EXISTS (SELECT 1 ${lineOf(sql`part.lane`)})))
    AND ${holdsLease(lease)} RETURNING lane, error_code`);
}

/** Makes the next probe of every hold due, unless its provider has asked for a pause. */
export function probeEveryHold(lease: LeaseId, now: number): Operation {
  const held = sql`(SELECT lane FROM held_destinations WHERE not_before <= ${now} AND ${holdsLease(lease)})`;
  return write(
    sql`UPDATE duebell_lanes SET not_before = 0, next_at = min(next_at, ${now}) WHERE lane IN ${held}`,
    sql`UPDATE duebell_lanes SET next_at = min(next_at, max(not_before, ${now}))
      WHERE lane IN (SELECT within FROM duebell_lanes WHERE lane IN ${held})`,
  );
}

/** Deletes the lanes that are named after the Slack conversations that `destinations` selects. A trigger ends their holds. */
export function forgetSlackLanes(destinations: SQL): SQL {
  return sql`DELETE FROM duebell_lanes WHERE EXISTS (${destinations})
    AND lane GLOB 'slack[:#]*' AND substr(lane, instr(lane, ':') + 1) IN (${destinations})`;
}
