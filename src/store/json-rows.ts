import { type SQL, sql } from "drizzle-orm";
import { byteLength } from "../notification/json.ts";

/** Keeps each parameter far below D1's 2 MB, whatever errors its items carry. */
const ITEMS_PER_STATEMENT = 100;
/** D1 binds values of up to 2 MB. A row is at most 256 KB, and escaping can make it six times that. */
const BYTES_PER_STATEMENT = 1_000_000;

/**
 * D1 binds at most 100 parameters, so a list travels as one JSON parameter. `statement` gets it as the table `item`,
 * and is not run at all for an empty list.
 */
export function forEachItem(items: unknown[], statement: (item: SQL) => SQL): SQL[] {
  return Array.from({ length: Math.ceil(items.length / ITEMS_PER_STATEMENT) }, (_, index) => {
    const part = items.slice(index * ITEMS_PER_STATEMENT, (index + 1) * ITEMS_PER_STATEMENT);
    return statement(sql`json_each(${JSON.stringify(part)}) AS item`);
  });
}

/** The same tables for items that carry a row's content, which are split by their size. */
export function inParts(rows: object[]): SQL[] {
  const parts: string[][] = [];
  let room = 0;
  for (const row of rows) {
    const json = JSON.stringify(row);
    const bytes = byteLength(json);
    if (bytes > room) {
      parts.push([]);
      room = BYTES_PER_STATEMENT;
    }
    parts.at(-1)?.push(json);
    room -= bytes;
  }
  return parts.map((part) => sql`json_each(${`[${part.join(",")}]`}) AS item`);
}

/** The right-hand side of an IN. */
export function listOf(values: unknown[]): SQL {
  return sql`(SELECT value FROM json_each(${JSON.stringify(values)}))`;
}

export function columnList(columns: readonly string[]): SQL {
  return sql.raw(columns.join(", "));
}

/** The fields of `item` that have these columns' names, from the object at `path`. */
export function itemFields(columns: readonly string[], path = "$"): SQL {
  return sql.raw(columns.map((column) => `item.value ->> '${path}.${column}'`).join(", "));
}

/** These columns as a JSON object, from the table that has this alias if one is given. */
export function jsonObject(columns: readonly string[], alias?: string): SQL {
  return sql.raw(
    `json_object(${columns.map((column) => `'${column}', ${alias ? `${alias}.` : ""}${column}`).join(", ")})`,
  );
}
