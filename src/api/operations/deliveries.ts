import { type Context, Hono } from "hono";
import * as z from "zod/mini";
import { OUTCOMES } from "../../../drizzle/deliveries.ts";
import { parseInput } from "../../notification/parse-input.ts";
import { readDeliveries } from "../../operations/deliveries.ts";
import { deliveriesQuery } from "../../operations/input/schemas.ts";
import { isoTime, optionalText } from "../../operations/output.ts";
import { openDatabase } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import type { Placement } from "../../runtime/placement.ts";
import { requireToken } from "../auth.ts";
import type { RouteDescription } from "../openapi.ts";
import { readQuery } from "../query.ts";
import { pageQuery } from "./paging.ts";

const listQuery = z.strictObject(pageQuery);
const filterQuery = z.extend(deliveriesQuery, pageQuery);

export function deliveryRoutes(options: Placement) {
  const answer = async (c: Context<{ Bindings: Env }>, query: object) =>
    c.json(await openDatabase(c.env, options).run(readDeliveries(query)));
  return new Hono<{ Bindings: Env }>()
    .get("/v1/deliveries", requireToken, (c) => answer(c, parseInput(filterQuery, readQuery(c), "query")))
    .get("/v1/notifications/:id/deliveries", requireToken, (c) =>
      answer(c, { ...parseInput(listQuery, readQuery(c), "query"), id: c.req.param("id") }),
    );
}

export const delivery = z.object({
  notification_id: z.string(),
  tag: optionalText,
  user_id: optionalText,
  tenant: optionalText,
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

const responses = {
  200: { description: "A page", schema: z.object({ deliveries: z.array(delivery), next_cursor: optionalText }) },
};

export const deliveryDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: "/v1/deliveries",
    operationId: "deliveries",
    summary: "List delivery records by tenant, user_id or id, newest first. At least one is required",
    query: filterQuery,
    responses,
  },
  {
    method: "get",
    path: "/v1/notifications/:id/deliveries",
    operationId: "listDeliveries",
    summary: "List a notification's delivery records, newest first. They outlast the notification",
    query: listQuery,
    responses,
  },
];
