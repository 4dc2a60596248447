// The HTTP API. These are the routes for product code, and operations/ has those for operators. A route reads its
// input, calls the client or a statement, and answers in JSON. Anything that it throws becomes problem details in
// app.ts. The OpenAPI document is made from the schemas that check requests, so the two cannot disagree.

import { type Context, Hono } from "hono";
import { InvalidInput } from "../input/invalid-input.ts";
import { parseInput } from "../notification/parse-input.ts";
import { whyNotNow } from "../notification/send-now.ts";
import type { NewNotification, NotificationChanges } from "../operations/input/notification.ts";
import type { ResendOptions } from "../operations/input/resend.ts";
import { labels, pausing } from "../operations/input/schemas.ts";
import type { Selector } from "../operations/input/selector.ts";
import { sendNowById } from "../run/extra-runs.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { makeDue } from "../store/notifications/edit.ts";
import { readRow } from "../store/notifications/read.ts";
import { requireToken } from "./auth.ts";
import { readBody, readJsonBody, readNotifications } from "./body.ts";
import { Problem } from "./problem.ts";
import { readQuery } from "./query.ts";
import { workerClient } from "./worker-client.ts";

const ALL = "/v1/notifications";
const ONE = "/v1/notifications/:id";

/** The client validates all that it is given, so bodies are handed to it as they came. */
export function notificationRoutes(options: DeliveryOptions): Hono<{ Bindings: Env }> {
  const client = (c: Context<{ Bindings: Env }>) => workerClient<never>(c.env, options, c.executionCtx);

  return new Hono<{ Bindings: Env }>()
    .post(ALL, requireToken, async (c) => {
      const body = await readNotifications(c);
      if (Array.isArray(body)) {
        const receipts = await client(c).scheduleMany(body);
        return c.json(receipts, receipts.some(({ created }) => created) ? 201 : 200);
      }
      const stored = await client(c).schedule(body as NewNotification);
      return c.json(stored, stored.created ? 201 : 200, {
        location: `${options.basePath}${ALL}/${encodeURIComponent(stored.id)}`,
      });
    })

    .get(ALL, requireToken, async (c) => {
      const { limit, ...query } = readQuery(c);
      return c.json(await client(c).list({ ...query, limit: limit === undefined ? undefined : Number(limit) }));
    })

    .patch(ALL, requireToken, async (c) => {
      const [filter, { paused }] = [readFilter(c), await readBody(c, pausing)];
      return c.json({ matched: await client(c)[paused ? "pause" : "resume"](filter) });
    })

    .delete(ALL, requireToken, async (c) => c.json({ deleted: await client(c).cancel(readFilter(c)) }))

    .post(`${ONE}/resend`, requireToken, async (c) => {
      const which = await readJsonBody(c, {});
      const stored = await client(c).resend(c.req.param("id"), which as ResendOptions);
      if (stored) return c.json(stored, 201);
      throw new Problem(404, "Not Found", "no such copy is kept; copies are kept for KEEP_SENT_DAYS, if that is set");
    })

    .post(`${ONE}/send`, requireToken, async (c) => {
      const db = openDatabase(c.env, options);
      const row = (await db.run(readRow(c.req.param("id")))) ?? notFound();
      const obstacle = whyNotNow(row) ?? ((await db.run(makeDue(row, Date.now()))) ? undefined : "it has just changed");
      if (obstacle) throw new Problem(409, "Conflict", `it cannot be sent now: ${obstacle}`);
      const stored = await client(c).get(row.id);
      c.executionCtx.waitUntil(sendNowById([row.id], c.env, options));
      return c.json(stored ?? notFound(), 202);
    })

    .get(ONE, requireToken, async (c) => c.json((await client(c).get(c.req.param("id"))) ?? notFound()))

    .put(ONE, requireToken, async (c) => {
      const stored = await client(c).replace(withId(c.req.param("id"), await readNotifications(c)));
      return c.json(stored, stored.created ? 201 : 200);
    })

    .patch(ONE, requireToken, async (c) => {
      const { id, ...changes } = withId(c.req.param("id"), await readNotifications(c));
      return c.json((await client(c).update(id, changes as NotificationChanges)) ?? notFound());
    })

    .delete(ONE, requireToken, async (c) => {
      const deleted = await client(c).cancel({ id: c.req.param("id") });
      return deleted > 0 ? c.json({ deleted }) : notFound();
    });
}

function readFilter(c: Context): Selector {
  const filter = parseInput(labels, readQuery(c), "filter");
  if (Object.keys(filter).length > 0) return filter as Selector;
  throw new InvalidInput("filter", "give ?tag=, ?user_id= or ?tenant=; with none, this would cover every notification");
}

function withId(id: string, body: unknown): NewNotification & { id: string } {
  if (typeof body !== "object" || body === null || Array.isArray(body)) {
    throw new InvalidInput("notification", "must be an object");
  }
  if ("id" in body && body.id !== id) throw new InvalidInput("id", "differs from the id in the path; leave it out");
  return { ...(body as NewNotification), id };
}

function notFound(): never {
  throw new Problem(404, "Not Found", "no notification has this id; a one-shot is deleted once it is delivered");
}
