import { type SQL, sql } from "drizzle-orm";
import { OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import {
  type ClaimedRow,
  leftoverId,
  type Progress,
  type RowState,
  STATE_COLUMNS,
  type Transition,
} from "../../notification/row.ts";
import { mapResult, type Operation, together, write } from "../../runtime/database.ts";
import { columnList, forEachItem, itemFields } from "../json-rows.ts";
import { deletingAs } from "../state.ts";
import { claimOf, STILL_CLAIMED, UNTOUCHED } from "./claims.ts";

export interface Settlement {
  row: ClaimedRow;
  /** Left out: the claim is given up, and nothing else changes. */
  transition?: Transition;
  /** What was delivered. The row keeps this much even if an edit keeps the transition from being applied. */
  progress?: Progress;
  /** `prepare` ran and changed nothing, which is worth remembering but not a write of its own. */
  preparedAsIs?: boolean;
}

/** A leftover has its own id, destinations and time, and is no series. It takes every other column from its series. */
const NOT_INHERITED = ["id", "channels", "next_fire_at", "recurrence", "start_wall", "ends_at"];
const INHERITED = columnList(OWNER_COLUMNS.filter((column) => !NOT_INHERITED.includes(column)));
const INDEXED: (keyof RowState)[] = ["next_fire_at", "occurrence_at", "lines"];
const STATE = columnList(STATE_COLUMNS);
const NEW_STATE = itemFields(STATE_COLUMNS, "$.state");
const PREPARED = sql`coalesce(prepared, iif(item.value ->> 'preparedAsIs', '{}', NULL))`;

/** Applies each transition unless the row's owner has written since the claim. Gives the ids where one had. */
export function writeBack(settlements: Settlement[], now: number): Operation<string[]> {
  const leftovers = settlements.flatMap(({ row, transition, preparedAsIs }) => {
    if (!transition?.leftover) return [];
    return { ...claimOf(row), ...transition.leftover, preparedAsIs, name: leftoverId(row.id, row.occurrence_at) };
  });
  const kept = settlements.flatMap(({ row, transition, preparedAsIs }) =>
    transition?.state ? { row, state: transition.state, preparedAsIs } : [],
  );
  const finished = settlements.filter(({ transition }) => transition?.state === null).map(({ row }) => row);

  const applied = write(...insertLeftovers(leftovers, now), ...updateRows(kept, now), ...deleteFinished(finished));
  return mapResult(together(applied, releaseTheRest(settlements), freeExpiredItems(settlements)), ([, ids]) => ids);
}

function insertLeftovers(leftovers: object[], now: number) {
  // The name is taken only if the series was moved back onto an occurrence that it had already left behind.
  return forEachItem(
    leftovers,
    (
      item,
    ) => sql`INSERT INTO notifications (id, parent_id, channels, prepared, created_at, updated_at, ${INHERITED}, ${STATE})
      SELECT (item.value ->> 'name')
               || iif(EXISTS (SELECT 1 FROM notifications AS other WHERE other.id = item.value ->> 'name'), '~' || claim_token, ''),
             notifications.id,
             (SELECT json_group_array(channels -> slot.value) FROM json_each(item.value, '$.slots') AS slot),
             ${PREPARED}, ${now}, ${now}, ${INHERITED}, ${NEW_STATE}
      FROM ${item} CROSS JOIN notifications WHERE ${UNTOUCHED}`,
  );
}

/** Setting an indexed column costs a billed write even if its value stays, so such a column is left out. */
function updateRows(kept: { row: ClaimedRow; state: RowState; preparedAsIs?: boolean }[], now: number) {
  const items = kept.map(({ row, state, preparedAsIs }) => ({
    columns: STATE_COLUMNS.filter((column) => !INDEXED.includes(column) || state[column] !== row[column]).join(),
    item: { ...claimOf(row), state, preparedAsIs },
  }));
  return [...new Set(items.map(({ columns }) => columns))].flatMap((columns) =>
    forEachItem(
      items.filter((one) => one.columns === columns).map(({ item }) => item),
      (item) => sql`UPDATE notifications SET (${sql.raw(columns)}) = (${itemFields(columns.split(","), "$.state")}),
          prepared = iif(item.value ->> '$.state.occurrence_at' IS NULL, NULL, ${PREPARED}),
          claim_token = NULL, revision = revision + 1, updated_at = ${now}
        FROM ${item} WHERE ${UNTOUCHED}`,
    ),
  );
}

/** The triggers record nothing for these, and keep any leftovers. */
function deleteFinished(rows: ClaimedRow[]) {
  if (rows.length === 0) return [];
  const [before, after] = deletingAs("finished");
  return [
    before,
    ...deleteItems(rows.filter(({ items }) => items).map(claimOf)),
    ...deleteRows(rows.map(claimOf)),
    after,
  ];
}

/** A batch that was repeated for a neighbour may have delivered a digest, and then recorded none of its items. */
function deleteItems(digests: object[]) {
  const finished = (item: SQL) =>
    sql`(SELECT notifications.id FROM ${item} CROSS JOIN notifications WHERE ${UNTOUCHED})`;
  const ofItem = ["occurrence_at", "untimed", "tag", "user_id", "tenant", "digest_id"];
  const ofMarker = [
    "destination_id",
    "attempt",
    "delivery_key",
    "channel",
    "destination",
    "copies",
    "outcome",
    "provider_id",
    "attempted_at",
  ];
  const values = columnList([
    ...ofItem.map((column) => `member.${column}`),
    ...ofMarker.map((column) => `marker.${column}`),
  ]);
  return [
    ...forEachItem(
      digests,
      (item) => sql`INSERT INTO duebell_deliveries (notification_id, ${columnList([...ofItem, ...ofMarker])})
        SELECT member.id, ${values} FROM ${finished(item)} AS finished
        CROSS JOIN duebell_deliveries AS marker ON marker.notification_id = finished.id AND attempt = 'delivered' AND channel = 'email'
        CROSS JOIN notifications AS member ON member.digest_id = finished.id WHERE true ON CONFLICT DO NOTHING`,
    ),
    ...forEachItem(digests, (item) => sql`DELETE FROM notifications WHERE digest_id IN ${finished(item)}`),
  ];
}

/** Written as an owner would write it, so that the triggers take each item's text out of its digest. */
function freeExpiredItems(settlements: Settlement[]): Operation {
  const items = settlements.flatMap(({ row, transition }) => transition?.expiredItems?.map((id) => [id, row.id]) ?? []);
  return write(
    ...forEachItem(
      items,
      (item) => sql`UPDATE notifications SET next_fire_at = occurrence_at FROM ${item}
        WHERE notifications.id = item.value ->> 0 AND +digest_id = item.value ->> 1`,
    ),
  );
}

function deleteRows(claims: object[]) {
  return forEachItem(
    claims,
    (item) =>
      sql`DELETE FROM notifications WHERE id IN (SELECT notifications.id FROM ${item} CROSS JOIN notifications WHERE ${UNTOUCHED})`,
  );
}

function releaseTheRest(settlements: Settlement[]): Operation<string[]> {
  const claims = settlements.map(({ row, progress }) => ({
    ...claimOf(row),
    strikes: row.strikes,
    progress: progress && { ...progress, occurrence_at: row.occurrence_at },
  }));
  const sameOccurrence = sql`occurrence_at = item.value ->> '$.progress.occurrence_at'`;
  return {
    statements: forEachItem(
      claims,
      (item) => sql`UPDATE notifications SET claim_token = NULL,
          strikes = min(strikes, item.value ->> 'strikes'),
          last_fired_at = iif(${sameOccurrence}, item.value ->> '$.progress.last_fired_at', last_fired_at),
          standings = iif(${sameOccurrence}, json_patch(coalesce(standings, '{}'), item.value ->> '$.progress.standings'), standings)
        FROM ${item} WHERE ${STILL_CLAIMED} RETURNING notifications.id`,
    ),
    read: (rows) => (rows.flat() as { id: string }[]).map((row) => row.id),
  };
}
