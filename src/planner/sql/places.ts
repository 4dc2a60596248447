import { groupBy } from "../../notification/group-by.ts";
import type { Limits } from "../../notification/limits.ts";
import { mapResult } from "../../runtime/database.ts";
import { type Place, readPlaces } from "../../store/places.ts";
import { keyOf, personOf } from "../limits.ts";
import type { DueRow } from "../occurrence.ts";

/** The places of the people whom these rows are for. Add each that a row takes, so that the next row counts it. */
export function readPlacesOf(page: { row: DueRow }[], limits: Limits, now: number) {
  const people = groupBy(
    page.flatMap(({ row }) => personOf(row, limits) ?? []),
    keyOf,
  );
  const each = [...people.values()].map(([person]) => person);
  return mapResult(readPlaces(each, now), (found) => {
    const byPerson: Map<string, Place[]> = groupBy(found, keyOf);
    return {
      withPlaces(row: DueRow): DueRow {
        const person = personOf(row, limits);
        return person ? { ...row, places: byPerson.get(keyOf(person)) } : row;
      },
      add(place: Place): void {
        byPerson.set(keyOf(place), [...(byPerson.get(keyOf(place)) ?? []), place]);
      },
    };
  });
}
