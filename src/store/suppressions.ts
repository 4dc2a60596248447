import { type SQL, sql } from "drizzle-orm";
import { mergeWith, type suppressions } from "../../drizzle/suppressions.ts";
import { constant, mapResult, type Operation, query, write } from "../runtime/database.ts";
import { hasKey } from "./keys.ts";

export type SuppressionRow = typeof suppressions.$inferSelect;

/** Which suppression is meant. */
export type Suppressed = Pick<SuppressionRow, "channel" | "address" | "topic" | "tenant" | "reason">;

export type SuppressionPosition = [address: string, channel: string, topic: string, tenant: string];

/** Every suppression of these addresses, in any case, for any channel and topic, expired or not. */
export function findSuppressions(addresses: string[]): Operation<SuppressionRow[]> {
  if (addresses.length === 0) return constant([]);
  return query(sql`SELECT found.* FROM json_each(${JSON.stringify(addresses)}) AS wanted
    CROSS JOIN duebell_suppressions AS found ON found.address = wanted.value`);
}

/** Adds it, or merges it into the one that is there. */
export function saveSuppression(row: Omit<SuppressionRow, "created_at">): Operation<SuppressionRow> {
  const { channel, address, topic, tenant, reason, expires_at } = row;
  const saved =
    query<SuppressionRow>(sql`INSERT INTO duebell_suppressions (channel, address, topic, tenant, reason, expires_at)
    VALUES (${channel}, ${address}, ${topic}, ${tenant}, ${reason}, ${expires_at})
    ON CONFLICT DO UPDATE SET ${sql.raw(mergeWith("excluded"))}
    RETURNING *`);
  return mapResult(saved, ([stored]) => stored as SuppressionRow);
}

/** Suppresses e-mail addresses as `bounced`, for a time. A suppression that is in force stays as it is. */
export function suppressUntil(addresses: string[], expiresAt: number, now: number): Operation {
  if (addresses.length === 0) return write();
  return write(sql`INSERT INTO duebell_suppressions (address, reason, created_at, expires_at)
    SELECT value, 'bounced', ${now}, ${expiresAt} FROM json_each(${JSON.stringify(addresses)}) WHERE true
    ON CONFLICT DO UPDATE SET reason = excluded.reason, created_at = excluded.created_at, expires_at = excluded.expires_at
    WHERE expires_at <= ${now}`);
}

/** Gives whether there was one. */
export function deleteSuppression(which: Suppressed): Operation<boolean> {
  const deleted = query(sql`DELETE FROM duebell_suppressions WHERE ${isSuppression(which)} RETURNING 1`);
  return mapResult(deleted, (rows) => rows.length > 0);
}

/** A condition: the row is this suppression, in any spelling of its topic and tenant. */
export function isSuppression({ channel, address, topic, tenant, reason }: Suppressed): SQL {
  return sql`address = ${address} AND channel = ${channel} AND reason = ${reason}
    AND ${hasKey("tenant", tenant)} AND ${hasTopic(topic)}`;
}

/** In any case, and without outer spaces. SQLite knows only ASCII's cases, so it is given those of each letter. */
function hasTopic(topic: string): SQL {
  const letters = [...topic.trim()].map((letter) => {
    const lower = letter.toLowerCase();
    return [letter, lower, letter.toUpperCase()].filter((one) => one.toLowerCase() === lower);
  });
  const stored = sql`trim(topic, char(9, 10, 13, 32, 160))`;
  return sql`(topic = ${topic} OR length(${stored}) = ${letters.length} AND NOT EXISTS (
    SELECT 1 FROM json_each(${JSON.stringify(letters)}) AS letter
    WHERE substr(${stored}, letter.key + 1, 1) NOT IN (SELECT value FROM json_each(letter.value))))`;
}

/** In the order of their addresses: those that match what is given. */
export function listSuppressions(
  { address, tenant, containing }: { address?: string; tenant?: string; containing?: string },
  limit: number,
  after?: SuppressionPosition,
): Operation<SuppressionRow[]> {
  return query(sql`SELECT * FROM duebell_suppressions
    WHERE ${address === undefined ? sql`true` : sql`address = ${address}`}
      AND ${tenant === undefined ? sql`true` : hasKey("tenant", tenant)}
      AND ${containing === undefined ? sql`true` : sql`instr(lower(address), lower(${containing}))`}
      AND ${after ? sql`(address, channel, topic, tenant) > ${after}` : sql`true`}
    ORDER BY address, channel, topic, tenant LIMIT ${limit}`);
}
