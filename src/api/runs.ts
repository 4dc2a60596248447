import { type Context, Hono } from "hono";
import * as z from "zod/mini";
import { runJobByHand } from "../jobs/run-by-hand.ts";
import { isoTime, optionalText, withIsoTimes } from "../operations/output.ts";
import { type TickOptions, tick } from "../run/tick.ts";
import type { Env } from "../runtime/env.ts";
import type { Holder } from "../runtime/lease-statements.ts";
import { describeError } from "../runtime/log.ts";
import { requireToken } from "./auth.ts";
import type { RouteDescription } from "./openapi.ts";
import { Problem } from "./problem.ts";

export function runRoutes(options: TickOptions) {
  return new Hono<{ Bindings: Env }>()
    .post("/v1/ticks", requireToken, async (c) => {
      const running = tick({ scheduledTime: Date.now(), cron: null }, c.env, options);
      const result = await seeThrough(c, "the tick", running);
      if (result.status === "skipped") throw conflict(result.reason, result.detail, result.holder);
      return c.json(result.summary);
    })
    .post("/v1/jobs/:name/runs", requireToken, async (c) => {
      const result = await seeThrough(c, "the run", runJobByHand(c.req.param("name"), c.env, options));
      switch (result.status) {
        case "unknown":
          throw new Problem(404, "Not Found", "no job has this name; /health lists them");
        case "disabled":
          throw conflict("disabled", "SCHEDULER_ENABLED is not true in this environment");
        case "running":
          throw conflict("overlap", "another run has this job", result.holder);
        case "completed":
          return c.json(result);
      }
    });
}

function conflict(reason: string, detail: string, holder?: Holder): Problem {
  return new Problem(409, "Conflict", detail, { reason, holder: holder && withIsoTimes(holder) });
}

/** Whatever a run fails with, a wrong setting included, is the Worker's fault and not the request's. */
function seeThrough<Result>(c: Context, name: string, running: Promise<Result>): Promise<Result> {
  // A caller that hangs up would otherwise end the run there and then, in the middle of its sends.
  c.executionCtx.waitUntil(running.catch(() => undefined));
  return running.catch((error) => {
    throw new Problem(500, "Internal Server Error", `${name} failed: ${describeError(error)}`);
  });
}

const CONFLICT = { description: "Another run, given as `holder`, has the lease; or SCHEDULER_ENABLED is not true" };

export const runDescriptions: RouteDescription[] = [
  {
    method: "post",
    path: "/v1/ticks",
    operationId: "runTick",
    summary: "Run a tick now, and wait for it. It does not count as a sign that the cron fires",
    responses: {
      200: {
        description: "What the tick logged as tick.completed",
        schema: z.looseObject({
          claimed: z.int(),
          delivered: z.int(),
          failed: z.int(),
          deferred: z.int(),
          dead_lettered: z.int(),
          truncated: z.boolean(),
        }),
      },
      409: CONFLICT,
    },
  },
  {
    method: "post",
    path: "/v1/jobs/:name/runs",
    operationId: "runJob",
    summary: "Run a job now, whatever its schedule says, and wait for it",
    responses: {
      200: {
        description: "How the run ended, which may be that it failed",
        schema: z.looseObject({
          job: z.string(),
          period: isoTime,
          outcome: z.enum(["ok", "degraded", "failed"]),
          detail: optionalText,
          counters: z.record(z.string(), z.number()),
        }),
      },
      404: { description: "No job has this name" },
      409: CONFLICT,
    },
  },
];
