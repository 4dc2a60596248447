import { Hono } from "hono";
import * as z from "zod/mini";
import { STATES } from "../../drizzle/notifications.ts";
import { requireToken } from "../api/auth.ts";
import type { RouteDescription } from "../api/openapi.ts";
import { delivery } from "../api/operations/deliveries.ts";
import { pageQuery } from "../api/operations/paging.ts";
import { readQuery } from "../api/query.ts";
import { parseInput } from "../notification/parse-input.ts";
import { constant, openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import type { Placement } from "../runtime/placement.ts";
import { COUNT_LIMIT, type LineSummary, listLines, listWaiting } from "../store/monitoring/waiting.ts";
import { listDeliveries } from "../store/notifications/list-deliveries.ts";
import { listStatusesOfUser } from "../store/notifications/status.ts";
import { deliveryPosition, toDelivery } from "./deliveries.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { key } from "./input/schemas.ts";
import { isoTime, optionalText, withIsoTimes } from "./output.ts";

const waitingQuery = z.strictObject({ lane: z.optional(key), tenant: z.optional(key), ...pageQuery });
const historyQuery = z.strictObject(pageQuery);
const linePosition = z.tuple([z.string(), z.number(), z.number(), z.number(), z.string()]);
/** A history lists rows first, and then records. */
const historyPosition = z.union([z.string(), deliveryPosition]);

export function statusRoutes(options: Placement) {
  return new Hono<{ Bindings: Env }>()
    .get("/v1/waiting", requireToken, async (c) => {
      const { limit, cursor, ...filter } = parseInput(waitingQuery, readQuery(c), "query");
      const after = readCursor(cursor, linePosition);
      const summary = after || Object.keys(filter).length > 0 ? constant<LineSummary[]>([]) : listLines();
      const db = openDatabase(c.env, options);
      const [lines, rows] = await db.run(together(summary, listWaiting(filter, limit + 1, after)));
      const { items, next_cursor } = toPage(rows, limit, ({ position }) => position);
      const notifications = items.map(({ position: _, ...status }) => withIsoTimes(status));
      return c.json({ lines: lines.map(withIsoTimes), notifications, next_cursor });
    })
    .get("/v1/users/:user_id/history", requireToken, async (c) => {
      const { limit, cursor } = parseInput(historyQuery, readQuery(c), "query");
      const userId = parseInput(key, c.req.param("user_id"), "user_id");
      const after = readCursor(cursor, historyPosition);
      const [rows, records] = await openDatabase(c.env, options).run(
        together(
          Array.isArray(after) ? constant([]) : listStatusesOfUser(userId, limit + 1, after),
          listDeliveries({ user_id: userId }, limit + 1, Array.isArray(after) ? after : undefined),
        ),
      );
      const statuses = toPage(rows, limit, ({ id }) => id);
      const sends = toPage(statuses.next_cursor ? [] : records, limit, ({ position }) => position);
      return c.json({
        notifications: statuses.items.map(withIsoTimes),
        deliveries: sends.items.map(toDelivery),
        next_cursor: statuses.next_cursor ?? sends.next_cursor,
      });
    });
}

const why = { state: z.enum(STATES), lane: optionalText, error_code: optionalText };

const status = z.object({
  id: z.string(),
  notification_id: z.string(),
  title: z.string(),
  tag: optionalText,
  user_id: optionalText,
  tenant: optionalText,
  ...why,
  due_at: z.nullable(isoTime),
  next_attempt_at: z.nullable(isoTime),
});

export const statusDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: "/v1/waiting",
    operationId: "listWaiting",
    summary: "List the notifications that wait for a lane: lane by lane, in each line's order",
    query: waitingQuery,
    responses: {
      200: {
        description: `A page. The first, if no lane is given, also sums up each line, with a count that stops at ${COUNT_LIMIT}`,
        schema: z.object({
          lines: z.array(z.object({ ...why, count: z.int(), due_at: isoTime })),
          notifications: z.array(status),
          next_cursor: optionalText,
        }),
      },
    },
  },
  {
    method: "get",
    path: "/v1/users/:user_id/history",
    operationId: "getUserHistory",
    summary: "List a user's pending notifications and dead letters, and then their delivery records, newest first",
    query: historyQuery,
    responses: {
      200: {
        description: "A page",
        schema: z.object({ notifications: z.array(status), deliveries: z.array(delivery), next_cursor: optionalText }),
      },
    },
  },
];
