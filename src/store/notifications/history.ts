import { sql } from "drizzle-orm";
import type { deliveries } from "../../../drizzle/deliveries.ts";
import type { Row } from "../../notification/row.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { lanesBehind } from "../queue/lines.ts";

export const RECORDS_SHOWN = 50;
export const LEFTOVERS_SHOWN = 20;

export type StoredRecord = typeof deliveries.$inferSelect;

/** Enough of a row for a line in a list. */
export type Glance = Pick<
  Row,
  "id" | "title" | "tag" | "user_id" | "next_fire_at" | "paused" | "waiting_on" | "error_code" | "recurrence"
>;
export const GLANCE = sql`id, substr(title, 1, 200) AS title, tag, user_id, next_fire_at, paused, waiting_on, error_code,
  recurrence`;

/** All that is known under one id. Each list has one more entry than is shown if it goes on. */
export interface History {
  /** Undefined once it is delivered or deleted. */
  row: Row | undefined;
  /** A run that is still alive has claimed the row. */
  inFlight: boolean;
  /** The hold that the row is waiting out. */
  hold: { lane: string; error_code: string | null; held_since: number } | undefined;
  /** When the pause ends that the provider asked for, on the lane that the row is in line for. */
  pausedUntil: number | undefined;
  /** The latest occurrence first, and within it the latest attempt. */
  records: StoredRecord[];
  leftovers: Glance[];
}

/** `before` leaves out the records of that occurrence and later ones. */
export function readHistory(id: string, now: number, before = Number.MAX_SAFE_INTEGER): Operation<History> {
  const theRow = sql`FROM notifications WHERE id = ${id}`;
  const awaited = lanesBehind(sql`(SELECT waiting_on ${theRow})`);
  // A leftover's records are kept under its series' id.
  const ofLeftover = (column: "parent_id" | "occurrence_at") =>
    sql`(SELECT ${sql.raw(column)} ${theRow} AND parent_id IS NOT NULL)`;

  const parts = together(
    query<Row>(sql`SELECT * ${theRow}`),
    query(sql`SELECT 1 FROM duebell_leases
      WHERE run_id = (SELECT claimed_by ${theRow} AND claim_token IS NOT NULL) AND expires_at > ${now}`),
    query<NonNullable<History["hold"]>>(sql`SELECT lane, error_code, held_since FROM held_destinations
      WHERE lane IN ${awaited} ORDER BY length(lane)`),
    query<{
      not_before: number;
    }>(sql`SELECT not_before FROM duebell_lanes WHERE lane IN ${awaited} AND not_before > ${now}
      ORDER BY not_before DESC`),
    query<StoredRecord>(sql`SELECT * FROM duebell_deliveries
      WHERE notification_id = coalesce(${ofLeftover("parent_id")}, ${id})
        AND occurrence_at BETWEEN coalesce(${ofLeftover("occurrence_at")}, 0)
          AND coalesce(${ofLeftover("occurrence_at")}, ${before - 1})
      ORDER BY occurrence_at DESC, attempted_at DESC LIMIT ${RECORDS_SHOWN + 1}`),
    // Leftovers are named `<series>@<occurrence>`. By the index on parent_id, SQLite would sort all to find the latest.
    query<Glance>(sql`SELECT ${GLANCE} FROM notifications WHERE id > ${`${id}@`} AND id < ${`${id}A`} AND +parent_id = ${id}
      ORDER BY id DESC LIMIT ${LEFTOVERS_SHOWN + 1}`),
  );
  return mapResult(parts, ([[row], leases, [hold], [pause], records, leftovers]) => ({
    row,
    inFlight: leases.length > 0,
    hold,
    pausedUntil: pause?.not_before,
    records,
    leftovers,
  }));
}
