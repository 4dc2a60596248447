import { type SQL, sql } from "drizzle-orm";

/** Keeps each parameter far below D1's 2 MB, whatever errors its items carry. */
const ITEMS_PER_STATEMENT = 100;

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
