// The operations that need the whole Worker, and so are offered only over HTTP and on the command line.

import * as z from "zod/mini";
import { runJobByHand } from "../jobs/run-by-hand.ts";
import { diagnose } from "../monitoring/health/diagnose.ts";
import { type AnyDefinition, define } from "../operations/definition.ts";
import { key } from "../operations/input/schemas.ts";
import { isoTime, optionalText, withDates } from "../operations/output.ts";
import { tick } from "../run/tick.ts";
import type { Holder } from "../runtime/lease-statements.ts";
import { describeError } from "../runtime/log.ts";
import { Problem } from "./problem.ts";
import type { RequestContext } from "./worker-client.ts";

const check = z.object({ name: z.string(), result: z.enum(["ok", "unset", "warning", "failed"]), detail: z.string() });

export const RUN_OPERATIONS: Record<string, AnyDefinition<RequestContext>> = {
  diagnose: define({
    summary: "Check the migrations, the settings, the cron, and which credentials are set",
    access: "read",
    input: {},
    output: z.object({ checks: z.array(check) }),
    routes: [{ at: "GET /v1/diagnosis" }],
    run: async ({ env, options }: RequestContext) => ({ checks: await diagnose(env, options, Date.now()) }),
  }),

  tick: define({
    summary: "Run a tick now, and wait for it. It does not count as a sign that the cron fires",
    access: "write",
    input: {},
    output: z.looseObject({
      claimed: z.int(),
      delivered: z.int(),
      failed: z.int(),
      deferred: z.int(),
      dead_lettered: z.int(),
      truncated: z.boolean(),
    }),
    routes: [{ at: "POST /v1/ticks" }],
    async run({ env, options, onChange }: RequestContext) {
      const result = await tick({ scheduledTime: Date.now(), cron: null }, env, options).catch(failed("the tick"));
      if (result.status === "skipped") throw conflict(result.reason, result.detail, result.holder);
      onChange?.(result.summary.claimed);
      return result.summary;
    },
  }),

  runJob: define({
    summary: "Run a job now, whatever its schedule says, and wait for it",
    access: "write",
    input: { name: key },
    output: z.looseObject({
      job: z.string(),
      period: isoTime,
      outcome: z.enum(["ok", "degraded", "failed"]),
      detail: optionalText,
      counters: z.record(z.string(), z.number()),
    }),
    routes: [{ at: "POST /v1/jobs/:name/runs" }],
    missing: "no job has this name; /health lists the jobs",
    async run({ env, options, onChange }: RequestContext, name: string) {
      const result = await runJobByHand(name, env, options).catch(failed("the run"));
      if (result.status === "unknown") return null;
      if (result.status === "disabled") throw conflict("disabled", "SCHEDULER_ENABLED is not true in this environment");
      if (result.status === "running") throw conflict("overlap", "another run is running this job", result.holder);
      onChange?.(1);
      return result;
    },
  }),
};

function conflict(reason: string, detail: string, holder?: Holder): Problem {
  return new Problem(409, "Conflict", detail, { reason, holder: holder && withDates(holder) });
}

/** Whatever a run fails with, a wrong setting included, is the Worker's fault and not the request's. */
function failed(name: string) {
  return (error: unknown): never => {
    throw new Problem(500, "Internal Server Error", `${name} failed: ${describeError(error)}`);
  };
}
