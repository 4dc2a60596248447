import { type SQL, sql } from "drizzle-orm";
import type { lanes } from "../../../drizzle/lanes.ts";
import { constant, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields, listOf } from "../json-rows.ts";

/** What runs have learned about a lane. */
export type LaneState = Omit<typeof lanes.$inferSelect, "lane" | "worked_by">;

export interface StoredLane extends LaneState {
  lane: string;
  /** The live run that is working it, if it is paced. */
  worked_by: string | null;
}

export interface LaneChange extends LaneState {
  lane: string;
  /** What `held_since` was when this run last knew it. */
  known_held_since: number | null;
}

const LEARNED = [
  "failures",
  "held_since",
  "error_code",
  "refusal",
  "probed",
  "probes",
  "latency_ms",
  "not_before",
  "tried_at",
  "succeeded_at",
];
const STORED = sql`lane, ${columnList(LEARNED)}, iif(worked_by IN ${LIVE_RUNS}, worked_by, NULL) AS worked_by`;

export function readLanes(names: string[]): Operation<StoredLane[]> {
  if (names.length === 0) return constant([]);
  return query<StoredLane>(sql`SELECT ${STORED} FROM duebell_lanes WHERE lane IN ${listOf(names)}`);
}

export function readHeldLanes(): Operation<StoredLane[]> {
  return query<StoredLane>(
    sql`SELECT ${STORED} FROM duebell_lanes INDEXED BY duebell_held WHERE held_since IS NOT NULL`,
  );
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

/** A change is dropped if an operator or another run has held or released the lane in the meantime. */
export function saveLanes(changes: LaneChange[], lease: LeaseId): Operation {
  const excluded = columnList(LEARNED.map((column) => `excluded.${column}`));
  return write(
    ...forEachItem(
      changes,
      (item) => sql`INSERT INTO duebell_lanes (lane, ${columnList(LEARNED)})
        SELECT ${itemFields(["lane", ...LEARNED])} FROM ${item}
        WHERE ${holdsLease(lease)} AND item.value ->> 'known_held_since' IS (
          SELECT held_since FROM duebell_lanes WHERE lane = item.value ->> 'lane')
        ON CONFLICT DO UPDATE SET (${columnList(LEARNED)}) = (${excluded})`,
    ),
  );
}

export function leaveLanes(names: string[], { runId }: LeaseId): Operation {
  if (names.length === 0) return write();
  return write(sql`UPDATE duebell_lanes SET worked_by = NULL WHERE lane IN ${listOf(names)} AND worked_by = ${runId}`);
}

/** A condition on a lane: it is named after one of the Slack conversations that `destinations` selects. */
export function isSlackLaneOf(destinations: SQL): SQL {
  return sql`lane GLOB 'slack[:#]*' AND substr(lane, instr(lane, ':') + 1) IN (${destinations})`;
}
