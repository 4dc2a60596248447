// The copies of what was sent, and sending one again.

import { sql } from "drizzle-orm";
import type { sent } from "../../drizzle/sent.ts";
import { leftoverId, MOST_DESTINATIONS } from "../notification/row.ts";
import { mapResult, type Operation, query, write } from "../runtime/database.ts";
import { columnList, inParts, itemFields } from "./json-rows.ts";
import { hasKey } from "./keys.ts";

export type Copy = Omit<typeof sent.$inferSelect, "data" | "channels"> & { data: string | null; channels: string };

const CONTENT = [
  "title",
  "body",
  "data",
  "channels",
  "tag",
  "user_id",
  "tenant",
  "topic",
  "backoff",
  "prepared",
] as const;
const COLUMNS = ["id", "occurrence_at", "sent_at", "resent_from", "reached", ...CONTENT] as const;
const REPLACED = [...CONTENT.filter((column) => column !== "channels"), "sent_at"];

/** What tells an entry of `channels` from another, whatever it says: an e-mail's `html` and `cc` are no part of it. */
const addressOf = (entry: string) =>
  sql.raw(`coalesce(CASE lower(${entry} ->> 'type') WHEN 'email' THEN lower(${entry} ->> 'to')
    WHEN 'slack' THEN ${entry} ->> 'channel' WHEN 'webhook' THEN ${entry} ->> 'url' END, ${entry})`);

const entriesOf = (copy: string) =>
  sql`SELECT entry, ${addressOf("entry")} AS address, is_reached FROM (${sql.raw(`SELECT ${copy}.channels -> fullkey AS entry,
    key IN (SELECT value FROM json_each(${copy}.reached)) AS is_reached FROM json_each(${copy}.channels)`)})`;

const REACHED_EARLIER = sql`(${entriesOf("duebell_sent")}) WHERE is_reached`;

/**
 * The copy has the destinations of the row that delivered it last, so one that an edit has removed drops out. A leftover
 * lists only those that were still owed, and adds none to `reached`. Its copy keeps those that its series reached.
 */
const MERGED = sql`(SELECT json_group_array(json(entry)),
    json_group_array(place) FILTER (WHERE is_reached OR address IN (SELECT address FROM ${REACHED_EARLIER}))
  FROM (SELECT *, row_number() OVER () - 1 AS place FROM (
    ${entriesOf("excluded")} UNION ALL
    SELECT * FROM ${REACHED_EARLIER} AND excluded.reached = '[]'
      AND address NOT IN (SELECT address FROM (${entriesOf("excluded")}))
    LIMIT ${MOST_DESTINATIONS})))`;

/**
 * Must come after the records. Without a marker of its own, an occurrence was dropped as a repeat, or its user has been
 * erased.
 */
export function insertCopies(copies: Copy[]): Operation {
  return write(
    ...inParts(copies).map(
      (item) => sql`INSERT INTO duebell_sent (${columnList(COLUMNS)}) SELECT ${itemFields(COLUMNS)} FROM ${item}
        WHERE EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = item.value ->> 'id'
          AND occurrence_at = item.value ->> 'occurrence_at' AND attempt = 'delivered')
        ON CONFLICT DO UPDATE SET (channels, reached) = ${MERGED},
          (${columnList(REPLACED)}) = (${columnList(REPLACED.map((column) => `excluded.${column}`))})`,
    ),
  );
}

export interface FoundCopy extends Copy {
  /** The latest occurrence that is known under its id. */
  latest_at: number;
}

/** The copy of one occurrence, or else of the latest that was not itself sent again. */
export function readCopy(id: string, occurrenceAt?: number, tenant?: string): Operation<FoundCopy | undefined> {
  const found = query<FoundCopy>(sql`SELECT *, max(
      (SELECT max(occurrence_at) FROM duebell_sent WHERE id = copy.id),
      coalesce((SELECT max(occurrence_at) FROM notifications WHERE parent_id = copy.id), 0),
      coalesce((SELECT max(occurrence_at) FROM duebell_deliveries WHERE notification_id = copy.id AND outcome <> 'cancelled'), 0)
    ) AS latest_at
    FROM (SELECT * FROM duebell_sent WHERE ${hasKey("id", id)}
      AND ${occurrenceAt === undefined ? sql`true` : sql`occurrence_at = ${occurrenceAt}`}
      AND ${tenant === undefined ? sql`true` : hasKey("tenant", tenant)}
      ORDER BY resent_from IS NOT NULL, occurrence_at DESC LIMIT 1) AS copy`);
  return mapResult(found, ([copy]) => copy);
}

/**
 * Makes a new occurrence of the copy's notification. Like a leftover, its row is keyed and recorded under the
 * notification's id, and can stand beside a row that has it. `resent_from` tells it from a leftover. A copy that has been
 * erased sends nothing.
 */
export function insertResend(copy: Copy, channels: string, at: number): Operation {
  const id = leftoverId(copy.id, at);
  const same = columnList(CONTENT.filter((column) => column !== "channels"));
  return write(sql`INSERT INTO notifications (id, parent_id, next_fire_at, occurrence_at, resent_from, channels, ${same})
    SELECT ${id}, id, ${at}, ${at}, coalesce(resent_from, occurrence_at), ${channels}, ${same}
    FROM duebell_sent WHERE id = ${copy.id} AND occurrence_at = ${copy.occurrence_at} ON CONFLICT (id) DO NOTHING`);
}

export type CopySummary = Pick<Copy, "occurrence_at" | "title" | "sent_at" | "resent_from">;

/** The latest first. */
export function listCopies(id: string, before: number, limit: number): Operation<CopySummary[]> {
  return query(sql`SELECT occurrence_at, substr(title, 1, 200) AS title, sent_at, resent_from FROM duebell_sent
    WHERE id = ${id} AND occurrence_at < ${before} ORDER BY occurrence_at DESC LIMIT ${limit}`);
}
