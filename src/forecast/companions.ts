// The items that could take another along, in their digest, before its own time.

import { groupBy } from "../notification/group-by.ts";
import { groupOf } from "../planner/digests/group.ts";
import { type Companion, ITEMS_PER_PAGE, readEarliestItems } from "../planner/digests/sql.ts";
import { type Found, readPending } from "../planner/sql/read.ts";
import { type Database, together } from "../runtime/database.ts";

/** The earliest item usually goes first. Another does if that one expires, or waits for its window. */
const PLAYED = 4;

export interface Companions {
  rows: Found["row"][];
  /** Those that were not read are due no sooner than this. */
  othersFrom: number;
}

/** By the id of each of these free items. An item has no group until one of its key is due, so a page of those is read. */
export async function readCompanions(db: Database, items: Found["row"][]): Promise<Map<string, Companions>> {
  if (items.length === 0) return new Map();
  const keys = [...new Set(items.map(({ digest }) => digest ?? ""))];
  const limit = Math.ceil(ITEMS_PER_PAGE / keys.length);
  const groups = await Promise.all(items.map(groupOf));
  const [ungrouped, grouped] = await db.run(
    together(
      together(...keys.map((key) => readEarliestItems(key, null, limit))),
      together(...items.map(({ digest }, index) => readEarliestItems(digest ?? "", groups[index] ?? "", PLAYED + 2))),
    ),
  );
  const inGroup = groupBy(await Promise.all(ungrouped.flat().map(withGroup)), ({ group }) => group);

  const found = items.map((item, index) => {
    const all = [...(inGroup.get(groups[index] ?? "") ?? []), ...(grouped[index] ?? [])]
      .filter(({ id }) => id !== item.id)
      .sort((a, b) => a.next_fire_at - b.next_fire_at);
    const unread = [all[PLAYED], ungrouped[keys.indexOf(item.digest ?? "")]?.[limit - 1]];
    const othersFrom = Math.min(...unread.map((one) => one?.next_fire_at ?? Infinity));
    return { id: item.id, ids: all.slice(0, PLAYED).map(({ id }) => id), othersFrom };
  });
  const rows = (await db.run(readPending([...new Set(found.flatMap(({ ids }) => ids))]))).map(({ row }) => row);
  return new Map(
    found.map(({ id, ids, othersFrom }) => [id, { rows: rows.filter((row) => ids.includes(row.id)), othersFrom }]),
  );
}

async function withGroup(item: Companion) {
  return { ...item, group: await groupOf(item) };
}
