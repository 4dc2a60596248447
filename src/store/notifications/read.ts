import { sql } from "drizzle-orm";
import type { CurrentRow, Item, Row, State } from "../../notification/row.ts";
import type { StoredSend } from "../../notification/send.ts";
import { mapResult, type Operation, query, together } from "../../runtime/database.ts";
import { ITEMS, readItems, withTheirDigests } from "../items.ts";
import { columnList, listOf } from "../json-rows.ts";
import { storedId } from "../keys.ts";
import { OWN_TIME } from "../markers.ts";
import { readSendsOf } from "../sends.ts";
import { PUBLIC_COLUMNS, type PublicRow } from "./columns.ts";
import { hasLabels, type Labels } from "./labels.ts";

/** A page ends early once it holds this much, so that a list of large rows fits in a Worker's memory. */
const PAGE_BYTES = 4_000_000;

const STATE = sql`(SELECT state FROM duebell_status WHERE duebell_status.id = notifications.id) AS state`;
const UNSETTLED = sql`iif(edit IS NULL, NULL,
  json_object('start_wall', start_wall, 'starts_at', starts_at, 'anchor', anchor, 'edit', edit)) AS unsettled`;
const PUBLIC = sql`${columnList(PUBLIC_COLUMNS)}, ${STATE}, ${UNSETTLED}`;

export function readNotification(id: string): Operation<PublicRow | undefined> {
  const found = query<PublicRow>(sql`SELECT ${PUBLIC} FROM notifications WHERE id = ${storedId(id)}`);
  return mapResult(found, ([row]) => row);
}

/** A row with the queue's own columns, its state and its sends. */
export interface WholeRow extends Row {
  state: State;
  sends: StoredSend[];
}

export function readRow(id: string): Operation<WholeRow | undefined> {
  const found = query<Omit<WholeRow, "sends">>(sql`SELECT *, ${STATE} FROM notifications WHERE id = ${storedId(id)}`);
  return mapResult(together(found, readSendsOf(storedId(id))), ([[row], sends]) => row && { ...row, sends });
}

/** These rows with their text, and the digests that have taken any. It omits dead letters. */
export function readCurrentRows(ids: string[]): Operation<CurrentRow[]> {
  const found = query<Omit<CurrentRow, "items"> & { own_time: number; items: string | null }>(sql`SELECT *,
    ${OWN_TIME} AS own_time, ${ITEMS} AS items FROM notifications WHERE ${withTheirDigests(ids)}`);
  return mapResult(found, (rows) =>
    rows.map(({ own_time, items, ...row }) => ({
      ...row,
      occurrence_at: own_time,
      items: readItems<Item>(items),
    })),
  );
}

export function readFireTimes(ids: string[]): Operation<Pick<PublicRow, "id" | "next_fire_at">[]> {
  return query(sql`SELECT id, next_fire_at FROM notifications WHERE id IN ${listOf(ids)}`);
}

/** The rows whose ids follow `after`. An index on a label ends in the id, so it gives them in order. */
export function listNotifications(
  labels: Labels,
  after: string,
  limit: number,
): Operation<{ rows: PublicRow[]; more: boolean }> {
  const page = query<PublicRow & { more: number }>(
    sql`SELECT ${PUBLIC}, more FROM (
          SELECT id, lead(id) OVER so_far IS NOT NULL AS more, sum(bytes) OVER so_far - bytes AS bytes_before FROM (
            SELECT id, octet_length(title) + octet_length(channels) + coalesce(octet_length(body), 0)
              + coalesce(octet_length(data), 0) + coalesce(octet_length(follow_ups), 0) AS bytes
            FROM notifications WHERE ${hasLabels(labels, { after, limit: limit + 1 })} ORDER BY id LIMIT ${limit + 1})
          WINDOW so_far AS (ORDER BY id))
        CROSS JOIN notifications USING (id) WHERE bytes_before < ${PAGE_BYTES} ORDER BY id LIMIT ${limit}`,
  );
  return mapResult(page, (rows) => ({ rows: rows.map(({ more: _, ...row }) => row), more: rows.at(-1)?.more === 1 }));
}
