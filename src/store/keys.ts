import { type SQL, sql } from "drizzle-orm";
import { otherSpelling } from "../notification/spellings.ts";

/** A condition: `column` holds `key`, in either spelling. */
export function hasKey(column: string, key: string): SQL {
  const other = otherSpelling(key);
  return other ? sql`${sql.raw(column)} IN (${key}, ${other})` : sql`${sql.raw(column)} = ${key}`;
}

/** The id of the one notification that `id` means, or NULL. If both spellings are stored, it is the one given. */
export function storedId(id: string): SQL {
  return sql`(SELECT id FROM notifications WHERE ${hasKey("id", id)} ORDER BY id <> ${id} LIMIT 1)`;
}
