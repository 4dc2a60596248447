// Selecting notifications by tag, user and tenant. Each label has an index that ends in the id. Given several labels,
// SQLite would read all the rows of any one of them, since it cannot know which has the fewest. An index on each pair
// would cost a billed write for every row. So the indexes are intersected here instead, by a zigzag merge join.

import { type SQL, sql } from "drizzle-orm";
import { hasKey } from "../keys.ts";

export interface Labels {
  /** Those that have this tag. */
  tag?: string;
  /** Those that are for this user. */
  user_id?: string;
  /** Those that are sent on this customer's behalf. */
  tenant?: string;
}

export type Label = keyof Labels;

/** The first `limit` matches whose ids follow `after`. */
export interface Page {
  after: string;
  limit: number;
}

/** A condition that finds its rows by the label that has the fewest. It leaves out a tenant's outcome events. */
export function hasLabels(labels: Labels, page?: Page, condition = sql`true`): SQL {
  return seekLabels(labels, sql`${isNoEventOf(labels)} AND ${condition}`, page);
}

/** The same condition, for rows that are found in another way, such as by id. It uses no index. */
export function alsoHasLabels(labels: Labels): SQL {
  return sql`${checkLabels(labels)} AND ${isNoEventOf(labels)}`;
}

/** Like `hasLabels`, for the rows that meet `condition`. */
export function seekLabels(labels: Labels, condition: SQL, page?: Page): SQL {
  const [first, ...others] = keysOf(labels, "");
  if (!first || others.length === 0)
    return sql`${first ?? sql`true`} AND ${condition} AND ${page ? sql`id > ${page.after}` : sql`true`}`;

  // A step takes the next id of the first label, and from there the next of each other label. It skips no id that they
  // share, and passes at least one row of each, so there are no more steps than the rarest label has rows.
  const firstId = (where: SQL) => sql`(SELECT min(id) FROM notifications WHERE ${where})`;
  const step = others.reduce(
    (from, key) => firstId(sql`${key} AND id >= ${from}`),
    firstId(sql`${first} AND id > candidate`),
  );
  const start = page ? sql`${page.after}` : sql`''`;
  return sql`id IN (WITH RECURSIVE steps (candidate) AS NOT MATERIALIZED (
      SELECT ${start} UNION ALL SELECT ${step} FROM steps WHERE candidate IS NOT NULL)
    SELECT id FROM steps CROSS JOIN notifications ON id = candidate
    WHERE candidate > ${start} AND ${checkLabels(labels)} AND ${condition} LIMIT ${page?.limit ?? -1})`;
}

/** A condition that uses no index: `+` keeps SQLite from it. */
export function checkLabels(labels: Labels): SQL {
  return sql.join([sql`true`, ...keysOf(labels, "+")], sql` AND `);
}

function keysOf({ tag, user_id, tenant }: Labels, sign: "" | "+"): SQL[] {
  return Object.entries({ user_id, tag, tenant }).flatMap(([column, key]) =>
    key === undefined ? [] : hasKey(sign + column, key),
  );
}

/** An outcome event has the tenant of what it is about, and is for the app. */
function isNoEventOf({ tenant }: Labels): SQL {
  return tenant === undefined ? sql`true` : sql`event IS NULL`;
}
