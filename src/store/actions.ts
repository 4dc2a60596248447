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

/** The keys that a notification can have been selected by, and since when, if that is known. */
export interface Selectable extends Partial<Record<"id" | "parent_id" | "tag" | "user_id" | "tenant", string | null>> {
  created_at?: number;
}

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

/** The latest actions that named this notification, or that selected by labels which it has while it existed. */
export function listActionsOn(
  { id, parent_id, tag, user_id, tenant, created_at = 0 }: Selectable,
  limit: number,
): Operation<ActionRow[]> {
  const spelled = (...keys: (string | null | undefined)[]) => keys.flatMap((key) => (key ? spellingsOf(key) : []));
  const fits = Object.entries({ tag, user_id, tenant }).map(
    ([name, key]) => sql`(selected ->> ${name} IS NULL OR selected ->> ${name} IN ${listOf(spelled(key))})`,
  );
  const isByLabels = sql`coalesce(${NAMED_ID}, selected ->> 'ids', selected ->> 'address', selected ->> 'erased') IS NULL
    AND at >= ${created_at}
    AND coalesce(selected ->> 'tag', selected ->> 'user_id', selected ->> 'tenant') IS NOT NULL`;
  const keys = [...new Set([...spelled(id, parent_id, tag, user_id, tenant), ""])];
  const latest = sql`SELECT latest.value FROM json_each(${JSON.stringify(keys)}) AS wanted, json_each((
    SELECT json_group_array(id) FROM (
      SELECT id FROM duebell_actions WHERE about = wanted.value ORDER BY at DESC LIMIT ${MOST_FOR_A_KEY}))) AS latest`;
  return readActions(
    sql`duebell_actions WHERE id IN (${latest}) AND ${sql.join(fits, sql` AND `)}
      AND (${names((named) => sql`${named} IN ${listOf(spelled(id, parent_id))}`)} OR ${isByLabels})`,
    limit,
  );
}

/**
 * Takes a user's id out of what actions selected, and the ids of their notifications, which `ids` selects as `id`. It
 * leaves `erased` in their place, since the labels that remain would select more than the action did.
 */
export function forgetInActions({ userId, tenant }: { userId: string; tenant?: string }, ids: SQL): SQL {
  const mayBeTenants =
    tenant === undefined ? sql`true` : sql`coalesce(${hasKey("selected ->> 'tenant'", tenant)}, true)`;
  const keys = sql`SELECT id FROM theirs UNION SELECT value FROM ${listOf([...spellingsOf(userId), ""])}
    UNION SELECT about FROM theirs CROSS JOIN json_each('["@", "+"]') AS mark CROSS JOIN duebell_actions
      WHERE about BETWEEN theirs.id || mark.value || '0' AND theirs.id || mark.value || ':'`;
  return sql`WITH theirs AS (${ids}) UPDATE duebell_actions
    SET selected = json_set(json_remove(selected, '$.user_id', '$.id', '$.ids', '$.notification_id'), '$.erased', json('true'))
    WHERE about IN (${keys}) AND (${hasKey("selected ->> 'user_id'", userId)} AND ${mayBeTenants} OR ${names(isTheirs)})`;
}

/** A row that the queue makes from a notification is `<id>@<time>` or `<id>+<digit>@<time>`, and may have gone since. */
function isTheirs(named: SQL): SQL {
  const stem = sql`substr(${named}, 1, length(rtrim(${named}, replace(${named}, '@', ''))) - 1)`;
  return sql`(${named} IN theirs OR ${named} GLOB '*@[0-9]*' AND (${stem} IN theirs
    OR ${stem} GLOB '*+[0-9]' AND substr(${stem}, 1, length(${stem}) - 2) IN theirs))`;
}

/** A tenant may have thousands of actions, of which few are about any one notification. */
const MOST_FOR_A_KEY = 200;
const NAMED_ID = sql`coalesce(selected ->> 'id', selected ->> 'notification_id')`;

/** A condition: the action names an id that is wanted. */
function names(isWanted: (id: SQL) => SQL): SQL {
  return sql`(${isWanted(NAMED_ID)}
    OR EXISTS (SELECT 1 FROM json_each(selected, '$.ids') AS named WHERE ${isWanted(sql`named.value`)}))`;
}

function readActions(from: SQL, limit: number): Operation<ActionRow[]> {
  const rows = query<Omit<ActionRow, "selected"> & { selected: string }>(
    sql`SELECT id, at, actor, operation, selected, changed FROM ${from} ORDER BY at DESC, id DESC LIMIT ${limit}`,
  );
  return mapResult(rows, (found) => found.map((row) => ({ ...row, selected: JSON.parse(row.selected) })));
}
