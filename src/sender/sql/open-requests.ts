// The journal: requests whose outcome is not known yet. ../open-request.ts says what is made of them.

import { type SQL, sql } from "drizzle-orm";
import { constant, mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields } from "../../store/json-rows.ts";
import type { OpenRequest } from "../open-request.ts";

const COLUMNS = ["idempotency_key", "tries", "members", "errors", "expires_at", "memo", "attempt"] as const;

/** What a request's row is to become, once the answer to its `attempt` is known. With no `next`, it is deleted. */
export interface Closing {
  key: string;
  attempt: string;
  next: OpenRequest | undefined;
}

/**
 * The requests of the sends that `keys` selects, if those went alone, and all the batches, which are few. It leaves out
 * the batches that this run is trying for the first time, since it has claimed all their members.
 */
export function readOpenRequests(keys: SQL | undefined, { runId }: LeaseId): Operation<OpenRequest[]> {
  if (!keys) return constant([]);
  const columns = sql`key, ${columnList(COLUMNS)}, opened_by IS NOT NULL AND opened_by IN ${LIVE_RUNS} AS is_in_flight`;
  const found = query<Omit<OpenRequest, "members"> & { members: string }>(sql`
    SELECT ${columns} FROM duebell_open_requests WHERE key GLOB 'batch_*' AND NOT (opened_by IS ${runId} AND tries = 1)
    UNION ALL SELECT ${columns} FROM duebell_open_requests
    WHERE EXISTS (SELECT 1 FROM duebell_open_requests WHERE key GLOB 'msg_*') AND key IN (${keys})`);
  return mapResult(found, (rows) => rows.map((row) => ({ ...row, members: JSON.parse(row.members) })));
}

/** Writes a try down before it is made. It answers false if the stored request is no longer the one that was read. */
export function openRequest(request: OpenRequest, read: OpenRequest | undefined, lease: LeaseId): Operation<boolean> {
  const { key, attempt } = request;
  const stored = sql`(SELECT attempt FROM duebell_open_requests WHERE key = ${key})`;
  const opened = query(sql`INSERT OR REPLACE INTO duebell_open_requests (key, ${columnList(COLUMNS)}, opened_by)
    SELECT ${key}, ${itemFields(COLUMNS)}, ${lease.runId} FROM json_each(${JSON.stringify([request])}) AS item
    WHERE ${holdsLease(lease)} AND (${stored} IS ${read?.attempt ?? null} OR ${stored} = ${attempt}) RETURNING 1`);
  return mapResult(opened, (rows) => rows.length > 0);
}

export function closeRequests(closings: Closing[], lease: LeaseId): Operation {
  const isThatTry = sql`stored.key = item.value ->> 'key' AND stored.attempt = item.value ->> 'attempt' AND ${holdsLease(lease)}`;
  return write(
    ...forEachItem(
      closings.filter(({ next }) => !next),
      (item) => sql`DELETE FROM duebell_open_requests WHERE key IN (
        SELECT stored.key FROM ${item} CROSS JOIN duebell_open_requests AS stored WHERE ${isThatTry})`,
    ),
    ...forEachItem(
      closings.filter(({ next }) => next),
      (item) => sql`UPDATE duebell_open_requests AS stored
        SET (${columnList(COLUMNS)}) = (${itemFields(COLUMNS, "$.next")}), opened_by = NULL FROM ${item} WHERE ${isThatTry}`,
    ),
  );
}
