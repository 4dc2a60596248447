import { sql } from "drizzle-orm";
import type { ClaimedRow } from "../../notification/row.ts";
import { ITEMS, readItems } from "../../planner/digests/sql.ts";
import { constant, mapResult, type Operation, query } from "../../runtime/database.ts";
import { listOf } from "../json-rows.ts";
import { BYTES, MARKED, MARKED_AT, OWN_TIME } from "../queue/claims.ts";

/** These rows as a claim would give them, with the digests that have taken any. It claims nothing, and omits dead letters. */
export function readAsClaimed(ids: string[]): Operation<ClaimedRow[]> {
  if (ids.length === 0) return constant([]);
  const found = query<Omit<ClaimedRow, "items"> & { own_time: number; items: string | null }>(sql`SELECT *,
      ${OWN_TIME} AS own_time, ${BYTES} AS bytes, ${MARKED} AS markers, ${MARKED_AT} AS marked_at, ${ITEMS} AS items
    FROM notifications WHERE +next_fire_at IS NOT NULL AND id IN (
      SELECT value FROM ${listOf(ids)} UNION SELECT digest_id FROM notifications WHERE id IN ${listOf(ids)})`);
  return mapResult(found, (rows) =>
    rows.map(({ own_time, items, ...row }) => ({ ...row, occurrence_at: own_time, items: readItems(items) })),
  );
}
