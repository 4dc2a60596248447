import { Hono } from "hono";
import * as z from "zod/mini";
import { SUPPRESSION_REASONS } from "../../drizzle/suppressions.ts";
import { requireToken } from "../api/auth.ts";
import { readBody } from "../api/body.ts";
import type { RouteDescription } from "../api/openapi.ts";
import { pageQuery } from "../api/operations/paging.ts";
import { readQuery } from "../api/query.ts";
import { workerClient } from "../api/worker-client.ts";
import { parseInput } from "../notification/parse-input.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { listSuppressions } from "../store/suppressions.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { key } from "./input/schemas.ts";
import { asStoredAddress, newSuppression, suppressionKey } from "./input/suppression.ts";
import { isoTime, withIsoTimes } from "./output.ts";

const PATH = "/v1/suppressions";
const listQuery = z.strictObject({ address: z.optional(key), tenant: z.optional(key), ...pageQuery });
const position = z.tuple([z.string(), z.string(), z.string(), z.string()]);

export function suppressionRoutes(options: DeliveryOptions) {
  return new Hono<{ Bindings: Env }>()
    .get(PATH, requireToken, async (c) => {
      const { address, tenant, limit, cursor } = parseInput(listQuery, readQuery(c), "query");
      const listing = listSuppressions(
        { address: address && asStoredAddress(address), tenant },
        limit + 1,
        readCursor(cursor, position),
      );
      const rows = await openDatabase(c.env, options).run(listing);
      const { items, next_cursor } = toPage(rows, limit, (row) => [row.address, row.channel, row.topic, row.tenant]);
      return c.json({ suppressions: items.map(withIsoTimes), next_cursor });
    })
    .post(PATH, requireToken, async (c) =>
      c.json(await workerClient(c.env, options).suppress(await readBody(c, newSuppression))),
    )
    .delete(PATH, requireToken, async (c) => {
      const which = parseInput(suppressionKey, readQuery(c), "query");
      return c.json({ deleted: Number(await workerClient(c.env, options).unsuppress(which)) });
    });
}

const suppression = z.object({
  channel: z.string(),
  address: z.string(),
  topic: z.string(),
  tenant: z.string(),
  reason: z.enum(SUPPRESSION_REASONS),
  created_at: isoTime,
  expires_at: z.nullable(isoTime),
});

export const suppressionDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: PATH,
    operationId: "listSuppressions",
    summary: "List suppressions, in the order of their addresses",
    query: listQuery,
    responses: {
      200: {
        description: "A page",
        schema: z.object({ suppressions: z.array(suppression), next_cursor: z.nullable(z.string()) }),
      },
    },
  },
  {
    method: "post",
    path: PATH,
    operationId: "suppress",
    summary: "Stop sends to a recipient, for everything or for one topic or tenant",
    body: newSuppression,
    responses: { 200: { description: "The suppression, whether it is new or was updated", schema: suppression } },
  },
  {
    method: "delete",
    path: PATH,
    operationId: "unsuppress",
    summary: "Lift the suppression with this address, channel, topic, tenant and reason, which is manual by default",
    query: suppressionKey,
    responses: { 200: { description: "1 if there was one, or else 0", schema: z.object({ deleted: z.int() }) } },
  },
];
