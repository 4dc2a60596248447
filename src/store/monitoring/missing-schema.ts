import { getViewName, is, sql } from "drizzle-orm";
import { getTableConfig, SQLiteTable, SQLiteView } from "drizzle-orm/sqlite-core";
import { withPrefix } from "../../../drizzle/prefix.ts";
import { nameOfRule, RULES } from "../../../drizzle/rules/index.ts";
import * as schema from "../../../drizzle/schema.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

/**
 * The tables, indexes, views and triggers that the database lacks. It asks SQLite and not wrangler's list of applied
 * migrations, since users may have renamed them or applied them another way.
 */
export function missingSchema(tablePrefix = ""): Operation<string[]> {
  const declared = Object.values(schema).flatMap((entity) => {
    if (is(entity, SQLiteView)) return getViewName(entity as SQLiteView);
    if (!is(entity, SQLiteTable)) return [];
    const { name, indexes } = getTableConfig(entity);
    return [name, ...indexes.map(({ config }) => config.name)];
  });
  return mapResult(query<{ name: string }>(sql`SELECT name FROM sqlite_master`), (rows) =>
    [...new Set([...declared, ...RULES.map(nameOfRule)])]
      .map((name) => withPrefix(name, tablePrefix))
      .filter((name) => !rows.some((row) => row.name === name)),
  );
}
