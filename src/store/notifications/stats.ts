import { sql } from "drizzle-orm";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { DIGEST_PREFIX } from "../../notification/row.ts";
import { NOT_NEEDED } from "../../notification/send.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { hasKey } from "../keys.ts";
import { hasLabels, type Labels } from "./labels.ts";

/** How far a tag's or a tenant's notifications have got. The last four count occurrences whose records are still kept. */
export interface Stats {
  /** Rows that are still to be sent, paused ones included. A series counts once. */
  pending: number;
  /** Dead letters. */
  dead: number;
  /** Some destination has accepted it. If another has failed, it may be `pending` or `dead` too. */
  delivered: number;
  /** It has ended unsent, as when every recipient was suppressed. */
  skipped: number;
  /** It was deleted before any destination had accepted it. */
  cancelled: number;
  /** Of the delivered, those with an e-mail that was then reported as bounced or rejected. */
  bounced: number;
}

/** A digest's own records have the labels that its items share, and each item has records too. */
const IS_DIGESTS = sql`notification_id GLOB ${`${DIGEST_PREFIX}*-[0-9][0-9][0-9][0-9]*`}`;

/** It reads up to `most` rows and as many records, and `isPartial` says that there were more. */
export function readStats(
  { tag, tenant }: Pick<Labels, "tag" | "tenant">,
  most = -1,
): Operation<{ stats: Stats; isPartial: boolean }> {
  const rows = query<Pick<Stats, "pending" | "dead">>(sql`
    SELECT count(*) FILTER (WHERE NOT is_dead) AS pending, count(*) FILTER (WHERE is_dead) AS dead FROM (
      SELECT iif(digest_id IS NULL, next_fire_at, (
        SELECT next_fire_at FROM notifications AS digest WHERE digest.id = notifications.digest_id)) IS NULL AS is_dead
      FROM notifications WHERE ${hasLabels({ tag, tenant })} AND item_bytes IS NULL AND resent_from IS NULL LIMIT ${most})`);

  const isTheirs = [
    ...(tag === undefined ? [] : [hasKey("tag", tag)]),
    ...(tenant === undefined ? [] : [hasKey(tag === undefined ? "tenant" : "+tenant", tenant)]),
    sql.raw(`tag IS NOT '${OUTCOMES}'`),
  ];
  const hasRow = sql`EXISTS (SELECT 1 FROM notifications AS own
    WHERE (own.id = notification_id OR own.parent_id = notification_id) AND own.occurrence_at = ended.occurrence_at)`;
  const records = query<Omit<Stats, "pending" | "dead"> & { records: number }>(sql`
    SELECT count(*) FILTER (WHERE delivered) AS delivered,
      count(*) FILTER (WHERE skipped AND NOT delivered AND NOT cancelled AND NOT ${hasRow}) AS skipped,
      count(*) FILTER (WHERE cancelled AND NOT delivered) AS cancelled,
      count(*) FILTER (WHERE bounced) AS bounced, total(records) AS records
    FROM (SELECT notification_id, occurrence_at, count(*) AS records, max(outcome = 'delivered') AS delivered,
        max(outcome = 'skipped' AND error_code IS NOT ${NOT_NEEDED}) AS skipped, max(outcome = 'cancelled') AS cancelled,
        max(outcome IN ('bounced', 'rejected')) AS bounced
      FROM (SELECT notification_id, occurrence_at, outcome, error_code FROM duebell_deliveries
        WHERE ${sql.join(isTheirs, sql` AND `)} AND resent_from IS NULL AND NOT ${IS_DIGESTS} LIMIT ${most})
      GROUP BY 1, 2) AS ended`);

  return mapResult(together(rows, records), ([[{ pending = 0, dead = 0 } = {}], [past]]) => {
    const { delivered = 0, skipped = 0, cancelled = 0, bounced = 0, records: read } = past ?? {};
    const isPartial = read === most || pending + dead === most;
    return { stats: { pending, dead, delivered, skipped, cancelled, bounced }, isPartial };
  });
}
