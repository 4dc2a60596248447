import { getViewName, is, sql } from "drizzle-orm";
import { getTableConfig, SQLiteTable, SQLiteView } from "drizzle-orm/sqlite-core";
import * as schema from "../../../drizzle/schema.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";

/** What the migrations make beyond the drizzle schema. */
const HAND_WRITTEN = [
  "clock",
  "check",
  "refuse_bad_values",
  "check_insert",
  "check_update",
  "edited",
  "rescheduled",
  "replayed",
  "parked",
  "readdressed",
  "paused",
  "series_deleted",
  "series_replaced",
  "release_hold",
  "marker_pruned",
  "wait_edited",
  "deleted",
  "check_private",
  "own_status",
  "item_edited",
  "item_deleted",
  "item_replaced",
  "digest_shrunk",
  "text_deleted",
  "lane_inserted",
  "lane_updated",
  "lane_deleted",
  "hold_inserted",
  "hold_updated",
  "suppression_inserted",
  "suppression_edited",
].map((name) => `duebell_${name}`);

/**
 * The tables, indexes, views and triggers that the database lacks. It asks SQLite and not wrangler's list of applied
 * migrations, since users may have renamed them or applied them another way.
 */
export function missingSchema(): Operation<string[]> {
  const declared = Object.values(schema).flatMap((entity) => {
    if (is(entity, SQLiteView)) return getViewName(entity as SQLiteView);
    if (!is(entity, SQLiteTable)) return [];
    const { name, indexes } = getTableConfig(entity);
    return [name, ...indexes.map(({ config }) => config.name)];
  });
  return mapResult(query<{ name: string }>(sql`SELECT name FROM sqlite_master`), (rows) =>
    [...declared, ...HAND_WRITTEN].filter((name) => !rows.some((row) => row.name === name)),
  );
}
