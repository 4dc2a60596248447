// Claims take sends from their lines: from the front (rule 1), one from either end as a probe (rule 6), or by their keys.
// A claim has a number, so that asking again after a lost reply gives the same sends.

import { type SQL, sql } from "drizzle-orm";
import { OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import { groupBy } from "../../notification/group-by.ts";
import type { CurrentRow, Item } from "../../notification/row.ts";
import type { StoredSend } from "../../notification/send.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { ITEMS, readItems } from "../../store/items.ts";
import { columnList } from "../../store/json-rows.ts";
import { lineOf } from "../../store/lanes.ts";
import { IS_CLAIMED } from "../../store/sends.ts";
import type { OpenRequest } from "../open-request.ts";
import { readOpenRequests } from "./open-requests.ts";

/** No further send is taken once their rows hold this much text. */
const MAX_BYTES = 3_000_000;
/** A single crash is usually a deploy that ended the run, so it takes two to make a send a suspect. */
export const CRASHES_OF_SUSPECT = 2;

export interface Claimant {
  lease: LeaseId;
  claim: number;
}

export interface Wish {
  lane: string;
  /** The paced lane that the run must be working, if there is one. */
  paced: string | undefined;
  /** How many sends from the front, or from which end a probe is to come. */
  take: number | "front" | "back";
}

export type ClaimedSend = Pick<
  StoredSend,
  "key" | "destination_id" | "slots" | "replaces" | "note" | "rank" | "turn" | "start_by" | "tries" | "crashes"
> & { lane: string; claim: number; bytes: number; row: CurrentRow };

export interface Claim {
  sends: ClaimedSend[];
  /** Those that any of these sends may belong to. */
  openRequests: OpenRequest[];
  /** There are suppressions to look up. */
  anySuppressed: boolean;
}

/** How much text a row holds, with a digest's items. */
const BYTES = sql`octet_length(title) + octet_length(channels) + coalesce(octet_length(body), 0)
  + coalesce(octet_length(data), 0) + coalesce(octet_length(prepared), 0) + coalesce(octet_length(event), 0)
  + coalesce(item_bytes, 0)`;

const OF_ROW = [
  ...OWNER_COLUMNS.filter((column) => column !== "exceptions" && column !== "follow_ups"),
  "occurrence_at",
  "anchor",
  "revision",
  "parent_id",
  "untimed",
  "prepared",
  "event",
  "event_user_id",
  "resent_from",
];
const ROW = columnList(OF_ROW.map((column) => `notifications.${column}`));
const SEND = sql`send.key, destination_id, slots, replaces, note, lane, send.rank, turn, start_by, tries, crashes, claim`;

/** `checked` says whether any of the lanes notes its requests, or asks about them. */
export function claimFromLines(wishes: Wish[], claimant: Claimant, checked: boolean): Operation<Claim> {
  // A LIMIT cannot vary within a statement, so there is one for each size.
  const bySize = groupBy(wishes, ({ take }) => take);
  const candidates = [...bySize].map(([take, alike]) => {
    const line = sql`${lineOf(sql`wish.value ->> 'lane'`)} AND ${isFree(claimant)}`;
    return sql`SELECT taken.value AS chosen, taken.key AS place FROM json_each(${JSON.stringify(alike)}) AS wish,
        json_each((SELECT json_group_array(key) FROM (${typeof take === "number" ? front(line, take) : probe(line, take)}))) AS taken
      WHERE wish.value ->> 'paced' IS NULL
        OR EXISTS (SELECT 1 FROM duebell_lanes WHERE lane = wish.value ->> 'paced' AND worked_by = ${claimant.lease.runId})`;
  });
  return claim(candidates, claimant, checked);
}

/**
 * Claims these sends if they are in that lane's line, or wait only for their batch to be repeated. A suspect that this run has set
 * aside is claimed again, and a crash is counted beforehand against the one that is `onTrial`.
 */
export function claimByKeys(
  sends: { key: string; lane: string }[],
  claimant: Claimant,
  onTrial?: string,
): Operation<Claim> {
  const isSetAside = sql`claimed_by = ${claimant.lease.runId} AND crashes >= ${CRASHES_OF_SUSPECT}`;
  const isPlanned = sql`(SELECT review_at FROM notifications WHERE id = row_id) > 0`;
  const wanted = JSON.stringify(sends.map(({ key, lane }) => [key, lane]));
  const candidates = sql`SELECT own.key AS chosen, 0 AS place FROM json_each(${wanted}) AS wish
    CROSS JOIN duebell_sends AS own ON own.key = wish.value ->> 0 WHERE +lane = wish.value ->> 1
    AND (+state = 'waiting' OR state = 'deferred' AND ${isPlanned}) AND (${isFree(claimant)} OR ${isSetAside})`;
  return claim([candidates], claimant, true, sql`state = 'waiting',`, onTrial);
}

function isFree({ lease, claim }: Claimant): SQL {
  return sql`(NOT ${IS_CLAIMED} OR claimed_by = ${lease.runId} AND claim = ${claim})`;
}

const inOrder = (direction: string) =>
  columnList(["rank", "turn", "occurrence_at", "flow"].map((column) => `${column} ${direction}`));

function front(line: SQL, sends: number): SQL {
  return sql`SELECT key ${line} ORDER BY ${inOrder("ASC")} LIMIT ${sends}`;
}

/** The send that has been tried least. Looking first for one that has not been tried saves reading the whole line. */
function probe(line: SQL, end: "front" | "back"): SQL {
  const order = inOrder(end === "front" ? "ASC" : "DESC");
  return sql`SELECT coalesce((SELECT key ${line} AND tries = 0 ORDER BY ${order} LIMIT 1),
    (SELECT key ${line} ORDER BY tries, ${order} LIMIT 1)) AS key`;
}

/** Each of `candidates` gives a send's key as `chosen`, and its `place` in its line. */
function claim(candidates: SQL[], claimant: Claimant, checked: boolean, set = sql``, onTrial = ""): Operation<Claim> {
  const { lease, claim: number } = claimant;
  const isNew = sql`(claimed_by, claim) IS NOT (${lease.runId}, ${number})`;
  const isTakeover = sql`claimed_by IS NOT NULL AND claimed_by <> ${lease.runId} AND crashes < ${CRASHES_OF_SUSPECT}`;
  const parts = candidates.map((some) => {
    const taking = sql`UPDATE duebell_sends SET ${set} claimed_by = ${lease.runId}, claim = ${number},
        crashes = crashes + (${isTakeover} OR key = ${onTrial} AND ${isNew})
      WHERE ${holdsLease(lease)} AND key IN (SELECT chosen FROM (
        SELECT chosen, sum(${BYTES}) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier
        FROM (${some}) CROSS JOIN duebell_sends AS send ON send.key = chosen CROSS JOIN notifications ON id = row_id)
        WHERE coalesce(earlier, 0) < ${MAX_BYTES / candidates.length})`;
    const reading = sql`SELECT ${SEND}, ${ROW}, ${BYTES} AS bytes, ${ITEMS} AS items
      FROM (${some}) CROSS JOIN duebell_sends AS send ON send.key = chosen CROSS JOIN notifications ON id = row_id
      WHERE send.claimed_by = ${lease.runId} AND claim = ${number}`;
    const keys = sql`SELECT chosen FROM (${some})`;
    return together(query<Stored>(taking, reading), readOpenRequests(checked ? keys : undefined, lease));
  });
  const anySuppressed = query(sql`SELECT 1 FROM duebell_suppressions LIMIT 1`);
  return mapResult(together(together(...parts), anySuppressed), ([found, suppressions]) => ({
    sends: found.flatMap(([sends]) => sends.map(toClaimedSend)),
    openRequests: found.flatMap(([, requests]) => requests),
    anySuppressed: suppressions.length > 0,
  }));
}

type Stored = Omit<ClaimedSend, "row"> & Omit<CurrentRow, "items" | "rank"> & { items: string | null };

function toClaimedSend(stored: Stored): ClaimedSend {
  const { key, destination_id, slots, replaces, note, lane, rank, turn, start_by, tries, crashes, claim, bytes } =
    stored;
  const row = { ...stored, items: readItems<Item>(stored.items) };
  return { key, destination_id, slots, replaces, note, lane, rank, turn, start_by, tries, crashes, claim, bytes, row };
}
