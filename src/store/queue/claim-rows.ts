// Claims take rows from lines: from the front, or one from either end as a probe. A row keeps its places while it is
// claimed. So a row that the run has for one lane can get its turn on another, under the same claim.

import { type SQL, sql } from "drizzle-orm";
import type { LineKey } from "../../notification/line.ts";
import type { ClaimedRow } from "../../notification/row.ts";
import { ITEMS, readItems } from "../../planner/digests/sql.ts";
import { constant, mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { listOf } from "../json-rows.ts";
import { BYTES, MARKED, MARKED_AT, UNCLAIMED } from "./claims.ts";
import { ENTRIES } from "./lines.ts";

/** No further row is taken once this much text has been. */
const MAX_BYTES = 2_000_000;
/** A probe is chosen among this many rows. */
const PROBE_CANDIDATES = 200;

export interface Claimant {
  lease: LeaseId;
  token: string;
  /** The lane and id of each row that this run has claimed, and that has had its turn on that lane. */
  passOver: { lane: string; id: string }[];
}

interface LineRequest extends LineKey {
  /** The paced lane that the run must be working, if there is one. */
  paced: string | undefined;
}

export interface FrontRequest extends LineRequest {
  rows: number;
  /** It stops at the first row that this run has not claimed before. */
  onlyCounted: boolean;
}

export interface ProbeRequest extends LineRequest {
  fromBack: boolean;
  /** How far into the rows at that end, from 0 to 1. Undefined if any row will do. */
  along: number | undefined;
  /** A destination, as in `Place`. Any other is preferred, or with `onlyOthers`, required. */
  avoid: string;
  onlyOthers: boolean;
  /** When the lane last delivered. A row that has failed since then is passed over. */
  deliveredAt: number;
  /** If every row has failed, take the one that has been left alone longest. */
  mayRepeat: boolean;
}

export interface Claims {
  /** First one from each line, then a second from each, and so on. `request` is an index into the requests. */
  turns: { request: number; row: ClaimedRow }[];
  /** The indexes of the requests whose lines have more to give. */
  more: Set<number>;
}

const asked = (name: keyof FrontRequest | keyof ProbeRequest) => sql.raw(`(asked ->> '${name}')`);

export function claimFronts(requests: FrontRequest[], claimant: Claimant): Operation<Claims> {
  if (requests.length === 0) return constant({ turns: [], more: new Set() });
  // A LIMIT cannot vary within a statement, so each line is walked a row at a time. One row more than is wanted shows
  // that the line goes on.
  const next = sql`(SELECT json_array(entry.at, entry.id, ${BYTES}, claimed_by IS ${claimant.lease.runId})
    FROM ${availableIn(claimant)} AND (entry.at, entry.id) > (walk.found ->> 0, walk.found ->> 1)
    ORDER BY entry.at, entry.id LIMIT 1)`;
  const counts = sql`(found ->> 3 OR NOT ${asked("onlyCounted")}) AND found IS NOT NULL`;
  return claim(
    sql`WITH RECURSIVE walk (request, asked, place, found) AS (
        SELECT request, asked, 0, json_array(-1e19, '', 0, true) FROM ${tableOf(requests, claimant)}
        UNION ALL SELECT request, asked, place + 1, ${next} FROM walk WHERE ${counts} AND place <= ${asked("rows")})
      SELECT request, place, found ->> 1 AS id, iif(place <= ${asked("rows")}, found ->> 2, NULL) AS bytes
      FROM walk WHERE place > 0 AND ${counts}`,
    claimant,
  );
}

export function claimProbes(requests: ProbeRequest[], claimant: Claimant): Operation<Claims> {
  if (requests.length === 0) return constant({ turns: [], more: new Set() });
  const available = availableIn(claimant);
  const candidates = requests.some(({ along }) => along !== undefined) ? PROBE_CANDIDATES : 1;
  const nearest = (order: SQL) => sql`(SELECT id FROM (
      SELECT id, is_avoided, abs(percent_rank() OVER (ORDER BY at ${order}, id ${order}) - coalesce(${asked("along")}, 0)) AS distance
      FROM (SELECT id, entry.at, EXISTS (SELECT 1 FROM json_each(lines)
          WHERE value ->> 'lane' = entry.lane AND value ->> 'to' = ${asked("avoid")}) AS is_avoided
        FROM ${available} AND coalesce(failed_at < ${asked("deliveredAt")}, true)
        ORDER BY entry.at ${order}, entry.id ${order} LIMIT ${candidates}))
    WHERE NOT (is_avoided AND ${asked("onlyOthers")}) ORDER BY is_avoided, distance, id LIMIT 1)`;
  const chosen = sql`coalesce(iif(${asked("fromBack")}, ${nearest(sql`DESC`)}, ${nearest(sql`ASC`)}),
    iif(${asked("mayRepeat")}, (SELECT id FROM ${available} ORDER BY updated_at LIMIT 1), NULL))`;
  return claim(
    sql`SELECT request, 1 AS place, id, ${BYTES} AS bytes
      FROM (SELECT request, ${chosen} AS id FROM ${tableOf(requests, claimant)} LIMIT -1) CROSS JOIN notifications USING (id)`,
    claimant,
  );
}

/** The requests that can be met, each as its index `request` and its JSON `asked`. */
function tableOf(requests: LineRequest[], { lease }: Claimant): SQL {
  return sql`(SELECT key AS request, value AS asked FROM json_each(${JSON.stringify(requests)})
    WHERE ${holdsLease(lease)} AND (value ->> 'paced' IS NULL
      OR EXISTS (SELECT 1 FROM duebell_lanes WHERE lane = value ->> 'paced' AND worked_by = ${lease.runId})))`;
}

/** The entries of the line that is asked for, as far as this run could take them. */
function availableIn({ lease, passOver }: Claimant): SQL {
  return sql`${ENTRIES}
    WHERE entry.rank = ${asked("rank")} AND entry.lane = ${asked("lane")} AND entry.tenant = ${asked("tenant")}
      AND (entry.lane || ' ' || entry.id) NOT IN ${listOf(passOver.map(({ lane, id }) => `${lane} ${id}`))}
      AND (${UNCLAIMED} OR claimed_by = ${lease.runId})`;
}

/**
 * `candidates` gives each row's `request`, `place`, `id` and `bytes`. With no `bytes`, it is not to be claimed.
 *
 * A row that this run has already is given as it is. That also makes it safe to ask again after a lost reply.
 */
function claim(candidates: SQL, { lease, token }: Claimant): Operation<Claims> {
  const turns = sql`SELECT request, id, sum(bytes) OVER (ORDER BY place, request) - bytes < ${MAX_BYTES} AS is_taken
    FROM (${candidates}) ORDER BY place, request`;
  const isOurs = sql`(claim_token IS NOT NULL AND claimed_by IS ${lease.runId})`;
  const both = together(
    query<{ request: number; id: string; is_taken: number | null }>(turns),
    query<Omit<ClaimedRow, "items"> & { items: string | null }>(sql`UPDATE notifications SET
        takeovers = takeovers + (claim_token IS NOT NULL AND NOT ${isOurs}), revision = revision + NOT ${isOurs},
        claim_token = iif(${isOurs}, claim_token, ${token}), claimed_by = ${lease.runId}
      WHERE id IN (SELECT id FROM (${turns}) WHERE is_taken)
      RETURNING *, ${BYTES} AS bytes, ${MARKED} AS markers, ${MARKED_AT} AS marked_at, ${ITEMS} AS items`),
  );
  return mapResult(both, ([found, claimed]) => {
    const rows = new Map(claimed.map((row) => [row.id, { ...row, items: readItems(row.items) }]));
    return {
      turns: found.flatMap(({ request, id, is_taken }) =>
        is_taken ? { request, row: rows.get(id) as ClaimedRow } : [],
      ),
      more: new Set(found.flatMap(({ request, is_taken }) => (is_taken ? [] : request))),
    };
  });
}
