import { sql } from "drizzle-orm";
import type { StoredRecord } from "../../notification/ending.ts";
import { DIGEST_PREFIX, parseLeftoverId, type Row } from "../../notification/row.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { readSendsOf } from "../sends.ts";
import { type CopySummary, listCopies } from "../sent.ts";
import type { WholeRow } from "./read.ts";
import { readStatuses, type Status } from "./status.ts";

export const RECORDS_SHOWN = 50;
export const LEFTOVERS_SHOWN = 20;

/** All that is known under one id. Each list has one more entry than is shown if it goes on. */
export interface History {
  /** Undefined once it is delivered or deleted. */
  pending: { row: WholeRow; status: Status } | undefined;
  /** The latest occurrence first, and within it the latest attempt. */
  records: StoredRecord[];
  leftovers: Status[];
  /** The rows that are to send one of its copies again. */
  resends: Status[];
  /** If it is a digest. */
  items: Status[];
  /** If it was a digest, the ids of the items that its records were shared with. */
  carried: string[];
  copies: CopySummary[];
}

/** `before` leaves out the records of that occurrence and later ones. */
export function readHistory(id: string, before = Number.MAX_SAFE_INTEGER): Operation<History> {
  const theRow = sql`FROM notifications WHERE id = ${id}`;
  // A leftover's records are kept under its series' id. Once its row is gone, only its own id says which those are.
  const named = parseLeftoverId(id);
  const isUnknown = sql`NOT EXISTS (SELECT 1 ${theRow}) AND NOT EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = ${id})`;
  const ofLeftover = (column: "parent_id" | "occurrence_at") =>
    sql`(SELECT ${sql.raw(column)} ${theRow} AND parent_id IS NOT NULL), iif(${isUnknown}, ${named?.[column] ?? null}, NULL)`;

  // By the index on parent_id, SQLite would sort all of a series' leftovers to find the latest.
  const children = sql`SELECT id, resent_from FROM notifications
    WHERE id > ${`${id}@`} AND id < ${`${id}A`} AND +parent_id = ${id} ORDER BY id DESC LIMIT ${LEFTOVERS_SHOWN + 1}`;

  const parts = together(
    query<Row>(sql`SELECT * ${theRow}`),
    readSendsOf(id),
    readStatuses(sql`(${id})`),
    query<StoredRecord>(sql`SELECT * FROM duebell_deliveries
      WHERE notification_id = coalesce(${ofLeftover("parent_id")}, ${id})
        AND occurrence_at BETWEEN coalesce(${ofLeftover("occurrence_at")}, 0)
          AND coalesce(${ofLeftover("occurrence_at")}, ${before - 1})
      ORDER BY occurrence_at DESC, attempted_at DESC LIMIT ${RECORDS_SHOWN + 1}`),
    readStatuses(sql`(SELECT id FROM (${children}))`, sql`id DESC`),
    query<{ id: string }>(sql`SELECT id FROM (${children}) WHERE resent_from IS NOT NULL`),
    readStatuses(sql`(SELECT id FROM notifications WHERE digest_id = ${id})`, sql`due_at, id`),
    // No index holds every record's digest, but an item's records have the same times as its digest's.
    query<{
      id: string;
    }>(sql`SELECT DISTINCT notification_id AS id FROM duebell_deliveries INDEXED BY duebell_deliveries_by_time
      WHERE digest_id = ${id} AND attempted_at IN (SELECT attempted_at FROM duebell_deliveries
        WHERE ${Number(id.startsWith(DIGEST_PREFIX))} AND notification_id = ${id} AND outcome <> 'deferred')
      ORDER BY occurrence_at, notification_id`),
    listCopies(id, before, RECORDS_SHOWN),
  );
  return mapResult(parts, ([[row], sends, [status], records, below, resent, items, carried, copies]) => ({
    pending: row && status && { row: { ...row, sends, state: status.state }, status },
    records,
    leftovers: below.filter((one) => !resent.some(({ id }) => id === one.id)),
    resends: below.filter((one) => resent.some(({ id }) => id === one.id)),
    items,
    carried: carried.map((item) => item.id),
    copies,
  }));
}
