import { groupBy } from "../../notification/group-by.ts";
import type { Limits } from "../../notification/limits.ts";
import { mapResult, together } from "../../runtime/database.ts";
import { readSuppressionsOn } from "../../sends/suppression.ts";
import { type Place, readPlaces } from "../../store/places.ts";
import { keyOf, personOf } from "../limits.ts";
import type { DueRow } from "../occurrence.ts";

/**
 * The places and suppressions of the people whom these rows are for. Add each place that a row takes, so that the next
 * row counts it.
 */
export function readPlacesOf(page: { row: DueRow }[], limits: Limits, now: number) {
  const covered = page.flatMap(({ row }) => {
    const person = personOf(row, limits);
    return person ? { row, person } : [];
  });
  const byRow = new Map(covered.map(({ row, person }) => [row.id, person]));
  const people = new Map(covered.map(({ person }) => [keyOf(person), person]));
  const routes = covered.flatMap(({ row }) => row.destinations.map(({ route }) => route));
  const read = together(readPlaces([...people.values()], now), readSuppressionsOn(routes));
  return mapResult(read, ([found, suppressions]) => {
    const byPerson: Map<string, Place[]> = groupBy(found, keyOf);
    return {
      withPlaces(row: DueRow): DueRow {
        const person = byRow.get(row.id);
        return person ? { ...row, limited: { person, places: byPerson.get(keyOf(person)) ?? [], suppressions } } : row;
      },
      add(place: Place): void {
        byPerson.set(keyOf(place), [...(byPerson.get(keyOf(place)) ?? []), place]);
      },
    };
  });
}
