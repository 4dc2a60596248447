import * as z from "zod/mini";
import { readJson } from "../channels/http.ts";
import type { Env } from "../runtime/env.ts";
import type { OnError } from "../runtime/errors.ts";
import { LeaseLost } from "../runtime/lease.ts";
import { confirmLease } from "../runtime/lease-statements.ts";
import { describeError } from "../runtime/log.ts";
import { checkPlacement, type Placement } from "../runtime/placement.ts";
import { startRun } from "../runtime/run.ts";
import { withSecrets } from "../runtime/secret-store.ts";
import { jobLeaseName } from "../store/jobs/jobs.ts";
import type { JobHandler } from "./job.ts";
import { Allowance } from "./runner/allowance.ts";
import type { Assignment } from "./runner/assignment.ts";
import { type HandlerOptions, perform } from "./runner/context.ts";
import type { Dispatch } from "./runner/dispatch.ts";

const MAX_BODY_BYTES = 4096;

const whole = z.int().check(z.gte(0));
const dispatchBody: z.ZodMiniType<Dispatch> = z.object({
  job: z.string(),
  period: whole,
  attempt: whole,
  run_id: z.string(),
  now: whole,
  remaining_ms: whole,
  remaining_calls: whole,
});

/** The Worker at the other end of a job's `service`: handlers by job name. It binds the same database. */
export function serveJobs<Bindings extends object = Env>(
  handlers: Record<string, JobHandler<Bindings>>,
  options: HandlerOptions<Bindings> & Placement<Bindings> & { onError?: OnError<Bindings> } = {},
) {
  checkPlacement(options);
  // A handler is only ever called with the `env` that `fetch` was given, so it gets its own Bindings.
  const byName = new Map(Object.entries(handlers as Record<string, JobHandler>));
  return {
    /** Runs the job that a tick asks for. Reach it by a service binding, and give it no public route. */
    fetch: (request: Request, env: Bindings): Promise<Response> =>
      answer(request, env as Env, byName, options as HandlerOptions).catch((error) =>
        refusal(500, describeError(error)),
      ),
  };
}

async function answer(
  request: Request,
  env: Env,
  handlers: Map<string, JobHandler>,
  options: HandlerOptions & Placement,
): Promise<Response> {
  const { data } = dispatchBody.safeParse(await readJson(new Response(request.body), MAX_BODY_BYTES));
  if (!data) return refusal(400, "this Worker only runs jobs that duebell dispatches");
  const handler = handlers.get(data.job);
  if (!handler) return refusal(404, "serveJobs has no handler for this job");

  const run = startRun(await withSecrets(env), options, data.now, { sendsForMs: data.remaining_ms });
  const lease = borrowLease(data);
  // The run id is known only to the lease's holder, so this also turns away a request from anybody else.
  if (!(await run.db.run(confirmLease(lease)))) {
    return refusal(409, "the run holds no lease here; both Workers must bind the same database");
  }
  const allowance = new Allowance(run);
  allowance.claimShare(Math.min(data.remaining_calls, run.budget.spareCalls));
  const ending = await perform(handler, { ...data, lease }, allowance, options);
  lease.lose();
  return Response.json(ending);
}

/** The dispatching Worker keeps the lease alive. This side learns of its loss from D1. */
function borrowLease({ job, run_id }: Dispatch): Assignment["lease"] {
  const lost = new AbortController();
  return {
    name: jobLeaseName(job),
    runId: run_id,
    signal: lost.signal,
    lasts: () => !lost.signal.aborted,
    lose: () => lost.abort(new LeaseLost()),
  };
}

function refusal(status: number, detail: string): Response {
  return Response.json({ detail }, { status });
}
