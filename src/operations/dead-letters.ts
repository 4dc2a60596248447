// The operators' routes, which the command line uses. Each file in this folder has a few routes and their descriptions
// for the OpenAPI document. This one lists dead letters, counts them by cause, and replays or discards them.

import { type Context, Hono } from "hono";
import * as z from "zod/mini";
import { DEAD_REASONS } from "../../drizzle/notifications.ts";
import { requireToken } from "../api/auth.ts";
import { readBody } from "../api/body.ts";
import type { RouteDescription } from "../api/openapi.ts";
import { pageQuery } from "../api/operations/paging.ts";
import { readQuery } from "../api/query.ts";
import { cureFor } from "../notification/cures.ts";
import { parseInput } from "../notification/parse-input.ts";
import { openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import type { Placement } from "../runtime/placement.ts";
import { nextTickAfter } from "../schedule/time.ts";
import {
  discardDeadLetters,
  replayDeadLetters,
  surveyDeadLetters,
} from "../store/notifications/change-dead-letters.ts";
import {
  countDeadLetters,
  countWithOtherCause,
  groupDeadLetters,
  listDeadLetters,
} from "../store/notifications/dead-letters.ts";
import { readTickOffset } from "../store/ticks.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { bulkRequest, filterQuery, replayRequest, toBulkFilter, toFilter } from "./input/dead-letter-filter.ts";
import { isoTime, optionalText, withIsoTimes } from "./output.ts";
import { replayOutlook } from "./replay-outlook.ts";

const listQuery = z.extend(filterQuery, pageQuery);
const causesQuery = z.extend(filterQuery, { by_lane: z.optional(z.stringbool()) });
const position = z.object({ dead_at: z.number(), id: z.string() });

export function deadLetterRoutes(options: Placement) {
  return new Hono<{ Bindings: Env }>()
    .get("/v1/dead-letters", requireToken, async (c) => {
      const { limit, cursor, ...filter } = parseInput(listQuery, readQuery(c), "query");
      const db = openDatabase(c.env, options);
      const rows = await db.run(listDeadLetters(toFilter(filter), limit + 1, readCursor(cursor, position)));
      const { items, next_cursor } = toPage(rows, limit, ({ dead_at, id }) => ({ dead_at, id }));
      const dead_letters = items.map((row) => ({ ...withIsoTimes(row), channels: JSON.parse(row.channels) }));
      return c.json({ dead_letters, next_cursor });
    })
    .get("/v1/dead-letters/causes", requireToken, async (c) => {
      const { by_lane = false, ...filter } = parseInput(causesQuery, readQuery(c), "query");
      const causes = await openDatabase(c.env, options).run(groupDeadLetters(toFilter(filter), by_lane));
      return c.json({
        causes: causes.map((cause) => ({ ...withIsoTimes(cause), cure: cureFor(cause.error_code, cause.reason) })),
      });
    })
    .post("/v1/dead-letters/replay", requireToken, async (c) => {
      const { dry_run = false, skip_expired, ...request } = await readBulk(c, replayRequest);
      const now = Date.now();
      const filter = { ...toBulkFilter(request), unexpiredAt: skip_expired ? now : undefined };
      const db = openDatabase(c.env, options);
      if (dry_run) {
        const [groups, offsetMs] = await db.run(together(surveyDeadLetters(filter, now), readTickOffset()));
        const { openings, ...outlook } = replayOutlook(groups, nextTickAfter(now, offsetMs));
        return c.json({ ...outlook, replayed: 0, remaining: outlook.matched, dry_run });
      }
      const { changed, remaining } = await replayDeadLetters(db, filter, now);
      return c.json({ matched: changed + remaining, replayed: changed, remaining, dry_run });
    })
    .post("/v1/dead-letters/discard", requireToken, async (c) => {
      const { dry_run = false, ...request } = await readBulk(c, bulkRequest);
      const chosen = toBulkFilter(request);
      // Discarding one cause must not lose what is owed to a destination that failed for another.
      const filter = { ...chosen, aloneInCause: true };
      const db = openDatabase(c.env, options);
      const kept = await db.run(countWithOtherCause(chosen));
      if (dry_run) {
        const [groups, matched] = await db.run(
          together(surveyDeadLetters(filter, Date.now()), countDeadLetters(filter)),
        );
        const pending_leftovers = groups.reduce((sum, group) => sum + group.pending_leftovers, 0);
        return c.json({
          matched,
          discarded: 0,
          remaining: matched,
          dry_run,
          ...(pending_leftovers > 0 && { pending_leftovers }),
          ...(kept > 0 && { kept }),
        });
      }
      const { changed, remaining } = await discardDeadLetters(db, filter);
      return c.json({
        matched: changed + remaining,
        discarded: changed,
        remaining,
        dry_run,
        ...(kept > 0 && { kept }),
      });
    });
}

function readBulk<Schema extends z.ZodMiniType>(c: Context<{ Bindings: Env }>, schema: Schema) {
  // Refuse a query. Somebody who put `?dry_run=true` there, and not in the body, would otherwise change the rows.
  parseInput(z.strictObject({}, "belongs in the JSON body"), readQuery(c), "query");
  return readBody(c, schema);
}

const cause = { reason: z.enum(DEAD_REASONS), error_code: optionalText, last_error: optionalText };

const deadLetter = z.object({
  id: z.string(),
  notification_id: z.string(),
  title: z.string(),
  tag: optionalText,
  user_id: optionalText,
  tenant: optionalText,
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
    query: causesQuery,
    responses: {
      200: {
        description: "Up to 100 causes, commonest first",
        schema: z.object({
          causes: z.array(
            z.object({
              ...cause,
              lane: optionalText,
              series_id: optionalText,
              count: z.int(),
              last_dead_at: isoTime,
              cure: z.string(),
            }),
          ),
        }),
      },
    },
  },
  describeBulk("replay", "Send dead letters again, to the destinations that they still owe"),
  describeBulk("discard", "Delete dead letters"),
];

function describeBulk(verb: "replay" | "discard", summary: string): RouteDescription {
  const inDryRun = z.optional(z.int());
  const outlook =
    verb === "replay"
      ? { expired: inDryRun, paused: inDryRun, outside_window: inDryRun }
      : { pending_leftovers: inDryRun, kept: z.optional(z.int()) };
  const schema = z.object({
    matched: z.int(),
    [`${verb}ed`]: z.int(),
    remaining: z.int(),
    dry_run: z.boolean(),
    ...outlook,
  });
  return {
    method: "post",
    path: `/v1/dead-letters/${verb}`,
    operationId: `${verb}DeadLetters`,
    summary,
    body: verb === "replay" ? replayRequest : bulkRequest,
    responses: { 200: { description: "What was done. Repeat the request while some are remaining", schema } },
  };
}
