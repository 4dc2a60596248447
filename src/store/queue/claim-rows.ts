// The three ways to claim rows: by id, from the front of lines, and one from a line as a probe.

import { type SQL, sql } from "drizzle-orm";
import type { ClaimedRow } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { listOf } from "../json-rows.ts";
import { BYTES, isUntimed, UNCLAIMED } from "./claims.ts";
import { ITEMS, readItems } from "./digests.ts";
import { notTriedBy } from "./due.ts";

export interface Claimant {
  lease: LeaseId;
  /** If the reply is lost, asking again under the same token returns the same rows. */
  token: string;
  /** No further row is taken once this much has been. */
  maxBytes: number;
}

export interface LineShare {
  line: string;
  rows: number;
}

export interface ProbeRequest {
  line: string;
  /** Where to look: at either end of the line, part of the way along it, or at the destination that follows `after`. */
  from: "back" | "front" | "along" | "next_destination" | "other_destination";
  /** How far along, from 0 to 1. */
  along: number;
  after: string;
  /** When the lane last delivered. A row that has failed since then is passed over. */
  deliveredAt: number;
  /** If every row has failed, take the one that has been left alone longest. */
  mayRepeat: boolean;
}

const ROWS_LOOKED_ALONG = 200;

const IS_UNTIMED = isUntimed("notifications");

const MARKERS = sql`SELECT destination_id, attempted_at FROM duebell_deliveries
  WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND attempt = 'delivered'`;

/** A series that was replaced or moved back has markers for later occurrences too, and goes on from the latest. */
const MARKED_AT = sql`iif(recurrence IS NOT NULL AND EXISTS (${MARKERS} AND occurrence_at = notifications.occurrence_at),
  (SELECT attempted_at FROM (${MARKERS} ORDER BY occurrence_at DESC, attempted_at LIMIT 1)), NULL)`;

/** Those of these rows that are still due and free. The caller knows their sizes, and keeps within `maxBytes`. */
export function claimDue(ids: string[], now: number, claimant: Claimant): Operation<ClaimedRow[]> {
  if (ids.length === 0) return constant([]);
  const which = sql`id IN ${listOf(ids)} AND next_fire_at <= ${now} AND paused = 0
    AND ${isFree(claimant)} AND ${notTriedBy(claimant.lease.runId)}`;
  return claim(which, claimant, sql`, occurrence_at = coalesce(occurrence_at, CAST(next_fire_at AS INTEGER))`);
}

/** A LIMIT cannot vary within a statement, so there is one statement for each size of share. */
export function claimFronts(shares: LineShare[], claimant: Claimant): Operation<ClaimedRow[]> {
  const sizes = [...new Set(shares.map(({ rows }) => rows))];
  const claims = sizes.map((size) => {
    const part = { ...claimant, token: `${claimant.token}.${size}`, maxBytes: claimant.maxBytes / sizes.length };
    const lines = shares.filter(({ rows }) => rows === size).map(({ line }) => line);
    const front = sql`SELECT json_group_array(id) FROM (SELECT id FROM notifications INDEXED BY duebell_lines
      WHERE waiting_on = line.value AND paused = 0 AND ${isFree(part)} ORDER BY rank, occurrence_at, id LIMIT ${size})`;
    return claimWithinBytes(
      sql`SELECT front.value AS chosen, front.key * ${lines.length} + line.key AS turn
          FROM json_each(${JSON.stringify(lines)}) AS line, json_each((${front})) AS front`,
      part,
    );
  });
  return mapResult(together(...claims), (pages) => pages.flat());
}

/** One row from each of these lines, and if possible one that has not failed. */
export function claimProbes(requests: ProbeRequest[], claimant: Claimant): Operation<ClaimedRow[]> {
  if (requests.length === 0) return constant([]);
  const field = (name: keyof ProbeRequest) => sql.raw(`(probe.value ->> '${name}')`);
  const inLine = sql`waiting_on = ${field("line")} AND paused = 0`;
  const destinationBefore = (bound: SQL) =>
    sql`(SELECT max(waiting_for) FROM notifications INDEXED BY duebell_waiting WHERE ${inLine} AND ${bound})`;
  const destination = sql`coalesce(${destinationBefore(sql`waiting_for < ${field("after")}`)}, ${destinationBefore(sql`true`)})`;

  const wholeLine = sql`INDEXED BY duebell_lines WHERE ${inLine}`;
  const oneDestination = sql`INDEXED BY duebell_waiting WHERE ${inLine} AND waiting_for = ${destination}`;
  const notFailed = sql`coalesce(failed_at < ${field("deliveredAt")}, true)`;
  const first = (among: SQL, order: string, condition = notFailed) =>
    sql`(SELECT id FROM notifications ${among} AND ${isFree(claimant)} AND ${condition} ORDER BY ${sql.raw(order)} LIMIT 1)`;
  const repeat = (among: SQL) => sql`iif(${field("mayRepeat")}, ${first(among, "updated_at", sql`true`)}, NULL)`;

  const along = sql`(SELECT ids ->> CAST(json_array_length(ids) * ${field("along")} AS INTEGER) FROM (
    SELECT json_group_array(id) AS ids FROM (SELECT id FROM notifications ${wholeLine} AND ${isFree(claimant)} AND ${notFailed}
      ORDER BY rank, occurrence_at, id LIMIT ${ROWS_LOOKED_ALONG})))`;

  const chosen = sql`iif(${field("from")} = 'other_destination',
    iif(substr(${destination}, 1, max(1, length(${field("after")}))) <> ${field("after")}, ${first(oneDestination, "occurrence_at, id", sql`true`)}, NULL),
    coalesce(
      iif(${field("from")} = 'next_destination',
        coalesce(${first(oneDestination, "occurrence_at DESC, id DESC")}, ${repeat(oneDestination)}), NULL),
      iif(${field("from")} = 'along', ${along}, NULL),
      iif(${field("from")} = 'front',
        ${first(wholeLine, "rank, occurrence_at, id")}, ${first(wholeLine, "rank DESC, occurrence_at DESC, id DESC")}),
      ${repeat(wholeLine)}))`;
  return claimWithinBytes(
    sql`SELECT ${chosen} AS chosen, probe.key AS turn FROM json_each(${JSON.stringify(requests)}) AS probe LIMIT -1`,
    claimant,
  );
}

function isFree({ token }: Claimant): SQL {
  return sql`(${UNCLAIMED} OR claim_token = ${token})`;
}

/** `candidates` gives each row's id as `chosen`, and its order as `turn`. */
function claimWithinBytes(candidates: SQL, claimant: Claimant): Operation<ClaimedRow[]> {
  return claim(
    sql`id IN (SELECT id FROM (
          SELECT id, sum(${BYTES}) OVER (ORDER BY turn) - (${BYTES}) AS bytes_before
          FROM (${candidates}) CROSS JOIN notifications ON id = chosen)
        WHERE bytes_before < ${claimant.maxBytes})`,
    claimant,
  );
}

/** A row keeps its place in its line while it is claimed. Naming an indexed column here would cost a billed write. */
function claim(which: SQL, { lease, token }: Claimant, alsoSet = sql``): Operation<ClaimedRow[]> {
  const claimed = query<Omit<ClaimedRow, "items"> & { items: string | null }>(sql`UPDATE notifications SET
      takeovers = takeovers + (claim_token IS NOT NULL AND claim_token <> ${token}),
      claim_token = ${token}, claimed_by = ${lease.runId}, revision = revision + 1 ${alsoSet}
    WHERE ${holdsLease(lease)} AND ${which}
    RETURNING *, ${BYTES} AS bytes, ${IS_UNTIMED} AS untimed, (
      SELECT json_group_array(destination_id) FROM (
        ${MARKERS} AND occurrence_at = notifications.occurrence_at
        UNION ALL ${MARKERS} AND ${IS_UNTIMED} AND untimed)) AS markers,
      ${MARKED_AT} AS marked_at, ${ITEMS} AS items`);
  return mapResult(claimed, (rows) => rows.map((row) => ({ ...row, items: readItems(row.items) })));
}
