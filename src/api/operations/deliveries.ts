import { Hono } from "hono";
import * as z from "zod/mini";
import { OUTCOMES } from "../../../drizzle/deliveries.ts";
import { parseInput } from "../../notification/parse-input.ts";
import { openDatabase } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import type { Placement } from "../../runtime/placement.ts";
import { listDeliveries } from "../../store/notifications/list-deliveries.ts";
import { requireToken } from "../auth.ts";
import type { RouteDescription } from "../openapi.ts";
import { readQuery } from "../query.ts";
import { isoTime, optionalText, withIsoTimes } from "./json.ts";
import { pageQuery, readCursor, toPage } from "./paging.ts";

const listQuery = z.strictObject(pageQuery);
const position = z.tuple([z.number(), z.number(), z.string()]);

export function deliveryRoutes(options: Placement) {
  return new Hono<{ Bindings: Env }>().get("/v1/notifications/:id/deliveries", requireToken, async (c) => {
    const { limit, cursor } = parseInput(listQuery, readQuery(c), "query");
    const db = openDatabase(c.env, options);
    const rows = await db.run(listDeliveries(c.req.param("id"), limit + 1, readCursor(cursor, position)));
    const { items, next_cursor } = toPage(rows, limit, (row) => [row.occurrence_at, row.attempted_at, row.tiebreak]);
    return c.json({ deliveries: items.map(({ tiebreak: _, ...record }) => withIsoTimes(record)), next_cursor });
  });
}

export const delivery = z.object({
  notification_id: z.string(),
  occurrence_at: isoTime,
  delivery_key: optionalText,
  channel: optionalText,
  destination: optionalText,
  outcome: z.enum(OUTCOMES),
  error_code: optionalText,
  error: optionalText,
  provider_id: optionalText,
  duration_ms: z.nullable(z.number()),
  attempted_at: isoTime,
  digest_id: optionalText,
});

export const deliveryDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: "/v1/notifications/:id/deliveries",
    operationId: "listDeliveries",
    summary: "List a notification's delivery records, newest first. They outlast the notification",
    query: listQuery,
    responses: {
      200: { description: "A page", schema: z.object({ deliveries: z.array(delivery), next_cursor: optionalText }) },
    },
  },
];
