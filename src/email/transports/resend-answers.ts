import type { ErrorResponse } from "resend";
import { readRetryAfter } from "../../channels/http.ts";
import { delivered, type Failed, failed, held, KEY_TAKEN, type Outcome, throttled } from "../../channels/outcome.ts";
import { DAY, SECOND } from "../../schedule/time.ts";

interface ErrorAnswer {
  error: ErrorResponse;
  headers: Record<string, string> | null;
}

interface BatchAnswer {
  data?: ({ id: string } | null)[] | null;
  errors?: { index: number; message: string }[] | null;
}

/** Resend has renamed its errors over time and gives one name to four statuses, so the status comes first. */
export function outcomeOfError({ error, headers }: ErrorAnswer, repeat: boolean, now: number): Outcome {
  const { name, message } = error;
  const status = error.statusCode ?? 500;
  const retryAfterMs = readRetryAfter(headers?.["retry-after"]);
  // An answer that names no error has come from a gateway.
  if (status >= 500)
    return { ...failed("lane", `http_${status}`, message), retryAfterMs, isProvidersOwn: !name.startsWith("http_") };
  if (status === 401 || (status === 400 && /api key/i.test(message))) return held("invalid_credential", message);
  if (status === 403)
    return held(name === "validation_error" ? "sender_refused" : "invalid_credential", message, "own");
  if (status === 429) {
    const reset = quotaReset(name, now);
    if (reset) return { ...held(name, message), retryAfterMs: reset - now };
    return throttled(retryAfterMs ?? SECOND);
  }
  if (status === 409) return name === KEY_TAKEN ? failed("permanent", name, message) : throttled(2 * SECOND, name);
  // A 404 or 405 is about where the request went this time, so it does not show what became of an earlier try.
  const refused = [400, 413, 422].includes(status) || (!repeat && [404, 405].includes(status));
  return failed(refused ? "permanent" : "retryable", refused ? name : `http_${status}`, message);
}

/** Whether `data` keeps a place for a refused e-mail is not documented, so its length decides. */
export function outcomesOfBatch(answer: BatchAnswer, size: number): Outcome[] {
  const data = answer.data ?? [];
  const refusals = new Map(answer.errors?.map(({ index, message }) => [index, message ?? "refused"]));
  const ids = data.values();
  return Array.from({ length: size }, (_, index) => {
    const refusal = refusals.get(index);
    if (refusal !== undefined) return failed("permanent", "validation_error", refusal);
    return delivered((data.length === size ? data[index] : ids.next().value)?.id);
  });
}

/**
 * If Resend refused every e-mail for its sender, and that is `EMAIL_FROM`, the setting is at fault and not the rows.
 */
export function holdForSender(outcomes: Outcome[]): Outcome | undefined {
  const isAboutSender = (outcome: Outcome): outcome is Failed =>
    outcome.kind === "failed" &&
    outcome.cause === "permanent" &&
    (outcome.code === "invalid_from_address" || outcome.message.includes("`from`"));
  return outcomes.every(isAboutSender)
    ? held("sender_refused", `EMAIL_FROM: ${outcomes[0]?.message}`, "own")
    : undefined;
}

function quotaReset(errorName: string, now: number): number | undefined {
  // When a month's quota resets depends on the account's billing day, so that too is looked at again each midnight.
  return errorName.endsWith("_quota_exceeded") ? (Math.floor(now / DAY) + 1) * DAY : undefined;
}
