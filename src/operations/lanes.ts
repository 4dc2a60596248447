// What waits for a lane, and the lanes that are held.

import * as z from "zod/mini";
import { constant, together } from "../runtime/database.ts";
import { releaseHold } from "../store/monitoring/release-hold.ts";
import { type HoldDetails, type LineSummary, listHolds, listLines, listWaiting } from "../store/monitoring/waiting.ts";
import type { Status } from "../store/notifications/status.ts";
import { type Context, change, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { key, PAGE_SIZE, type PageQuery, paging, selecting } from "./input/schemas.ts";
import {
  countOf,
  type Dated,
  isoTime,
  optionalText,
  type Page,
  pageOf,
  status,
  whyItWaits,
  withDates,
} from "./output.ts";

/** A lane that is held. `refusal` is what it was last refused with, and `waiting` counts its rows, up to 1,000. */
export type Hold = Dated<HoldDetails>;

const MOST_ON_A_PAGE = 200;
const linePosition = z.tuple([z.string(), z.number(), z.number(), z.number(), z.string()]);

export const laneOperations = {
  /** The notifications that wait for a lane, in each line's order. With no filter, the first page also sums up each line. */
  waiting: define({
    summary: "List the notifications that wait for a lane: lane by lane, in each line's order",
    access: "read",
    input: {
      query: z.optional(z.strictObject({ lane: selecting(key), tenant: selecting(key), ...paging(MOST_ON_A_PAGE) })),
    },
    output: z.extend(pageOf("notifications", status), {
      lines: z.array(z.object({ ...whyItWaits, count: z.int(), due_at: isoTime })),
    }),
    routes: [{ at: "GET /v1/waiting" }],
    run: waiting,
  }),

  /** The lanes that are held, newest first. */
  holds: define({
    summary: "List the lanes that are held, newest first",
    access: "read",
    input: { query: z.optional(z.strictObject(paging(MOST_ON_A_PAGE))) },
    output: pageOf(
      "holds",
      z.object({
        lane: z.string(),
        error_code: optionalText,
        refusal: optionalText,
        held_since: isoTime,
        tenant: optionalText,
        waiting: z.int(),
      }),
    ),
    routes: [{ at: "GET /v1/holds" }],
    run: holds,
  }),

  /** Ends a lane's hold, and gives whether it had one. A lane that still fails is held again. */
  release: define({
    summary: "End the hold on a lane. If the lane still fails, it is held again",
    access: "write",
    input: { lane: key },
    output: countOf("released"),
    routes: [{ at: "DELETE /v1/holds/:lane" }],
    missing: "no lane of this name is held",
    run: (context, lane: string) => change(context, releaseHold(lane)),
    statement: (_, lane) => releaseHold(lane),
  }),
};

async function waiting(
  { db }: Context,
  query: { lane?: string; tenant?: string } & PageQuery = {},
): Promise<{ lines: Dated<LineSummary>[]; notifications: Dated<Status>[] } & Page> {
  const { limit = PAGE_SIZE, cursor, ...filter } = query;
  const after = readCursor(cursor, linePosition);
  const summary = after || Object.keys(filter).length > 0 ? constant<LineSummary[]>([]) : listLines();
  const [lines, rows] = await db.run(together(summary, listWaiting(filter, limit + 1, after)));
  const { items, next_cursor } = toPage(rows, limit, ({ position }) => position);
  const notifications = items.map(({ position: _, ...row }) => withDates(row));
  return { lines: lines.map(withDates), notifications, next_cursor };
}

async function holds({ db }: Context, query: PageQuery = {}): Promise<{ holds: Hold[] } & Page> {
  const { limit = PAGE_SIZE, cursor } = query;
  const rows = await db.run(listHolds(limit + 1, readCursor(cursor, z.tuple([z.number(), z.string()]))));
  const { items, next_cursor } = toPage(rows, limit, ({ held_since, lane }) => [held_since, lane]);
  return { holds: items.map(withDates), next_cursor };
}
