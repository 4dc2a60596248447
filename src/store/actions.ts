// `duebell_actions`: who has changed what.

import { type SQL, sql } from "drizzle-orm";
import { spellingsOf } from "../notification/spellings.ts";
import { mapResult, type Operation, query, write } from "../runtime/database.ts";
import { listOf } from "./json-rows.ts";
import { hasKey } from "./keys.ts";

export interface ActionRow {
  id: string;
  at: number;
  actor: string;
  operation: string;
  selected: Record<string, unknown>;
  changed: number | null;
}

/** The keys that a notification can have been selected by. */
export type Selectable = Partial<Record<"id" | "parent_id" | "tag" | "user_id" | "tenant", string | null>>;

export type ActionPosition = [at: number, id: string];

export function startAction({ id, at, actor, operation, selected }: Omit<ActionRow, "changed">): Operation {
  return write(sql`INSERT INTO duebell_actions (id, at, actor, operation, selected)
    VALUES (${id}, ${at}, ${actor}, ${operation}, ${JSON.stringify(selected)}) ON CONFLICT DO NOTHING`);
}

export function endAction(id: string, changed: number): Operation {
  return write(sql`UPDATE duebell_actions SET changed = ${changed} WHERE id = ${id}`);
}

export function deleteAction(id: string): Operation {
  return write(sql`DELETE FROM duebell_actions WHERE id = ${id}`);
}

/** Newest first. */
export function listActions(limit: number, after?: ActionPosition): Operation<ActionRow[]> {
  return readActions(sql`duebell_actions WHERE ${after ? sql`(at, id) < ${after}` : sql`true`}`, limit);
}

/** The latest actions that named this notification, or that selected by labels which it has. */
export function listActionsOn(
  { id, parent_id, tag, user_id, tenant }: Selectable,
  limit: number,
): Operation<ActionRow[]> {
  const spelled = (...keys: (string | null | undefined)[]) => keys.flatMap((key) => (key ? spellingsOf(key) : []));
  const fits = Object.entries({ tag, user_id, tenant }).map(
    ([name, key]) => sql`(selected ->> ${name} IS NULL OR selected ->> ${name} IN ${listOf(spelled(key))})`,
  );
  const isByLabels = sql`coalesce(${NAMED_ID}, selected ->> 'ids', selected ->> 'address') IS NULL
    AND coalesce(selected ->> 'tag', selected ->> 'user_id', selected ->> 'tenant') IS NOT NULL`;
  const keys = [...new Set([...spelled(id, parent_id, tag, user_id, tenant), ""])];
  const latest = sql`SELECT latest.value FROM json_each(${JSON.stringify(keys)}) AS wanted, json_each((
    SELECT json_group_array(id) FROM (
      SELECT id FROM duebell_actions WHERE about = wanted.value ORDER BY at DESC LIMIT ${MOST_FOR_A_KEY}))) AS latest`;
  return readActions(
    sql`duebell_actions WHERE id IN (${latest}) AND ${sql.join(fits, sql` AND `)}
      AND (${namesAnyOf(listOf(spelled(id, parent_id)))} OR ${isByLabels})`,
    limit,
  );
}

/** Takes a user's id out of what actions selected, and the ids of their notifications, which `ids` selects. */
export function forgetInActions({ userId, tenant }: { userId: string; tenant?: string }, ids: SQL): SQL {
  const mayBeTenants =
    tenant === undefined ? sql`true` : sql`coalesce(${hasKey("selected ->> 'tenant'", tenant)}, true)`;
  const keys = sql`${ids} UNION SELECT value FROM ${listOf([...spellingsOf(userId), ""])}`;
  return sql`UPDATE duebell_actions SET selected = json_remove(selected, '$.user_id', '$.id', '$.ids', '$.notification_id')
    WHERE about IN (${keys})
      AND (${hasKey("selected ->> 'user_id'", userId)} AND ${mayBeTenants} OR ${namesAnyOf(sql`(${ids})`)})`;
}

/** A tenant may have thousands of actions, of which few are about any one notification. */
const MOST_FOR_A_KEY = 200;
const NAMED_ID = sql`coalesce(selected ->> 'id', selected ->> 'notification_id')`;

function namesAnyOf(ids: SQL): SQL {
  return sql`(${NAMED_ID} IN ${ids} OR EXISTS (SELECT 1 FROM json_each(selected, '$.ids') AS named WHERE named.value IN ${ids}))`;
}

function readActions(from: SQL, limit: number): Operation<ActionRow[]> {
  const rows = query<Omit<ActionRow, "selected"> & { selected: string }>(
    sql`SELECT id, at, actor, operation, selected, changed FROM ${from} ORDER BY at DESC, id DESC LIMIT ${limit}`,
  );
  return mapResult(rows, (found) => found.map((row) => ({ ...row, selected: JSON.parse(row.selected) })));
}
