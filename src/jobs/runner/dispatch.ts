import { readJson } from "../../channels/http.ts";
import { withTimeout } from "../../runtime/clock.ts";
import { describeError } from "../../runtime/log.ts";
import type { Allowance } from "./allowance.ts";
import type { Assignment } from "./assignment.ts";
import { timeLimit } from "./context.ts";
import { type Ending, failure, isOutcome, readEnding } from "./ending.ts";

const MAX_ANSWER_BYTES = 64 * 1024;

/** The body of the request to the Worker that runs a remote job. */
export interface Dispatch {
  job: string;
  period: number;
  attempt: number;
  run_id: string;
  now: number;
  remaining_ms: number;
  remaining_calls: number;
}

/** Runs a job in the Worker behind a service binding. Only an answer that names an outcome shows that it ran. */
export async function dispatch(service: string, assignment: Assignment, allowance: Allowance): Promise<Ending> {
  const { run } = allowance;
  const { job, period, attempt, lease } = assignment;
  try {
    const binding: Partial<Fetcher> | undefined = Reflect.get(run.env, service);
    if (typeof binding?.fetch !== "function") throw new Error("there is no such service binding");
    allowance.spend();
    run.budget.spendFetch();
    const body: Dispatch = {
      job,
      period,
      attempt,
      run_id: lease.runId,
      now: run.clock.now(),
      remaining_ms: allowance.remainingMs,
      remaining_calls: allowance.remainingCalls,
    };
    return await withTimeout(timeLimit(run), (expiry) =>
      ask(binding as Fetcher, body, AbortSignal.any([expiry, lease.signal])),
    );
  } catch (error) {
    await run.errors.tell(error, "job");
    return failure(`dispatch to ${service} failed: ${describeError(error)}`);
  }
}

async function ask(binding: Fetcher, body: Dispatch, signal: AbortSignal): Promise<Ending> {
  const response = await binding.fetch(`https://duebell.invalid/jobs/${body.job}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    redirect: "manual",
    signal,
  });
  const answer = await readJson<Ending>(response, MAX_ANSWER_BYTES);
  if (answer && isOutcome(answer.outcome) && (response.ok || answer.outcome === "failed")) {
    return readEnding(answer, answer.counters);
  }
  const cause = typeof answer?.detail === "string" ? `: ${answer.detail}` : " with no outcome";
  throw new Error(`it answered HTTP ${response.status}${cause}`);
}
