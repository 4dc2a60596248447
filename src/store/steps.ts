// One step of a change to many notifications.

import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, queryCount, together } from "../runtime/database.ts";
import { hasLabels, type Labels } from "./notifications/labels.ts";

/** D1 advises changing about this many rows at a time. */
export const ROWS_PER_STEP = 1000;
/** As a step's size: every row at once, for a batch of the caller's own. */
export const ALL_ROWS = -1;

export interface Step<Place = string> {
  changed: number;
  /** Where the next step starts. Undefined after the last. */
  next: Place | undefined;
}

/** D1's own count would include the rows that triggers wrote. This counts the last statement's. */
export function counted(...statements: SQL[]): Operation<number> {
  return queryCount(...statements, sql`SELECT changes() AS count`);
}

/**
 * Changes the first `size` rows after the id `after` that have these labels and meet `condition`. `change` is given a
 * SELECT of their ids.
 */
export function stepByLabels(
  { labels, condition }: { labels: Labels; condition: SQL },
  change: (ids: SQL) => SQL[],
  after: string,
  size: number,
): Operation<Step> {
  const ids = sql`SELECT id FROM notifications WHERE ${hasLabels(labels, { after, limit: size }, condition)}
    ORDER BY id LIMIT ${size}`;
  const last = query<{ id: string }>(sql`SELECT max(id) AS id FROM (${ids}) HAVING count(*) = ${size}`);
  return mapResult(together(last, counted(...change(ids))), ([[full], changed]) => ({ changed, next: full?.id }));
}
