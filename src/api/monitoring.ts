import { Hono } from "hono";
import * as z from "zod/mini";
import { checkHealth, checkSettings } from "../monitoring/health/check-health.ts";
import { diagnose } from "../monitoring/health/diagnose.ts";
import { FINDINGS, STATUSES, statusOf } from "../monitoring/health/finding.ts";
import { readHealth } from "../monitoring/health/read-health.ts";
import { isoTime, optionalText, withIsoTimes } from "../operations/output.ts";
import type { TickOptions } from "../run/tick.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { readTotals } from "../store/monitoring/totals.ts";
import { isAuthorized, requireToken } from "./auth.ts";
import { formatMetrics, METRICS_TYPE } from "./metrics.ts";
import type { RouteDescription } from "./openapi.ts";

const FRESH = { "cache-control": "no-store" };

export function monitoringRoutes(options: TickOptions) {
  const jobs = options.jobs ?? [];
  return new Hono<{ Bindings: Env }>()
    .get("/health", async (c) => {
      // A token that cannot be read shows in the status.
      const detailed = await isAuthorized(c.req.raw, c.env).catch(() => false);
      const health = await checkHealth(c.env, options, Date.now(), detailed);
      const { status, holds, jobs: records } = health;
      const details = { ...withIsoTimes(health), holds: holds?.map(withIsoTimes), jobs: records?.map(withIsoTimes) };
      const answer = detailed ? details : { status };
      return c.json(answer, status === "ok" || status === "degraded" ? 200 : 503, FRESH);
    })
    .get("/metrics", requireToken, async (c) => {
      const db = openDatabase(c.env, options);
      const [recorded, totals] = await Promise.all([readHealth(db, jobs, Date.now()), db.run(readTotals())]);
      const health = { ...recorded, status: statusOf([...checkSettings(c.env), ...recorded.reasons]) };
      return c.body(formatMetrics(health, totals), 200, { ...FRESH, "content-type": METRICS_TYPE });
    })
    .get("/v1/diagnosis", requireToken, async (c) => c.json({ checks: await diagnose(c.env, options, Date.now()) }));
}

const time = z.nullable(isoTime);

const health = z.object({
  status: z.enum(STATUSES),
  ...z.partial(
    z.object({
      reasons: z.array(
        z.object({ code: z.enum(Object.keys(FINDINGS)), subject: z.optional(z.string()), message: z.string() }),
      ),
      last_tick_at: time,
      oldest_due_ms: z.int(),
      counts: z.object({ due: z.int(), waiting: z.int(), dead_letters: z.int(), holds: z.int() }),
      holds: z.array(z.object({ lane: z.string(), error_code: optionalText, held_since: isoTime })),
      jobs: z.array(z.looseObject({ name: z.string(), due_at: time, last_success_at: time, outcome: optionalText })),
    }),
  ).shape,
});

const check = z.object({ name: z.string(), result: z.enum(["ok", "unset", "warning", "failed"]), detail: z.string() });

export const monitoringDescriptions: RouteDescription[] = [
  {
    method: "get",
    path: "/health",
    operationId: "getHealth",
    summary: "The queue's status. With the token, the reasons for it too",
    open: true,
    responses: {
      200: { description: "ok or degraded", schema: health },
      503: { description: "stalled or unknown", schema: health },
    },
  },
  {
    method: "get",
    path: "/metrics",
    operationId: "getMetrics",
    summary: "Metrics, in Prometheus' text format",
    responses: { 200: { description: "The metrics", contentType: "text/plain" } },
  },
  {
    method: "get",
    path: "/v1/diagnosis",
    operationId: "getDiagnosis",
    summary: "Check the migrations, the settings, the cron, and which credentials are set",
    responses: { 200: { description: "The checks", schema: z.object({ checks: z.array(check) }) } },
  },
];
