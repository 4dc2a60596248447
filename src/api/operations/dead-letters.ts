import { type Context, Hono } from "hono";
import * as z from "zod/mini";
import { DEAD_REASONS } from "../../../drizzle/notifications.ts";
import { cureFor } from "../../notification/cures.ts";
import { parseInput } from "../../notification/parse-input.ts";
import { Database } from "../../runtime/database.ts";
import { requireDatabase } from "../../runtime/run.ts";
import type { Env } from "../../runtime/settings.ts";
import {
  type BulkResult,
  countDeadLetters,
  type DeadLetterFilter,
  discardDeadLetters,
  groupDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from "../../store/notifications/dead-letters.ts";
import { requireToken } from "../auth.ts";
import { readBody } from "../body.ts";
import type { RouteDescription } from "../openapi.ts";
import { readQuery } from "../query.ts";
import { bulkRequest, filterQuery, toBulkFilter, toFilter } from "./dead-letter-filter.ts";
import { isoTime, optionalText, withIsoTimes } from "./json.ts";
import { pageQuery, readCursor, toPage } from "./paging.ts";

const listQuery = z.extend(filterQuery, pageQuery);
const position = z.object({ dead_at: z.number(), id: z.string() });

export function deadLetterRoutes() {
  return new Hono<{ Bindings: Env }>()
    .get("/v1/dead-letters", requireToken, async (c) => {
      const { limit, cursor, ...filter } = parseInput(listQuery, readQuery(c), "query");
      const db = new Database(requireDatabase(c.env));
      const rows = await db.run(listDeadLetters(toFilter(filter), limit + 1, readCursor(cursor, position)));
      const { items, next_cursor } = toPage(rows, limit, ({ dead_at, id }) => ({ dead_at, id }));
      const dead_letters = items.map((row) => ({ ...withIsoTimes(row), channels: JSON.parse(row.channels) }));
      return c.json({ dead_letters, next_cursor });
    })
    .get("/v1/dead-letters/causes", requireToken, async (c) => {
      const filter = toFilter(parseInput(filterQuery, readQuery(c), "query"));
      const causes = await new Database(requireDatabase(c.env)).run(groupDeadLetters(filter));
      return c.json({
        causes: causes.map((cause) => ({ ...withIsoTimes(cause), cure: cureFor(cause.error_code, cause.reason) })),
      });
    })
    .post("/v1/dead-letters/replay", requireToken, (c) =>
      changeInBulk(c, "replayed", (db, filter) => replayDeadLetters(db, filter, Date.now())),
    )
    .post("/v1/dead-letters/discard", requireToken, (c) => changeInBulk(c, "discarded", discardDeadLetters));
}

async function changeInBulk(
  c: Context<{ Bindings: Env }>,
  done: "replayed" | "discarded",
  change: (db: Database, filter: DeadLetterFilter) => Promise<BulkResult>,
): Promise<Response> {
  // A `?dry_run=true` that went unread would change the rows.
  parseInput(z.strictObject({}, "belongs in the JSON body"), readQuery(c), "query");
  const { dry_run = false, ...request } = await readBody(c, bulkRequest);
  const filter = toBulkFilter(request);
  const db = new Database(requireDatabase(c.env));
  const { changed, remaining } = dry_run
    ? { changed: 0, remaining: await db.run(countDeadLetters(filter)) }
    : await change(db, filter);
  return c.json({ matched: changed + remaining, [done]: changed, remaining, dry_run });
}

const cause = { reason: z.enum(DEAD_REASONS), error_code: optionalText, last_error: optionalText };

const deadLetter = z.object({
  id: z.string(),
  notification_id: z.string(),
  title: z.string(),
  tag: optionalText,
  user_id: optionalText,
  channels: z.array(z.unknown()),
  ...cause,
  occurrence_at: z.nullable(isoTime),
  dead_at: isoTime,
});

export const deadLetterDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: "/v1/dead-letters",
    operationId: "listDeadLetters",
    summary: "List dead letters, newest first",
    query: listQuery,
    responses: {
      200: {
        description: "A page",
        schema: z.object({ dead_letters: z.array(deadLetter), next_cursor: optionalText }),
      },
    },
  },
  {
    method: "get",
    path: "/v1/dead-letters/causes",
    operationId: "listDeadLetterCauses",
    summary: "Count dead letters by cause, and suggest a cure for each",
    query: filterQuery,
    responses: {
      200: {
        description: "Up to 100 causes, commonest first",
        schema: z.object({
          causes: z.array(z.object({ ...cause, count: z.int(), last_dead_at: isoTime, cure: z.string() })),
        }),
      },
    },
  },
  describeBulk("replay", "Send dead letters again, to the destinations that they still owe"),
  describeBulk("discard", "Delete dead letters"),
];

function describeBulk(verb: "replay" | "discard", summary: string): RouteDescription {
  const schema = z.object({ matched: z.int(), [`${verb}ed`]: z.int(), remaining: z.int(), dry_run: z.boolean() });
  return {
    method: "post",
    path: `/v1/dead-letters/${verb}`,
    operationId: `${verb}DeadLetters`,
    summary,
    body: bulkRequest,
    responses: { 200: { description: "What was done. Repeat the request while some are remaining", schema } },
  };
}
