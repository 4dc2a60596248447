import { DETAIL_WAIT_MS } from "../channels/http.ts";
import { type Deferred, type Failed, failed, throttled } from "../channels/outcome.ts";
import { type SlackAnswer, type SlackApi, slackApi } from "../channels/slack/api.ts";
import type { JobContext, JobResult } from "../jobs/job.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import { sleep, TimedOut, withTimeout } from "../runtime/clock.ts";
import type { Env } from "../runtime/env.ts";
import { readSettings } from "../runtime/settings.ts";
import { SECOND } from "../schedule/time.ts";

const PAUSE_MS = SECOND;

const POLICIES = {
  read: { tries: 3, waitsOutThrottling: true },
  /** Setting the same value twice does no harm. */
  edit: { tries: 2, waitsOutThrottling: false },
  /** A second try could double it. The next run looks at what happened first. */
  post: { tries: 1, waitsOutThrottling: false },
};

const OUT_OF_BUDGET: Deferred = { ...throttled(undefined, "out_of_budget"), message: "the tick's budget is spent" };

/** The Slack Web API for a job: inside its budget, with a timeout, and retried as far as each method allows. */
export async function slackCaller(context: JobContext<object>, tokenName: string | undefined): Promise<SlackApi> {
  const { env, budget, fetch } = context;
  const { slackApiUrl: apiUrl, channelTimeoutMs, problems } = readSettings(env as Env);
  if (!apiUrl) throw new Error(problems.get("SLACK_API_URL"));
  const token = await context.secret("SLACK_BOT_TOKEN", tokenName);
  const detailWaitMs = () => Math.min(DETAIL_WAIT_MS, channelTimeoutMs / 2);

  const callOnce: SlackApi = async (method, args) => {
    if (budget.remainingMs === 0) return OUT_OF_BUDGET;
    try {
      return await withTimeout(channelTimeoutMs, (signal) =>
        slackApi({ apiUrl, token, fetch, signal, detailWaitMs })(method, args),
      );
    } catch (error) {
      if (error instanceof BudgetSpent) return OUT_OF_BUDGET;
      context.signal.throwIfAborted();
      return failed("lane", error instanceof TimedOut ? "timeout" : "network", "Slack did not answer");
    }
  };

  return async <Body>(method: string, args: Record<string, unknown>) => {
    const { tries, waitsOutThrottling } = POLICIES[classOf(method)];
    for (let tried = 1; ; tried++) {
      const answer = await callOnce<Body>(method, args);
      const pause = tried < tries ? pauseAfter(answer, waitsOutThrottling) : Infinity;
      if (pause >= budget.remainingMs) return answer;
      await sleep(pause);
    }
  };
}

/** How a job ends on an answer that it cannot get past. A deferral is not a failure: the next tick goes on. */
export function stopAt(answer: Failed | Deferred): JobResult {
  if (answer.kind === "failed" || answer.hold) return { outcome: "failed", detail: answer.message };
  return { outcome: "degraded", detail: answer.message, more: true };
}

function classOf(method: string): keyof typeof POLICIES {
  if (/^conversations\.|\.list$/.test(method)) return "read";
  return method.endsWith(".update") ? "edit" : "post";
}

function pauseAfter(answer: SlackAnswer<unknown>, waitsOutThrottling: boolean): number {
  if (answer.kind === "failed" && answer.cause !== "permanent") return PAUSE_MS;
  if (answer.kind === "deferred" && answer.code === "rate_limited" && waitsOutThrottling) return answer.retryAfterMs;
  return Infinity;
}
