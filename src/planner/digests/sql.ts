// The statements that put items into digests, and read them back. An item is free until a digest has taken it.

import { sql } from "drizzle-orm";
import { PRIORITIES } from "../../../drizzle/notifications.ts";
import { sendsOf } from "../../../drizzle/rules/parts.ts";
import type { CurrentRow, ItemSize, Row } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { LATEST_TIME } from "../../schedule/time.ts";
import { forEachItem, itemFields, listOf } from "../../store/json-rows.ts";
import { MARKERS, OWN_TIME } from "../../store/markers.ts";

/** D1 advises changing about this many rows at a time. */
export const ITEMS_PER_PAGE = 1000;
const CHANNEL_BYTES_PER_PAGE = 200_000;

/** The condition of the index `duebell_free_items`. */
const IS_FREE = sql`digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0`;
const FREE_ITEMS = sql`notifications INDEXED BY duebell_free_items WHERE ${IS_FREE}`;

/** A condition: it has been in line, or it is inserted again after some destination has had it. No digest may take it. */
const MAY_HAVE_BEEN_SENT = sql`(${MARKERS} <> '{}'
  OR EXISTS (SELECT 1 FROM duebell_sends WHERE ${sql.raw(sendsOf("notifications"))} AND (+state = 'delivered' OR turn > 0)))`;

/** Free items that are written alike. */
export interface AlikeItems extends Pick<Row, "digest" | "topic" | "tenant" | "channels"> {
  /** JSON. */
  ids: string;
}

/** A page of the items of these keys that have no `digest_group` yet. */
export function readUngrouped(keys: string[]): Operation<{ items: AlikeItems[]; more: boolean }> {
  const found = query<AlikeItems & { last: number; bytes: number }>(sql`SELECT digest, topic, tenant, channels,
      json_group_array(id) AS ids, max(place) AS last, max(bytes) AS bytes
    FROM (
      SELECT id AS chosen, row_number() OVER so_far AS place, sum(size) OVER so_far AS bytes, size FROM (
        SELECT id, octet_length(channels) AS size FROM ${FREE_ITEMS} AND digest_group IS NULL AND digest IN ${listOf(keys)}
        LIMIT ${ITEMS_PER_PAGE})
      WINDOW so_far AS (ROWS UNBOUNDED PRECEDING))
    CROSS JOIN notifications ON id = chosen WHERE bytes - size < ${CHANNEL_BYTES_PER_PAGE} GROUP BY 1, 2, 3, 4`);
  return mapResult(found, (rows) => ({
    items: rows.map(({ last: _, bytes: __, ...alike }) => alike),
    more: rows.some(({ last, bytes }) => last === ITEMS_PER_PAGE || bytes >= CHANNEL_BYTES_PER_PAGE),
  }));
}

/** An item that has been readdressed since it was read is left alone. */
export function saveGroups(items: (AlikeItems & { group: string })[], lease: LeaseId): Operation {
  return write(
    ...forEachItem(
      items,
      (item) => sql`UPDATE notifications SET digest_group = item.value ->> 'group' FROM ${item}
        WHERE notifications.id IN (SELECT value FROM json_each(item.value ->> 'ids')) AND ${holdsLease(lease)}
          AND +digest = item.value ->> 'digest' AND topic IS item.value ->> 'topic'
          AND +tenant IS item.value ->> 'tenant' AND channels = item.value ->> 'channels'`,
    ),
  );
}

/** An item that is due. Its digest takes these from it. */
export interface DueItem extends Pick<Row, "id" | "timezone" | "send_window" | "backoff" | "on_partial"> {
  digest_group: string;
  at: number;
}

/** Of these items, the earliest in each group that is still free and due. */
export function readDueItems(ids: string[], now: number): Operation<DueItem[]> {
  return query(sql`SELECT notifications.id, digest_group, min(${OWN_TIME}) AS at, timezone, send_window, backoff, on_partial
    FROM json_each(${JSON.stringify(ids)}) AS wanted CROSS JOIN notifications ON notifications.id = wanted.value
    WHERE ${IS_FREE} AND +digest_group IS NOT NULL AND +next_fire_at <= ${now} GROUP BY +digest_group`);
}

export interface FreeItem extends ItemSize {
  id: string;
  digest_group: string;
  at: number;
}

/** A page of the items that digests of these groups can take: group by group, and in each the earliest first. */
export function readFreeItems(groups: string[], now: number): Operation<FreeItem[]> {
  if (groups.length === 0) return constant([]);
  const isInTime = sql`(replayed AND on_expiry <> 'discard' OR coalesce(${OWN_TIME} + expires_after_ms >= ${now}, true))
    AND coalesce(${OWN_TIME} <= ends_at, true)`;
  return query(sql`SELECT id, digest_group, ${OWN_TIME} AS at,
      octet_length(concat(id, title, body, data)) AS bytes,
      octet_length(replace(replace(replace(concat(title, body), '&', '&amp;'), '<', '&lt;'), '>', '&gt;')) AS length
    FROM ${FREE_ITEMS} AND digest_group IN ${listOf(groups)} AND ${isInTime} AND NOT ${MAY_HAVE_BEEN_SENT}
    ORDER BY digest_group, digest, next_fire_at, created_at, position LIMIT ${ITEMS_PER_PAGE}`);
}

export interface NewDigest extends Omit<DueItem, "id"> {
  id: string;
  items: [id: string, at: number][];
}

/**
 * Fixes each digest's members and inserts its row. An item that has changed since it was read, or that another run has
 * taken, is left out, and a digest that is left with none is not inserted.
 */
export function insertDigests(digests: NewDigest[], lease: LeaseId, now: number): Operation {
  const shared = (name: string) => {
    const column = sql.raw(name);
    return sql`iif(count(${column}) = count(*) AND min(${column}) = max(${column}), min(${column}), NULL)`;
  };
  const taking = forEachItem(
    digests.flatMap(({ id, digest_group, items }) => items.map((item) => [...item, id, digest_group])),
    (
      item,
    ) => sql`UPDATE notifications SET digest_id = item.value ->> 2, occurrence_at = ${OWN_TIME}, next_fire_at = ${LATEST_TIME},
        review_at = NULL, wait_reason = NULL, revision = revision + 1, updated_at = ${now}
      FROM ${item}
      WHERE notifications.id = item.value ->> 0 AND ${OWN_TIME} = item.value ->> 1 AND +digest_group = item.value ->> 3
        AND +digest_id IS NULL AND +next_fire_at IS NOT NULL AND paused = 0 AND NOT ${MAY_HAVE_BEEN_SENT} AND ${holdsLease(lease)}
        AND NOT EXISTS (SELECT 1 FROM notifications AS formed WHERE formed.id = item.value ->> 2)`,
  );
  const inserting = forEachItem(
    digests.map(({ items: _, ...digest }) => digest),
    (item) => sql`INSERT INTO notifications (id, next_fire_at, timezone, send_window, backoff, on_partial,
        title, channels, topic, tenant, tag, user_id, priority, item_bytes, created_at, updated_at)
      SELECT ${itemFields(["id", "at", "timezone", "send_window", "backoff", "on_partial"])},
        'Digest of ' || min(digest), min(channels), min(topic), min(tenant), ${shared("tag")}, ${shared("user_id")},
        ${JSON.stringify(PRIORITIES)} ->> min(rank), sum(octet_length(concat(member.id, title, body, data))), ${now}, ${now}
      FROM ${item} CROSS JOIN notifications AS member WHERE member.digest_id = item.value ->> 'id' GROUP BY item.key
      ON CONFLICT (id) DO NOTHING`,
  );
  return write(...taking, ...inserting);
}

export type Companion = Pick<CurrentRow, "id" | "next_fire_at" | "digest" | "topic" | "tenant" | "channels">;

/** The earliest free items of a key that are in this group, or with null, that have no group yet. */
export function readEarliestItems(key: string, group: string | null, limit: number): Operation<Companion[]> {
  return query(sql`SELECT id, next_fire_at, digest, topic, tenant, substr(channels, 1, 20000) AS channels
    FROM ${FREE_ITEMS} AND digest = ${key} AND digest_group IS ${group} ORDER BY next_fire_at LIMIT ${limit}`);
}
