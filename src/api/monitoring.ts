// What monitors ask for. These two are no operations: one answers anybody, and the other does not answer in JSON.

import { Hono } from "hono";
import * as z from "zod/mini";
import type { ZodOpenApiPathsObject } from "zod-openapi";
import { checkHealth, checkSettings } from "../monitoring/health/check-health.ts";
import { FINDINGS, STATUSES, statusOf } from "../monitoring/health/finding.ts";
import { readHealth } from "../monitoring/health/read-health.ts";
import { isoTime, optionalText, optionalTime, withDates } from "../operations/output.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { readTotals } from "../store/monitoring/totals.ts";
import { formatMetrics, METRICS_TYPE } from "./metrics.ts";
import { identify, requireStaff } from "./staff.ts";
import type { AppOptions } from "./worker-client.ts";

const FRESH = { "cache-control": "no-store" };

export function monitoringRoutes(options: AppOptions) {
  const jobs = options.jobs ?? [];
  return new Hono<{ Bindings: Env }>()
    .get("/health", async (c) => {
      // A token that cannot be read shows in the status.
      const detailed = await identify(c, options).then(Boolean, () => false);
      const health = await checkHealth(c.env, options, Date.now(), detailed);
      const { status, holds, jobs: records } = health;
      const details = { ...withDates(health), holds: holds?.map(withDates), jobs: records?.map(withDates) };
      const answer = detailed ? details : { status };
      return c.json(answer, status === "ok" || status === "degraded" ? 200 : 503, FRESH);
    })
    .get("/metrics", async (c) => {
      await requireStaff(c, options);
      const db = openDatabase(c.env, options);
      const [recorded, totals] = await Promise.all([readHealth(db, jobs, Date.now()), db.run(readTotals())]);
      const health = { ...recorded, status: statusOf([...checkSettings(c.env), ...recorded.reasons]) };
      return c.body(formatMetrics(health, totals), 200, { ...FRESH, "content-type": METRICS_TYPE });
    });
}

const health = z.object({
  status: z.enum(STATUSES),
  ...z.partial(
    z.object({
      reasons: z.array(
        z.object({ code: z.enum(Object.keys(FINDINGS)), subject: z.optional(z.string()), message: z.string() }),
      ),
      last_tick_at: optionalTime,
      oldest_due_ms: z.int(),
      counts: z.object({ due: z.int(), waiting: z.int(), dead_letters: z.int(), holds: z.int() }),
      holds: z.array(z.object({ lane: z.string(), error_code: optionalText, held_since: isoTime })),
      jobs: z.array(
        z.looseObject({ name: z.string(), due_at: optionalTime, last_success_at: optionalTime, outcome: optionalText }),
      ),
    }),
  ).shape,
});

const content = { "application/json": { schema: health } };

export const MONITORING_PATHS: ZodOpenApiPathsObject = {
  "/health": {
    get: {
      operationId: "health",
      summary: "The queue's status. For staff, the reasons for it too",
      security: [],
      responses: {
        200: { description: "ok or degraded", content },
        503: { description: "stalled or unknown", content },
      },
    },
  },
  "/metrics": {
    get: {
      operationId: "metrics",
      summary: "Metrics, in Prometheus' text format",
      responses: { 200: { description: "The metrics", content: { "text/plain": { schema: z.string() } } } },
    },
  },
};
