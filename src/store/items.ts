import { type SQL, sql } from "drizzle-orm";
import type { Item, ItemFacts } from "../notification/row.ts";
import { jsonObject, listOf } from "./json-rows.ts";

/** For a row of `notifications`: these columns of its items as JSON if it is a digest, or else NULL. */
function itemsWith(...columns: (keyof Item)[]): SQL {
  return sql`iif(item_bytes IS NULL, NULL, (SELECT json_group_array(${jsonObject(columns)}) FROM (
    SELECT * FROM notifications AS member WHERE member.digest_id = notifications.id
    ORDER BY occurrence_at, created_at, position, id)))`;
}

const FACTS = [
  "id",
  "occurrence_at",
  "expires_after_ms",
  "on_expiry",
  "replayed",
  "tag",
  "user_id",
  "untimed",
] as const;
export const ITEM_FACTS = itemsWith(...FACTS);
export const ITEMS = itemsWith(...FACTS, "title", "body", "data", "digest");

/** Reads what `ITEMS` or `ITEM_FACTS` has given. */
export function readItems<One extends ItemFacts>(json: string | null): One[] | undefined {
  return json === null ? undefined : JSON.parse(json);
}

/** A condition: the row is pending, and is one of these or a digest that has taken one. */
export function withTheirDigests(ids: string[]): SQL {
  return sql`+next_fire_at IS NOT NULL AND id IN (
    SELECT value FROM ${listOf(ids)} UNION SELECT digest_id FROM notifications WHERE id IN ${listOf(ids)})`;
}
