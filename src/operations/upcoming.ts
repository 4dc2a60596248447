// What is going to be sent, and when.

import * as z from "zod/mini";
import { atItsOccurrence } from "../notification/calendar.ts";
import { type Ahead, occurrencesAhead } from "../notification/upcoming.ts";
import { type AheadRow, listAhead } from "../store/notifications/calendar.ts";
import { type Context, define, packed } from "./definition.ts";
import { toDate } from "./input/notification.ts";
import { paging, selectorWith } from "./input/schemas.ts";
import { optionalTime } from "./output.ts";
import { type Selector, toSelector } from "./selections.ts";

const DEFAULT_LIMIT = 10;
const ROWS_AT_ONCE = 200;

/** An occurrence that has yet to go. */
export interface Upcoming {
  id: string;
  title: string;
  /** Its name, which is the local time at which the rule has it, such as `2027-01-11T08:00`. */
  occurrence: string;
  /** When it will go, after its window and any move. Null if it is skipped, or expires before its window opens. */
  at: Date | null;
}

export const upcomingOperations = {
  /** The next occurrences of series and one-shots, soonest first. What is paused is left out, and so are follow-ups. */
  upcoming: packed(
    (which: string | Selector, options?: { limit?: number }) => ({ ...toSelector(which), ...options }),
    define({
      summary: "List the next occurrences of series and one-shots, soonest first",
      access: "read",
      input: { query: selectorWith({ limit: paging().limit }) },
      output: z.array(z.object({ id: z.string(), title: z.string(), occurrence: z.string(), at: optionalTime })),
      routes: [{ at: "GET /v1/upcoming" }],
      run: upcoming,
    }),
  ),
};

/** A row, its next occurrence, and the rest of them. */
interface Head {
  row: AheadRow;
  next: Ahead;
  rest: Iterator<Ahead, undefined>;
}

/** Merges the rows' occurrences. A row's rule is read only once its first occurrence could be the next. */
async function upcoming(context: Context, query: Selector & { limit?: number }): Promise<Upcoming[]> {
  const { limit = DEFAULT_LIMIT, ...selector } = query;
  const now = Date.now();
  const heads: Head[] = [];
  const queue = (row: AheadRow, rest: Head["rest"]) => {
    const next = rest.next().value;
    if (next) heads.splice(heads.findLastIndex((head) => head.next.order <= next.order) + 1, 0, { row, next, rest });
  };

  const found: Upcoming[] = [];
  const takeUntil = (time: number) => {
    for (let head = heads[0]; head && head.next.order < time && found.length < limit; head = heads[0]) {
      const { row, next, rest } = head;
      heads.shift();
      if (found.push({ id: row.id, title: row.title, occurrence: next.occurrence, at: toDate(next.at) }) < limit)
        queue(row, rest);
    }
  };
  for await (const row of rowsAhead(context, selector)) {
    takeUntil(Math.max(row.earliest, now + 1));
    if (found.length === limit) break;
    queue(row, occurrencesAhead(atItsOccurrence(row, now), now));
  }
  takeUntil(Infinity);
  return found;
}

async function* rowsAhead({ db }: Context, selector: Selector): AsyncGenerator<AheadRow> {
  let page: AheadRow[] = [];
  do {
    page = await db.run(listAhead(selector, ROWS_AT_ONCE, page.at(-1)));
    yield* page;
  } while (page.length === ROWS_AT_ONCE);
}
