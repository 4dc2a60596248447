// Writes what `decide` has answered, for a page of rows in one transaction. Every statement has the same condition: the
// row is as it was read. So a decision is written whole or not at all, and writing it twice changes nothing.

import { type SQL, sql } from "drizzle-orm";
import { tenantIsPaused } from "../../../drizzle/rules/parts.ts";
import { groupBy } from "../../notification/group-by.ts";
import { type RowState, STATE_COLUMNS } from "../../notification/row.ts";
import { mapResult, type Operation, together, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { insertOutcomeEvents } from "../../store/events.ts";
import { columnList, forEachItem, itemFields } from "../../store/json-rows.ts";
import { addLanes, type NewLane } from "../../store/lanes.ts";
import { nobodyElseTook, takePlaces } from "../../store/places.ts";
import { insertRecords } from "../../store/records.ts";
import { IS_CLAIMED } from "../../store/sends.ts";
import { deletingAs } from "../../store/state.ts";
import type { DueRow } from "../occurrence.ts";

import type { Planned, Writing } from "./planned.ts";
import { followUpsOf, insertFollowUps, insertLeftovers, leftoverOf } from "./write-new-rows.ts";
import { changedSends, deleteSends, droppedSends, saveSends } from "./write-sends.ts";

/** Gives the ids of the rows that had changed since they were read. Nothing was written for those. */
export function writeDecisions(page: Planned[], lanes: NewLane[], writing: Writing): Operation<string[]> {
  const items = page.map((planned) => ({ ...planned, as_read: asRead(planned) }));
  const isUnchanged = unchanged(
    writing,
    page.some(({ decision }) => decision.place),
  );
  const guarded = <One>(of: (planned: Planned) => One[]) =>
    items.flatMap((planned) => of(planned).map((one) => ({ ...one, as_read: planned.as_read })));

  const changed: Operation<string[]> = {
    statements: forEachItem(
      guarded(() => [{}]),
      (item) => sql`SELECT item.value ->> '$.as_read.id' AS id FROM ${item} WHERE NOT ${isUnchanged}`,
    ),
    read: (rows) => (rows.flat() as { id: string }[]).map(({ id }) => id),
  };
  const all = together(
    changed,
    takePlaces(
      guarded(({ decision: { place } }) => (place ? [{ ...place, token: writing.token }] : [])),
      isUnchanged,
      writing.now,
    ),
    insertRecords(
      guarded(({ records }) => records),
      isUnchanged,
    ),
    insertOutcomeEvents(
      guarded(({ events }) => events),
      isUnchanged,
    ),
    write(
      ...deleteSends(guarded(droppedSends), isUnchanged),
      ...saveSends(guarded(changedSends), isUnchanged, writing),
      ...insertLeftovers(guarded(leftoverOf), isUnchanged, writing),
      ...insertFollowUps(guarded(followUpsOf), isUnchanged, writing),
      ...deleteFinished(
        guarded(({ row, decision }) => (decision.dropsFollowUps ? [{ at: row.occurrence_at }] : [])),
        (
          item,
        ) => sql`SELECT made.id FROM ${item} CROSS JOIN notifications AS made ON made.follows = item.value ->> '$.as_read.id'
          AND made.follows_at = item.value ->> 'at' WHERE ${isUnchanged}`,
      ),
      ...updateRows(guarded(changesOf), isUnchanged, writing),
      ...deleteFinished(
        guarded(({ decision }) => (decision.state ? [] : [{}])),
        (item) => sql`SELECT item.value ->> '$.as_read.id' FROM ${item} WHERE ${isUnchanged}`,
      ),
      ...freeItems(
        guarded(({ decision }) => (decision.expiredItems ?? []).map((id) => ({ id }))),
        writing,
      ),
    ),
    addLanes(lanes, writing.lease, writing.now),
  );
  return mapResult(all, ([ids]) => ids);
}

/** Counts a crash against these rows before their destinations are read. If the run survives, its decision undoes it. */
export function countStrikes(rows: Pick<DueRow, "id" | "strikes">[], lease: LeaseId): Operation {
  return write(
    ...forEachItem(
      rows.map(({ id, strikes }) => [id, strikes + 1]),
      (item) => sql`UPDATE notifications SET strikes = item.value ->> 1 FROM ${item}
        WHERE notifications.id = item.value ->> 0 AND ${holdsLease(lease)}`,
    ),
  );
}

/**
 * A REPLACE starts the revision again, but changes `created_at`. A tenant's pause does not raise the revision of every
 * row. Nor does a claim, so `stops` lists the sends that were free to be claimed and that the decision takes out of line,
 * changes or drops. `places` is what a decision that takes a place has counted.
 */
function asRead({ row: { id, revision, created_at, tenant_paused, limited }, sends, decision }: Planned) {
  const mayBeClaimed = sends.filter((send) => !send.is_claimed && ["waiting", "deferred"].includes(send.state));
  const stops = mayBeClaimed.filter((send) => !decision.sends.includes(send)).map(({ key }) => key);
  const { place } = decision;
  const places = place && {
    person: place.person,
    tenant: place.tenant,
    tokens: limited?.places.map(({ token }) => token),
  };
  return { id, revision, created_at, tenant_paused, stops: stops.length > 0 ? stops : undefined, places };
}

/** A condition on `item`. */
function unchanged({ lease, token, now }: Writing, takesPlaces: boolean): SQL {
  const isStillFree = takesPlaces ? nobodyElseTook("$.as_read.places", token, now) : sql`true`;
  return sql`(${holdsLease(lease)} AND ${isStillFree} AND EXISTS (SELECT 1 FROM notifications AS own WHERE own.id = item.value ->> '$.as_read.id'
      AND own.revision = item.value ->> '$.as_read.revision' AND own.created_at = item.value ->> '$.as_read.created_at'
      AND ${sql.raw(tenantIsPaused("own"))} = item.value ->> '$.as_read.tenant_paused')
    AND (item.value -> '$.as_read.stops' IS NULL OR NOT EXISTS (SELECT 1 FROM json_each(item.value, '$.as_read.stops') AS stop
      CROSS JOIN duebell_sends AS stopped ON stopped.key = stop.value WHERE ${IS_CLAIMED})))`;
}

/** Setting an indexed column costs a billed write even if its value stays, so only what changes is set. */
function changesOf({ row, decision: { state } }: Planned): { state: Partial<RowState> }[] {
  if (!state) return [];
  const stored = { ...row, occurrence_at: row.has_begun ? row.occurrence_at : null };
  const changed = STATE_COLUMNS.filter((column) => column === "strikes" || state[column] !== stored[column]);
  return [{ state: Object.fromEntries(changed.map((column) => [column, state[column]])) }];
}

function updateRows(items: { state: Partial<RowState> }[], isUnchanged: SQL, { now }: Writing): SQL[] {
  return [...groupBy(items, ({ state }) => Object.keys(state).join())].flatMap(([names, alike]) => {
    const columns = names.split(",");
    const ofOccurrence = (column: string) =>
      sql.raw(`${column} = iif(item.value -> '$.state.occurrence_at' = 'null', NULL, ${column})`);
    return forEachItem(
      alike,
      (item) => sql`UPDATE notifications SET (${columnList(columns)}) = (${itemFields(columns, "$.state")}),
          ${ofOccurrence("prepared")}, ${ofOccurrence("postponed_until")}, revision = revision + 1, updated_at = ${now}
        FROM ${item} WHERE notifications.id = item.value ->> '$.as_read.id' AND ${isUnchanged}`,
    );
  });
}

/** The triggers record nothing for these, and keep any leftovers. A digest takes its items with it. */
function deleteFinished(items: object[], ids: (item: SQL) => SQL): SQL[] {
  if (items.length === 0) return [];
  const [before, after] = deletingAs("finished");
  const deletions = forEachItem(items, (item) => sql`DELETE FROM notifications WHERE id IN (${ids(item)})`);
  return [before, ...deletions, after];
}

/** Written as an owner would write it, so that the triggers take each item out of its digest. */
function freeItems(items: object[], { lease, now }: Writing): SQL[] {
  return forEachItem(
    items,
    (item) => sql`UPDATE notifications SET next_fire_at = occurrence_at FROM ${item}
      WHERE notifications.id = item.value ->> 'id' AND +digest_id = item.value ->> '$.as_read.id'
        AND occurrence_at + expires_after_ms < ${now} AND ${holdsLease(lease)}`,
  );
}
