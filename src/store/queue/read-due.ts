import { sql } from "drizzle-orm";
import type { ClaimedRow } from "../../notification/row.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { listOf } from "../json-rows.ts";
import { BYTES, UNCLAIMED } from "./claims.ts";
import { HAS_BEEN_SENT } from "./digests.ts";
import { notTriedBy } from "./due.ts";

type Kept = "id" | "revision" | "updated_at" | "next_fire_at" | "occurrence_at" | "bytes" | "takeovers";
type Timed = "timezone" | "send_window" | "backoff" | "ends_at" | "expires_after_ms" | "on_expiry" | "replayed";

/** Enough of a due row to sort it onto its lanes. */
export interface DueRow extends Pick<ClaimedRow, Kept | Timed | "digest" | "topic"> {
  /** Without long markup and attachments, which have no bearing on a lane. Null if it is long even so. */
  channels: string | null;
  /** 1 if it is in a line already, or a dead run had claimed it. */
  interrupted: number;
  /** 1 if no destination has an outcome yet, and its own columns tell when it occurs and expires. */
  untouched: number;
}

export interface DuePage {
  rank: number;
  /** The last row of the page before. */
  after: Pick<DueRow, "next_fire_at" | "id"> | undefined;
  limit: number;
  now: number;
  runId: string;
  /** Of the due rows, these alone. */
  only: string[] | undefined;
}

/** With a page's limit, this bounds the memory that it takes. */
const MAX_CHANNELS_BYTES = 3000;

const SHORT_CHANNELS = sql`iif(octet_length(channels) <= ${MAX_CHANNELS_BYTES}, channels, (
  SELECT short FROM (
    SELECT json_group_array(json_remove(channels -> entry.fullkey, '$.html', '$.blocks', '$.attachments')) AS short
    FROM json_each(iif(json_valid(channels), channels, '[]')) AS entry)
  WHERE octet_length(short) <= ${MAX_CHANNELS_BYTES}))`;

/** The due rows of one priority that this run could claim, oldest first. It writes nothing. */
export function readDue({ rank, after, limit, now, runId, only }: DuePage): Operation<DueRow[]> {
  // The plus keeps SQLite from going through every due row to find the few that are asked for.
  const among = only ? sql`id IN ${listOf(only)} AND +rank = ${rank}` : sql`rank = ${rank}`;
  const onwards = after ? sql`AND (next_fire_at, id) > (${after.next_fire_at}, ${after.id})` : sql``;
  return query<DueRow>(sql`SELECT id, revision, updated_at, next_fire_at, takeovers,
      timezone, send_window, backoff, ends_at, expires_after_ms, on_expiry, replayed, digest, topic,
      coalesce(occurrence_at, CAST(next_fire_at AS INTEGER)) AS occurrence_at,
      ${BYTES} AS bytes, ${SHORT_CHANNELS} AS channels,
      waiting_on IS NOT NULL OR claim_token IS NOT NULL AS interrupted,
      coalesce(reached, standings, waiting_since, resumed_at, item_bytes) IS NULL AND (digest IS NULL OR NOT ${HAS_BEEN_SENT})
        AND (recurrence IS NULL OR anchor IS NOT NULL) AS untouched
    FROM notifications
    WHERE ${among} ${onwards} AND next_fire_at <= ${now} AND paused = 0 AND ${UNCLAIMED} AND ${notTriedBy(runId)}
    ORDER BY next_fire_at, id LIMIT ${limit}`);
}
