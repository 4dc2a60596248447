import { sql } from "drizzle-orm";
import { mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import { forEachItem, listOf } from "../json-rows.ts";
import { type Claim, claimOf, TOUCHED } from "./claims.ts";
import type { Subject } from "./delivery-records.ts";

export interface OpenRequest {
  key: string;
  members: Subject[];
  memo: string;
  expires_at: number;
}

export interface Opening {
  /** If so, the request is stored and may be sent. If not, the other fields say what stood in its way. */
  opened: boolean;
  /** A request that already carries one of these sends, now marked as repeated. */
  earlier?: OpenRequest;
  /** Sends that must not be made, by delivery key: their row has changed, or they have a marker after all. */
  obstacles: Map<string, "touched" | "delivered">;
}

/** A key is opened again once it is closed, so a closing that comes late says which opening it means. */
export interface Closing extends Pick<OpenRequest, "key" | "expires_at"> {
  /** Close it only if this attempt is still the only one that was ever made. */
  onlyAttempt?: string;
}

/** Writes a request down before it is sent. `claims` are the members' rows, in the same order. */
export function openRequest(
  request: OpenRequest,
  attempt: string,
  claims: Claim[],
  batched: boolean,
): Operation<Opening> {
  const { key, members, memo, expires_at } = request;
  const keys = listOf(members.map((member) => member.delivery_key));
  const batchesWithThem = sql`SELECT batch.key FROM duebell_open_requests AS batch INDEXED BY duebell_open_batches,
    json_each(batch.members) AS member WHERE batch.size > 1 AND member.value ->> 'delivery_key' IN ${keys}`;
  const earlier = sql`SELECT key FROM duebell_open_requests
    WHERE key IN ${batched ? sql`(SELECT * FROM ${keys} UNION ALL ${batchesWithThem})` : keys}`;

  const sends = claims.map((claim, index) => ({ ...members[index], ...claimOf(claim) }));
  const obstacles = sql`SELECT * FROM (
      SELECT item.value ->> 'delivery_key' AS delivery_key, iif(EXISTS (
        SELECT 1 FROM duebell_deliveries WHERE notification_id = item.value ->> 'notification_id'
          AND occurrence_at = item.value ->> 'occurrence_at' AND destination_id = item.value ->> 'destination_id'
          AND attempt = 'delivered'), 'delivered', iif(${TOUCHED}, 'touched', NULL)) AS obstacle
      FROM json_each(${JSON.stringify(sends)}) AS item)
    WHERE obstacle IS NOT NULL`;

  const results = together(
    // This call may be a retry of one that committed and lost its reply. Nothing was sent then, so that entry is
    // removed.
    write(sql`DELETE FROM duebell_open_requests WHERE key = ${key} AND opened_by = ${attempt}`),
    query<{ delivery_key: string; obstacle: "touched" | "delivered" }>(obstacles),
    query<Omit<OpenRequest, "members"> & { members: string }>(
      sql`UPDATE duebell_open_requests SET opened_by = NULL WHERE key = (${earlier} LIMIT 1)
          RETURNING key, members, memo, expires_at`,
    ),
    query(
      sql`INSERT OR REPLACE INTO duebell_open_requests (key, opened_by, expires_at, size, members, memo)
          SELECT ${key}, ${attempt}, ${expires_at}, ${members.length}, ${JSON.stringify(members)}, ${memo}
          WHERE NOT EXISTS (${earlier}) AND NOT EXISTS (${obstacles}) RETURNING 1`,
    ),
  );
  return mapResult(results, ([, blocked, [found], inserted]) => ({
    opened: inserted.length > 0,
    earlier: found && { ...found, members: JSON.parse(found.members) },
    obstacles: new Map(blocked.map((row) => [row.delivery_key, row.obstacle])),
  }));
}

export function closeRequests(closings: Closing[]): Operation {
  return write(
    ...forEachItem(
      closings.map(({ key, expires_at, onlyAttempt }) => ({ key, expires_at, onlyAttempt })),
      (item) => sql`DELETE FROM duebell_open_requests WHERE key IN (
        SELECT request.key FROM ${item} CROSS JOIN duebell_open_requests AS request ON request.key = item.value ->> 'key'
        WHERE expires_at = item.value ->> 'expires_at'
          AND (item.value ->> 'onlyAttempt' IS NULL OR opened_by = item.value ->> 'onlyAttempt'))`,
    ),
  );
}
