// Reads rows with their sends. It claims nothing.

import { type SQL, sql } from "drizzle-orm";
import { OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import { tenantIsPaused } from "../../../drizzle/rules/parts.ts";
import { STATE_COLUMNS } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query } from "../../runtime/database.ts";
import { dueBy } from "../../store/due.ts";
import { ITEM_FACTS, readItems, withTheirDigests } from "../../store/items.ts";
import { columnList, jsonObject, listOf } from "../../store/json-rows.ts";
import { LANE_STATE, LANES_WITH_HOLDS } from "../../store/lanes.ts";
import { MARKED_AT, MARKERS, OWN_TIME } from "../../store/markers.ts";
import { IS_CLAIMED } from "../../store/sends.ts";
import type { DueRow, Send } from "../occurrence.ts";

/** A page ends once its rows' JSON comes to this much. */
const PAGE_BYTES = 2_000_000;

const NOT_READ = ["title", "body", "data", "occurrence_at"];
const PRIVATE =
  "parent_id digest_id created_at updated_at rank untimed revision starts_at event_user_id resent_from postponed_until".split(
    " ",
  );
const ROW = columnList(
  [...new Set([...OWNER_COLUMNS, ...STATE_COLUMNS, ...PRIVATE])].filter((column) => !NOT_READ.includes(column)),
);

export const SEND_COLUMNS = [
  ...["key", "notification_id", "occurrence_at", "destination_id", "row_id", "state", "channel", "slots", "replaces"],
  ...[
    "note",
    "lane",
    "shown_lane",
    "flow",
    "rank",
    "start_by",
    "waiting_since",
    "before_replay",
    "error_code",
    "error",
  ],
  ...["failure", "not_before", "ended_at"],
] as const;

const LANES = sql`(SELECT json_group_array(json_set(${LANE_STATE}, '$.lane', known.lane)) FROM (
    SELECT send.lane AS name UNION ALL SELECT within FROM duebell_lanes WHERE lane = send.lane)
  CROSS JOIN ${LANES_WITH_HOLDS} WHERE known.lane = name)`;

const SENDS = sql`(SELECT json_group_array(json_set(${jsonObject(SEND_COLUMNS, "send")},
    '$.slots', json(slots), '$.replaces', json(replaces), '$.turn', turn, '$.is_claimed', ${IS_CLAIMED},
    '$.lanes', json(iif(state = 'delivered', '[]', ${LANES}))))
  FROM duebell_sends AS send
  WHERE notification_id = coalesce(notifications.parent_id, notifications.id) AND send.occurrence_at = ${OWN_TIME})`;

/** Triggers refuse these values, but a row may be older than the triggers, or have come with an imported database. */
const BAD_COLUMN = sql`iif(typeof(title) <> 'text', 'title', iif(typeof(body) = 'blob', 'body',
  iif(data IS NOT NULL AND (typeof(data) = 'blob' OR NOT json_valid(data)), 'data', NULL)))`;

const COLUMNS = sql`${ROW}, ${OWN_TIME} AS occurrence_at, occurrence_at IS NOT NULL AS has_begun, ${BAD_COLUMN} AS bad_column,
  ${MARKERS} AS markers, ${MARKED_AT} AS marked_at, ${ITEM_FACTS} AS items, ${SENDS} AS sends,
  ${sql.raw(tenantIsPaused("notifications"))} AS tenant_paused`;

/** A row whose destinations have yet to be read. */
export interface Found {
  row: Omit<DueRow, "destinations">;
  sends: Send[];
}

export interface Page {
  found: Found[];
  isFull: boolean;
}

type Stored = Omit<Found["row"], "markers" | "items"> & Record<"markers" | "sends", string> & { items: string | null };

export const NO_PAGE: Operation<Page> = constant({ found: [], isFull: false });

/** The rows that are due and have yet to be planned, the most urgent and oldest first. Items are read apart. */
export function readDue(now: number, isItem: boolean, limit: number): Operation<Page> {
  return readPage(sql`${dueBy(now, undefined, [Number(isItem)])} ORDER BY rank, next_fire_at`, limit);
}

/** The rows whose `review_at` has come. One that waits for a retry is left unless that is due by `retriesUpTo`. */
export function readToReview(upTo: number, retriesUpTo: number, limit: number): Operation<Page> {
  return readPage(
    sql`review_at <= ${upTo} AND paused = 0 AND (review_at <= ${retriesUpTo} OR wait_reason IS NOT 'retry')
      ORDER BY review_at, rank, next_fire_at`,
    limit,
  );
}

/** Those of these rows whose time has come, but for those that `readToReview` gives for 0. */
export function readAskedFor(ids: string[], now: number, retriesUpTo: number, limit: number): Operation<Page> {
  // The pluses keep SQLite from going through every due row to find the few that are asked for.
  return readPage(
    sql`id IN ${listOf(ids)} AND +paused = 0 AND +review_at IS NOT 0
      AND coalesce(review_at, next_fire_at) <= iif(review_at IS NOT NULL AND wait_reason = 'retry', ${retriesUpTo}, ${now})
      ORDER BY +rank, +next_fire_at`,
    limit,
  );
}

/** These rows whatever their time, with the digests that have taken any. It omits dead letters. */
export function readPending(ids: string[]): Operation<Found[]> {
  if (ids.length === 0) return constant([]);
  const rows = query<Stored>(sql`SELECT ${COLUMNS} FROM notifications WHERE ${withTheirDigests(ids)}`);
  return mapResult(rows, (stored) => stored.map(toFound));
}

function readPage(conditionAndOrder: SQL, limit: number): Operation<Page> {
  const rows = query<Stored & { bytes: number }>(sql`SELECT ${COLUMNS}, bytes FROM (
      SELECT id AS chosen, size, sum(size) OVER (ROWS UNBOUNDED PRECEDING) AS bytes FROM (
        SELECT id, octet_length(channels) + coalesce(octet_length(follow_ups), 0) + coalesce(octet_length(exceptions), 0) AS size
        FROM notifications WHERE ${conditionAndOrder} LIMIT ${limit}))
    CROSS JOIN notifications ON id = chosen WHERE bytes - size < ${PAGE_BYTES}`);
  return mapResult(rows, (stored) => ({
    found: stored.map(toFound),
    isFull: stored.length === limit || (stored.at(-1)?.bytes ?? 0) >= PAGE_BYTES,
  }));
}

function toFound({ markers, items, sends, ...row }: Stored): Found {
  return {
    row: { ...row, markers: JSON.parse(markers), items: readItems(items) },
    sends: JSON.parse(sends),
  };
}
