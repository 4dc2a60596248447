// What the push services' answers mean. None counts towards a hold or pauses the lane, which all services share.

import { outcomeOfResponse } from "../channels/http.ts";
import { type Deferred, failed, isSkip, type Outcome, unreachable } from "../channels/outcome.ts";
import { describeFetchError } from "../runtime/log.ts";
import { SECOND } from "../schedule/time.ts";

export const NO_DEVICE = unreachable("no_device", "the user has no device");
export const NO_ANSWER = failed("retryable", "push_unanswered", "the push service did not answer in time");
/** For a push that was not tried. It spends no attempt. */
export const WAITS: Deferred = {
  kind: "deferred",
  code: NO_ANSWER.code,
  message: NO_ANSWER.message,
  retryAfterMs: SECOND,
};

export function invalidSubscription(problem: string): Outcome {
  return failed("permanent", "invalid_subscription", `a subscription cannot be used: ${problem}`);
}

export async function outcomeOfAnswer(response: Response, host: string): Promise<Outcome> {
  const { status } = response;
  const outcome = await outcomeOfResponse(response);
  if (outcome.kind === "delivered") return outcome;
  if (status === 404 || status === 410) return NO_DEVICE;
  const code = status === 401 || status === 403 ? "push_refused" : outcome.code;
  const message = `${host}: ${describeFetchError(outcome.message)}`;
  return { ...failed(status === 413 ? "permanent" : "retryable", code, message), retryAfterMs: outcome.retryAfterMs };
}

/** A send is retried only if no device has accepted it, so a retry never reaches one that has. */
export function outcomeOfAll(outcomes: Outcome[]): Outcome {
  return (
    outcomes.find(({ kind }) => kind === "delivered") ??
    outcomes.find((outcome) => outcome.kind === "failed" && outcome.cause === "retryable") ??
    outcomes.find((outcome) => !isSkip(outcome)) ??
    NO_DEVICE
  );
}
