// A lane's state is stored in `duebell_lanes`, and its hold, if it has one, in `held_destinations`. While it is held,
// all that closes it is kept with the hold. So an operator who deletes the hold leaves an open lane.

import { type SQL, sql } from "drizzle-orm";
import type { lanes } from "../../../drizzle/lanes.ts";
import { constant, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields, listOf } from "../json-rows.ts";

/** What runs have learned about a lane. */
export type LaneRecord = Omit<typeof lanes.$inferSelect, "lane" | "worked_by"> & { held_since: number | null };

export interface StoredLane extends LaneRecord {
  lane: string;
  /** The live run that is working it, if it is paced. */
  worked_by: string | null;
}

export interface LaneChange extends LaneRecord {
  lane: string;
  /** The hold that this run last knew it to have. */
  was_held_since: number | null;
  /** The tenant whose own affair its hold is. */
  owner: string | null;
}

const OF_HOLD = ["lane", "error_code", "held_since", "not_before", "tenant"];
const OF_HOLD_UPDATE = ["error_code", "not_before", "tenant"];
const OF_LANE = ["failures", "error_code", "refusal", "failed_for", "probes", "probe_by"].concat([
  "not_before",
  "tried_at",
  "succeeded_at",
  "last_tenants",
  "tenant",
  "told_since",
  "told_at",
]);

function read(names: SQL): Operation<StoredLane[]> {
  return query<StoredLane>(sql`SELECT name.value AS lane, held_since, refusal, probe_by, last_tenants,
      known.tenant, told_since, coalesce(told_at, 0) AS told_at,
      coalesce(hold.error_code, known.error_code) AS error_code, coalesce(hold.not_before, known.not_before) AS not_before,
      coalesce(failures, 0) AS failures, coalesce(failed_for, '') AS failed_for, coalesce(probes, 0) AS probes,
      coalesce(tried_at, 0) AS tried_at, coalesce(succeeded_at, 0) AS succeeded_at,
      iif(worked_by IN ${LIVE_RUNS}, worked_by, NULL) AS worked_by
    FROM ${names} AS name LEFT JOIN duebell_lanes AS known ON known.lane = name.value
    LEFT JOIN held_destinations AS hold ON hold.lane = name.value WHERE coalesce(known.lane, hold.lane) IS NOT NULL`);
}

export function readLanes(names: string[]): Operation<StoredLane[]> {
  return names.length === 0 ? constant([]) : read(listOf(names));
}

export function readHeldLanes(): Operation<StoredLane[]> {
  return read(sql`(SELECT lane AS value FROM held_destinations INDEXED BY duebell_shared_holds WHERE tenant IS NULL)`);
}

/** With tenants' own holds, which are probed only while a row waits for them. */
export function readHoldsToProbe(): Operation<StoredLane[]> {
  return read(sql`(SELECT lane AS value FROM held_destinations
    WHERE tenant IS NULL OR EXISTS (SELECT 1 FROM notifications WHERE lines IS NOT NULL))`);
}

/** Takes those of these paced lanes that no live run is working. */
export function takeLanes(names: string[], lease: LeaseId): Operation {
  return write(
    ...forEachItem(
      names,
      (item) => sql`INSERT INTO duebell_lanes (lane, worked_by) SELECT item.value, ${lease.runId} FROM ${item}
        WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET worked_by = excluded.worked_by WHERE worked_by IS NULL OR worked_by NOT IN ${LIVE_RUNS}`,
    ),
  );
}

export function leaveLanes(names: string[], { runId }: LeaseId): Operation {
  if (names.length === 0) return write();
  return write(sql`UPDATE duebell_lanes SET worked_by = NULL WHERE lane IN ${listOf(names)} AND worked_by = ${runId}`);
}

/** A hold that an operator or another run has ended meanwhile is not made again. */
export function saveLanes(changes: LaneChange[], lease: LeaseId): Operation {
  const holds = changes.filter(({ held_since }) => held_since !== null).map((one) => ({ ...one, tenant: one.owner }));
  const ended = changes.filter(({ held_since, was_held_since }) => held_since === null && was_held_since !== null);
  const isThatHold = sql`held_destinations.lane = item.value ->> 'lane' AND ${holdsLease(lease)}`;
  return write(
    ...forEachItem(
      changes.map((one) => (one.held_since === null ? one : { ...one, failures: 0, error_code: null, not_before: 0 })),
      (item) => sql`INSERT INTO duebell_lanes (lane, ${columnList(OF_LANE)})
        SELECT ${itemFields(["lane", ...OF_LANE])} FROM ${item} WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET (${columnList(OF_LANE)}) = (${columnList(OF_LANE.map((column) => `excluded.${column}`))})`,
    ),
    ...forEachItem(
      ended,
      (item) => sql`DELETE FROM held_destinations WHERE lane IN (SELECT item.value ->> 'lane' FROM ${item})
        AND ${holdsLease(lease)}`,
    ),
    ...forEachItem(
      holds.filter(({ held_since, was_held_since }) => held_since !== was_held_since),
      (item) => sql`INSERT INTO held_destinations (${columnList(OF_HOLD)})
        SELECT ${itemFields(OF_HOLD)} FROM ${item} WHERE ${holdsLease(lease)} ON CONFLICT DO NOTHING`,
    ),
    ...forEachItem(
      holds,
      (item) => sql`UPDATE held_destinations SET (${columnList(OF_HOLD_UPDATE)}) = (${itemFields(OF_HOLD_UPDATE)})
        FROM ${item} WHERE ${isThatHold} AND (${columnList(OF_HOLD_UPDATE)}) IS NOT (${itemFields(OF_HOLD_UPDATE)})`,
    ),
  );
}

/** Deletes what is stored about the lanes that are named after the Slack conversations that `destinations` selects. */
export function forgetSlackLanes(destinations: SQL): SQL[] {
  return ["duebell_lanes", "held_destinations"].map(
    (table) => sql`DELETE FROM ${sql.raw(table)} WHERE EXISTS (${destinations})
      AND lane GLOB 'slack[:#]*' AND substr(lane, instr(lane, ':') + 1) IN (${destinations})`,
  );
}
