// The places that occurrences take under `limits`. One counts while its occurrence is on its way, and then for a limit's
// period after it has reached somebody. So an occurrence that ends in any other way gives its place back with no write.

import { type SQL, sql } from "drizzle-orm";
import type { places } from "../../drizzle/places.ts";
import { constant, type Operation, query, write } from "../runtime/database.ts";
import { columnList, forEachItem, itemFields } from "./json-rows.ts";

export type Place = typeof places.$inferSelect;
export type Person = Pick<Place, "person" | "tenant">;

/** A condition on `duebell_places`. A send has a turn once it has been in line. A row that is resumed has its place
 * again, unless another has been taken meanwhile: see `takePlaces`. */
export function isCounted(now: number): SQL {
  return sql`iif(accepted_at IS NOT NULL, expires_at > ${now}, EXISTS (SELECT 1 FROM duebell_sends AS send
    WHERE (send.notification_id, send.occurrence_at) = (duebell_places.notification_id, duebell_places.occurrence_at)
      AND send.turn > 0 AND (send.claimed_by IS NOT NULL
        OR EXISTS (SELECT 1 FROM notifications AS own WHERE own.id = send.row_id AND own.next_fire_at IS NOT NULL
          AND NOT own.paused AND own.wait_reason IS NOT 'tenant'))))`;
}

function isOf(path: string): SQL {
  return sql.raw(
    `person = item.value ->> '${path}.person' AND duebell_places.tenant IS item.value ->> '${path}.tenant'`,
  );
}

export function readPlaces(people: Person[], now: number): Operation<Place[]> {
  if (people.length === 0) return constant([]);
  return query(sql`SELECT duebell_places.* FROM json_each(${JSON.stringify(people)}) AS item
    CROSS JOIN duebell_places ON ${isOf("$")} WHERE ${isCounted(now)}`);
}

/** A condition on `item`, which at `path` has a person and the `tokens` of their places as they were read. */
export function nobodyElseTook(path: string, token: string, now: number): SQL {
  return sql`NOT EXISTS (SELECT 1 FROM duebell_places WHERE ${isOf(path)} AND token <> ${token}
    AND token NOT IN (SELECT value FROM json_each(item.value, ${`${path}.tokens`})) AND ${isCounted(now)})`;
}

const COLUMNS = ["notification_id", "occurrence_at", "person", "tenant", "topic", "token", "within_ms", "expires_at"];

/** Must come before their sends are saved. It also clears away these people's places that no longer count. */
export function takePlaces(taken: Place[], condition: SQL, now: number): Operation {
  return write(
    ...forEachItem(
      taken,
      (item) => sql`DELETE FROM duebell_places WHERE (notification_id, occurrence_at) IN (
        SELECT notification_id, occurrence_at FROM ${item} CROSS JOIN duebell_places ON ${isOf("$")} WHERE NOT ${isCounted(now)})`,
    ),
    ...forEachItem(
      taken,
      (item) => sql`INSERT OR REPLACE INTO duebell_places (${columnList(COLUMNS)})
        SELECT ${itemFields(COLUMNS)} FROM ${item} WHERE ${condition}`,
    ),
  );
}
