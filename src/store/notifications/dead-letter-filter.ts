import { type SQL, sql } from "drizzle-orm";
import type { DeadReason } from "../../notification/row.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";

/** Every field that is given must match, so the empty filter matches all dead letters. */
export interface DeadLetterFilter {
  ids?: string[];
  /** A notification, a series with its leftovers, or an item, which stands for its digest. */
  notification_id?: string;
  tag?: string;
  user_id?: string;
  tenant?: string;
  reason?: DeadReason;
  error_code?: string;
  /** The lane on which it failed. Empty for those that have none. */
  lane?: string;
  /** Bounds on `dead_at`: the first is inclusive, the second is not. */
  since?: number;
  until?: number;
  /** Leaves out those that are past their `expires_after_ms` at this time. */
  unexpiredAt?: number;
}

export function isExpired(now: number): SQL {
  return sql`coalesce(occurrence_at + expires_after_ms < ${now}, false)`;
}

/** A FROM and a WHERE, on the table: the view `dead_letters` lacks columns that some filters need. */
export function matching(filter: DeadLetterFilter): SQL {
  const { ids, notification_id, tag, user_id, tenant, reason, error_code, lane, since, until, unexpiredAt } = filter;
  const conditions = [sql`next_fire_at IS NULL`];
  if (ids) conditions.push(sql`id IN ${listOf(ids.flatMap(spellingsOf))}`);
  if (notification_id !== undefined) {
    conditions.push(
      sql`id IN (SELECT id FROM notifications WHERE ${hasKey("id", notification_id)} OR ${hasKey("parent_id", notification_id)}
        UNION ALL SELECT digest_id FROM notifications WHERE ${hasKey("id", notification_id)})`,
    );
  }
  for (const [column, value] of Object.entries({ tag, user_id, tenant, dead_reason: reason, error_code })) {
    if (value !== undefined) conditions.push(hasKey(column, value));
  }
  if (lane !== undefined) conditions.push(sql`coalesce(error_lane, '') = ${lane}`);
  if (since !== undefined) conditions.push(sql`dead_at >= ${since}`);
  if (until !== undefined) conditions.push(sql`dead_at < ${until}`);
  if (unexpiredAt !== undefined) conditions.push(sql`NOT ${isExpired(unexpiredAt)}`);
  return sql`FROM notifications WHERE ${sql.join(conditions, sql` AND `)}`;
}
