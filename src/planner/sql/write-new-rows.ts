// The part of a decision's write that makes rows from a row: its leftover and its follow-ups.

import { type SQL, sql } from "drizzle-orm";
import { OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import { followUpId } from "../../notification/follow-ups.ts";
import { leftoverId, STATE_COLUMNS } from "../../notification/row.ts";
import { columnList, forEachItem, itemFields } from "../../store/json-rows.ts";
import type { Planned, Writing } from "./planned.ts";

/** A leftover or a follow-up has its own id, destinations and time, and no calendar. It takes the rest from its row. */
const NOT_INHERITED = [
  "id",
  "channels",
  "next_fire_at",
  "recurrence",
  "start_wall",
  "ends_at",
  "exceptions",
  "follow_ups",
];
const INHERITED = OWNER_COLUMNS.filter((column) => !NOT_INHERITED.includes(column));

/** The name is taken only if the series was moved back onto an occurrence that it had already left behind. */
export function nameOfLeftover({ token }: Writing): SQL {
  return sql`(item.value ->> 'leftover') || iif(item.value ->> 'leftover' IS NOT NULL
    AND EXISTS (SELECT 1 FROM notifications AS other WHERE other.id = item.value ->> 'leftover'), ${`~${token}`}, '')`;
}

export function leftoverOf({ row, decision: { leftover } }: Planned) {
  return leftover
    ? [{ leftover: leftoverId(row.id, row.occurrence_at), slots: leftover.slots, state: leftover.state }]
    : [];
}

export function insertLeftovers(items: object[], isUnchanged: SQL, writing: Writing): SQL[] {
  const inherited = columnList([...INHERITED, "prepared"]);
  const channels = sql`(SELECT json_group_array(channels -> slot.value) FROM json_each(item.value, '$.slots') AS slot)`;
  return forEachItem(
    items,
    (item) => sql`INSERT INTO notifications
        (id, parent_id, channels, created_at, updated_at, ${inherited}, ${columnList(STATE_COLUMNS)})
      SELECT ${nameOfLeftover(writing)}, notifications.id, ${channels}, ${writing.now}, ${writing.now}, ${inherited},
        ${itemFields(STATE_COLUMNS, "$.state")}
      FROM ${item} CROSS JOIN notifications ON notifications.id = item.value ->> '$.as_read.id' WHERE ${isUnchanged}`,
  );
}

export function followUpsOf({ row: { id, occurrence_at }, decision: { followUps } }: Planned) {
  return (followUps?.times ?? []).map((next_fire_at, index) => ({
    id: followUpId(id, index, occurrence_at),
    next_fire_at,
    follows: id,
    follows_occurrence: followUps?.occurrence,
    follows_at: occurrence_at,
    follows_rule_at: followUps?.ruleAt,
    path: `$[${index}]`,
  }));
}

export function insertFollowUps(items: object[], isUnchanged: SQL, { now }: Writing): SQL[] {
  const own = ["id", "next_fire_at", "follows", "follows_occurrence", "follows_at", "follows_rule_at"];
  const overridden = ["title", "body", "channels"];
  const inherited = columnList(INHERITED.filter((column) => !overridden.includes(column)));
  const given = columnList(
    overridden.map((column) => `coalesce(follow_ups ->> ((item.value ->> 'path') || '.${column}'), ${column})`),
  );
  return forEachItem(
    items,
    (
      item,
    ) => sql`INSERT INTO notifications (${columnList([...own, ...overridden])}, created_at, updated_at, ${inherited})
      SELECT ${itemFields(own)}, ${given}, ${now}, ${now}, ${inherited}
      FROM ${item} CROSS JOIN notifications ON notifications.id = item.value ->> '$.as_read.id' WHERE ${isUnchanged}
      ON CONFLICT (id) DO NOTHING`,
  );
}
