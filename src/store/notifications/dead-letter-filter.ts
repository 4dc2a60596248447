import { type SQL, sql } from "drizzle-orm";
import { sendsOf } from "../../../drizzle/rules/parts.ts";
import type { DeadReason } from "../../notification/row.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { listOf } from "../json-rows.ts";
import { hasKey } from "../keys.ts";
import { checkLabels, seekLabels } from "./labels.ts";

/** A place in the list of dead letters. */
export interface Position {
  dead_at: number;
  id: string;
}

/** Every field that is given must match, so the empty filter matches all dead letters. */
export interface DeadLetterFilter {
  ids?: readonly string[];
  /** A notification, a series with its leftovers, or an item, which stands for its digest. */
  notification_id?: string;
  tag?: string;
  user_id?: string;
  tenant?: string;
  reason?: DeadReason;
  /** These three name a cause. A dead letter has one for each destination that failed, and matches by any of them. */
  error_code?: string;
  /** Empty for the causes that have none. */
  lane?: string;
  /** A webhook's destination id. Empty for the causes that are no webhook's. */
  receiver?: string;
  /** Leaves out those that have another cause too. */
  aloneInCause?: boolean;
  /** Bounds on `dead_at`: the first is inclusive, the second is not. */
  since?: number;
  until?: number;
  /** Leaves out those that have been written since this. */
  updated_until?: number;
  /** Leaves out those that are past their `expires_after_ms` at this time. */
  unexpiredAt?: number;
  /** Only those between these places in the list, which is newest first. */
  after?: Position;
  through?: Position;
}

/** A dead letter's failed sends. One that died of anything else has the cause that its own columns give. */
const FAILURES = `coalesce(nullif((SELECT json_group_array(json_object('id', destination_id, 'code', error_code, 'lane', shown_lane,
    'message', channel || ': ' || error, 'url', iif(channel = 'webhook', flow, NULL)))
  FROM duebell_sends WHERE ${sendsOf("notifications")} AND +state = 'failed'), '[]'),
  json_array(json_object('code', error_code, 'lane', error_lane, 'message', last_error)))`;

/** A table, `cause`. A dead letter that has been mended has a cause of its own, so that discarding the old one leaves it. */
export const CAUSES = sql.raw(`json_each(json_insert(${FAILURES}, iif(mended, '$[#]', '$'),
  json_object('code', 'edited', 'message', 'its destinations have been changed since it failed'))) AS cause`);
export const RECEIVER = sql`iif(cause.value ->> 'url' IS NULL, '', cause.value ->> 'id')`;

/** A condition on `cause`. Undefined if the filter names none. */
export function isCause({ error_code, lane, receiver }: DeadLetterFilter): SQL | undefined {
  const conditions = [
    ...(error_code === undefined ? [] : [sql`cause.value ->> 'code' IS ${error_code}`]),
    ...(lane === undefined ? [] : [sql`coalesce(cause.value ->> 'lane', '') = ${lane}`]),
    ...(receiver === undefined ? [] : [sql`${RECEIVER} = ${receiver}`]),
  ];
  return conditions.length > 0 ? sql.join(conditions, sql` AND `) : undefined;
}

/** A condition on a dead letter. */
export function hasOtherCause(filter: DeadLetterFilter): SQL {
  const cause = isCause(filter);
  return cause ? sql`EXISTS (SELECT 1 FROM ${CAUSES} WHERE NOT (${cause}))` : sql`false`;
}

export function isExpired(now: number): SQL {
  return sql`coalesce(occurrence_at + expires_after_ms < ${now}, false)`;
}

/** A FROM and a WHERE, on the table: the view `dead_letters` lacks columns that some filters need. */
export function matching(filter: DeadLetterFilter): SQL {
  const { ids, notification_id, reason, since, until, unexpiredAt, after, through } = filter;
  const conditions = [sql`next_fire_at IS NULL`];
  if (ids) conditions.push(sql`id IN ${listOf(ids.flatMap(spellingsOf))}`);
  if (notification_id !== undefined) {
    conditions.push(
      sql`id IN (SELECT id FROM notifications WHERE ${hasKey("id", notification_id)} OR ${hasKey("parent_id", notification_id)}
        UNION ALL SELECT digest_id FROM notifications WHERE ${hasKey("id", notification_id)})`,
    );
  }
  conditions.push(ids || notification_id !== undefined ? checkLabels(filter) : seekLabels(filter, sql`true`));
  if (reason !== undefined) conditions.push(sql`dead_reason = ${reason}`);
  const cause = isCause(filter);
  if (cause) conditions.push(sql`EXISTS (SELECT 1 FROM ${CAUSES} WHERE ${cause})`);
  if (filter.aloneInCause) conditions.push(sql`NOT ${hasOtherCause(filter)}`);
  if (since !== undefined) conditions.push(sql`dead_at >= ${since}`);
  if (until !== undefined) conditions.push(sql`dead_at < ${until}`);
  if (filter.updated_until !== undefined) conditions.push(sql`updated_at <= ${filter.updated_until}`);
  if (unexpiredAt !== undefined) conditions.push(sql`NOT ${isExpired(unexpiredAt)}`);
  if (after) conditions.push(sql`(dead_at, id) < (${after.dead_at}, ${after.id})`);
  if (through) conditions.push(sql`(dead_at, id) >= (${through.dead_at}, ${through.id})`);
  return sql`FROM notifications WHERE ${sql.join(conditions, sql` AND `)}`;
}
