import { sql } from "drizzle-orm";
import type { lanes } from "../../../drizzle/lanes.ts";
import { type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields, listOf } from "../json-rows.ts";

export type LaneState = typeof lanes.$inferSelect;

const LEARNED = ["failures", "held_since", "error_code", "probed", "not_before", "tried_at", "succeeded_at"];

/** Reads lanes, first taking those of `paced` that no live run is working. */
export function loadLanes(names: string[], paced: string[], lease: LeaseId): Operation<LaneState[]> {
  return query<LaneState>(
    ...forEachItem(
      paced,
      (item) => sql`INSERT INTO duebell_lanes (lane, worked_by) SELECT item.value, ${lease.runId} FROM ${item}
        WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET worked_by = excluded.worked_by WHERE worked_by IS NULL OR worked_by NOT IN ${LIVE_RUNS}`,
    ),
    sql`SELECT * FROM duebell_lanes WHERE lane IN ${listOf(names)}`,
  );
}

export function saveLanes(states: LaneState[], lease: LeaseId): Operation {
  const excluded = columnList(LEARNED.map((column) => `excluded.${column}`));
  return write(
    ...forEachItem(
      states,
      (item) => sql`INSERT INTO duebell_lanes (lane, ${columnList(LEARNED)})
        SELECT ${itemFields(["lane", ...LEARNED])} FROM ${item} WHERE ${holdsLease(lease)}
        ON CONFLICT DO UPDATE SET (${columnList(LEARNED)}) = (${excluded})`,
    ),
  );
}

export function leaveLanes(names: string[], { runId }: LeaseId): Operation {
  if (names.length === 0) return write();
  return write(sql`UPDATE duebell_lanes SET worked_by = NULL WHERE lane IN ${listOf(names)} AND worked_by = ${runId}`);
}
