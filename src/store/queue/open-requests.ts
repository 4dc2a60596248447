// The journal: requests whose outcome is not known yet. delivery/send/request.ts says how it is used.

import { type SQL, sql } from "drizzle-orm";
import { isBatchKey } from "../../notification/delivery-key.ts";
import { mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import { MINUTE } from "../../schedule/time.ts";
import { forEachItem, listOf } from "../json-rows.ts";
import type { Subject } from "../records.ts";
import { type Claim, claimOf, TOUCHED } from "./claims.ts";

export interface OpenRequest {
  key: string;
  /** Tells apart the bodies that have been tried under the key. */
  variant: string;
  members: Subject[];
  memo: string;
  expires_at: number;
}

/** What the journal has on a key that has been tried before. */
export interface KeyHistory {
  expires_at: number;
  dead_ends: number;
}

export interface NewRequest extends OpenRequest {
  attempt: string;
  now: number;
  /** The members' rows, in the same order. */
  claims: Claim[];
  /** `new_batch` binds the members to the key. `open_batch` is opened only while they are still bound to it. */
  kind: "single" | "new_batch" | "open_batch";
  /** Its members may have been in a batch. */
  batches: boolean;
}

export interface Opening {
  /** If so, the request is stored and may be sent. If not, `obstacles` or `otherKey` says what stood in its way. */
  opened: boolean;
  history: KeyHistory | undefined;
  /** The memo of the first try, for a request that has no variants. */
  firstMemo: string | undefined;
  /** Sends that must not be made, by delivery key: their row has changed, or they have a marker after all. */
  obstacles: Map<string, "touched" | "delivered">;
  /** A key in doubt, under which some of these sends must go. */
  otherKey: { key: string; deliveryKeys: string[] } | undefined;
}

/** What an attempt has shown. A key is opened again once it is closed, so `expires_at` says which opening is meant. */
export interface Closing extends Pick<OpenRequest, "key" | "variant" | "expires_at"> {
  attempt: string;
  /**
   * - `settled`: the key's outcome is known, or can no longer be learned.
   * - `not_accepted`: this attempt was not accepted, which says nothing of any other.
   * - `malformed`: this body is never accepted.
   * - `key_taken`: another body has the key.
   * - `dead_end`: the key is taken, and a body that was tried under it has failed.
   */
  finding: "settled" | "not_accepted" | "malformed" | "key_taken" | "dead_end";
}

const historyOf = (key: string) => sql`SELECT expires_at, dead_ends FROM duebell_open_batches WHERE key = ${key}
  UNION ALL SELECT expires_at, 0 FROM duebell_open_requests WHERE key = ${key} LIMIT 1`;

type Obstacle = { delivery_key: string; obstacle: "touched" | "delivered" };

function obstaclesTo(members: Subject[], claims: Claim[]): SQL {
  const sends = claims.map((claim, index) => ({ ...members[index], ...claimOf(claim) }));
  return sql`SELECT * FROM (
      SELECT item.value ->> 'delivery_key' AS delivery_key, iif(EXISTS (
        SELECT 1 FROM duebell_deliveries WHERE notification_id = item.value ->> 'notification_id'
          AND occurrence_at = item.value ->> 'occurrence_at' AND destination_id = item.value ->> 'destination_id'
          AND attempt = 'delivered'), 'delivered', iif(${TOUCHED}, 'touched', NULL)) AS obstacle
      FROM json_each(${JSON.stringify(sends)}) AS item)
    WHERE obstacle IS NOT NULL`;
}

const byKey = (rows: Obstacle[]) => new Map(rows.map((row) => [row.delivery_key, row.obstacle]));

/**
 * The check that `openRequest` makes, for a request that is not stored. `inDoubt` has the keys of those that were in a
 * stored request, whose outcome is unknown: the transport has been changed since.
 */
export function findObstacles(members: Subject[], claims: Claim[]) {
  const holding = query<{ delivery_keys: string }>(keysHolding(members, "", true));
  return mapResult(together(query<Obstacle>(obstaclesTo(members, claims)), holding), ([obstacles, found]) => ({
    obstacles: byKey(obstacles),
    inDoubt: found.flatMap(({ delivery_keys }): string[] => JSON.parse(delivery_keys)),
  }));
}

/** The open keys, but for `key`, that any of these sends is bound to, each with all the sends that are. */
function keysHolding(members: Subject[], key: string, batches: boolean): SQL {
  const keys = listOf(members.map((member) => member.delivery_key));
  return sql`SELECT key, json_array(key) AS delivery_keys FROM duebell_open_requests
      WHERE key IN ${keys} AND key <> ${key}
    UNION ALL SELECT key, delivery_keys FROM duebell_open_batches
      WHERE ${Number(batches)} AND key <> ${key} AND EXISTS (SELECT 1 FROM json_each(delivery_keys) WHERE value IN ${keys})`;
}

/** Writes a request down before it is sent. */
export function openRequest(request: NewRequest): Operation<Opening> {
  const { key, variant, members, memo, expires_at, attempt, now, claims, kind, batches } = request;
  const deliveryKeys = members.map((member) => member.delivery_key);
  const otherKeys = keysHolding(members, key, batches);

  const obstacles = obstaclesTo(members, claims);
  const isStillBound = kind === "open_batch" ? sql`EXISTS (${historyOf(key)})` : sql`true`;
  const ofBatch = (statement: SQL) => (kind === "single" ? [] : [statement]);

  const results = together(
    // This call may be a retry of one that committed and lost its reply. Nothing was sent then, so that is undone.
    write(
      sql`DELETE FROM duebell_open_requests WHERE key = ${key} AND opened_by = ${attempt}`,
      ...ofBatch(sql`DELETE FROM duebell_open_batches WHERE key = ${key} AND opened_by = ${attempt}`),
    ),
    query<KeyHistory>(historyOf(key)),
    query<{ first_memo: string | null }>(
      sql`INSERT INTO duebell_open_requests (key, variant, opened_by, opened_at, expires_at, members, memo)
          SELECT ${key}, ${variant}, ${attempt}, ${now}, coalesce((SELECT expires_at FROM (${historyOf(key)})), ${expires_at}),
            ${JSON.stringify(members)}, ${memo}
          WHERE ${isStillBound} AND NOT EXISTS (${otherKeys}) AND NOT EXISTS (${obstacles})
          ON CONFLICT DO UPDATE SET opened_by = NULL RETURNING iif(variant = '', memo, NULL) AS first_memo`,
    ),
    write(
      ...ofBatch(sql`INSERT INTO duebell_open_batches (key, opened_by, expires_at, delivery_keys)
        SELECT ${key}, ${attempt}, ${expires_at}, ${JSON.stringify(deliveryKeys)} WHERE changes() > 0
        ON CONFLICT DO UPDATE SET opened_by = NULL`),
    ),
    // The reasons are looked for only if nothing was stored.
    query<Obstacle>(sql`${obstacles} AND changes() = 0`),
    query<{ key: string; delivery_keys: string }>(sql`SELECT * FROM (${otherKeys}) LIMIT changes() = 0`),
  );
  return mapResult(results, ([, [history], [stored], , blocked, [other]]) => ({
    opened: stored !== undefined,
    history,
    firstMemo: stored?.first_memo ?? undefined,
    obstacles: byKey(blocked),
    otherKey: other && { key: other.key, deliveryKeys: JSON.parse(other.delivery_keys) },
  }));
}

/** The earliest body that is still stored under a key, now marked as repeated. */
export function reopenEarliest(key: string): Operation<{ request?: OpenRequest; history?: KeyHistory }> {
  const earliest = query<Omit<OpenRequest, "members"> & { members: string }>(
    sql`UPDATE duebell_open_requests SET opened_by = NULL WHERE key = ${key}
          AND variant = (SELECT variant FROM duebell_open_requests WHERE key = ${key} AND members <> '[]' ORDER BY opened_at LIMIT 1)
        RETURNING key, variant, members, memo, expires_at`,
  );
  return mapResult(together(earliest, query<KeyHistory>(historyOf(key))), ([[found], [history]]) => ({
    request: found && { ...found, members: JSON.parse(found.members) },
    history,
  }));
}

export function closeRequests(closings: Closing[], now: number): Operation {
  const finding = sql`item.value ->> 'finding'`;
  const isThatOpening = sql`stored.key = item.value ->> 'key' AND expires_at = item.value ->> 'expires_at'`;
  const wasOnlyAttempt = sql`opened_by = item.value ->> 'attempt'`;
  const ofBatches = closings.filter(({ key }) => isBatchKey(key));
  return write(
    ...forEachItem(
      closings,
      (item) => sql`DELETE FROM duebell_open_requests WHERE (key, variant) IN (
        SELECT stored.key, variant FROM ${item} CROSS JOIN duebell_open_requests AS stored ON ${isThatOpening}
        WHERE ${finding} = 'settled' OR variant = item.value ->> 'variant'
          AND (${finding} IN ('malformed', 'key_taken') OR ${finding} = 'not_accepted' AND ${wasOnlyAttempt}))`,
    ),
    ...forEachItem(
      ofBatches,
      (item) => sql`DELETE FROM duebell_open_batches WHERE key IN (
        SELECT stored.key FROM ${item} CROSS JOIN duebell_open_batches AS stored ON ${isThatOpening}
        WHERE ${finding} = 'settled' OR ${finding} IN ('malformed', 'not_accepted') AND ${wasOnlyAttempt})`,
    ),
    ...forEachItem(
      closings.filter((closing) => closing.finding === "dead_end"),
      (item) => sql`UPDATE duebell_open_batches AS stored SET dead_ends = dead_ends + 1, dead_end_at = ${now}
        FROM ${item} WHERE ${isThatOpening} AND dead_end_at <= ${now - MINUTE}`,
    ),
  );
}
