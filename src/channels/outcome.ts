import { HOUR, MINUTE, SECOND } from "../schedule/time.ts";

/** The code of a hold that ends by itself, at the time that its outcome names. */
export const DAILY_QUOTA = "daily_quota_exceeded";

/** The code of a refusal because the request's idempotency key has been used with another body. */
export const KEY_TAKEN = "invalid_idempotent_request";

/** How a send ended. Make one with `delivered`, `failed`, `unreachable`, `throttled` or `held`. */
export type Outcome = Delivered | Failed | Deferred;

export interface Delivered {
  kind: "delivered";
  /** The provider's id for the message, for the delivery record. */
  providerId?: string;
  /** Set by duebell: the recipients who were left out, for the delivery record. */
  note?: string;
}

export interface Failed {
  kind: "failed";
  /**
   * `lane`: a timeout, a lost connection or a 5xx. It is retryable, counts towards a hold, and may have been accepted.
   */
  cause: "permanent" | "retryable" | "lane";
  /** A short name for the failure, which is stored and logged as `error_code`. */
  code: string;
  /** For operators. It is stored, and not logged. */
  message: string;
  /** The retry waits at least this long. */
  retryAfterMs?: number;
  /** Set by `unreachable`, or if the provider has suppressed every recipient. The send is `skipped`, and makes no dead letter. */
  isSkip?: true;
  /** Set by duebell: the provider itself answered with an error, and not a gateway. That may have used the key up. */
  isProvidersOwn?: boolean;
}

/** Not a failure, and spends no attempt. */
export interface Deferred {
  kind: "deferred";
  /** A short name for the cause, which is stored and logged as `error_code`. */
  code: string;
  /** For operators. It is stored, and not logged. */
  message: string;
  /** How long to wait before the next try. */
  retryAfterMs: number;
  /** Holds the destination's own lane, or the provider's, until a probe succeeds. */
  hold?: "own" | "provider";
}

/** The provider has accepted the message. */
export function delivered(providerId?: string): Delivered {
  return { kind: "delivered", providerId };
}

/**
 * The send failed: for good, in a way that a retry may mend, or through an outage, which counts towards a hold
 * (`lane`).
 */
export function failed(cause: Failed["cause"], code: string, message = code): Failed {
  return { kind: "failed", cause, code, message };
}

/** This recipient has no such address. The send is `skipped`, calls a fallback at once, and makes no dead letter. */
export function unreachable(code: string, message = code): Failed {
  return { ...failed("permanent", code, message), isSkip: true };
}

export function isSkip(outcome: Outcome | undefined): outcome is Failed & { isSkip: true } {
  return outcome?.kind === "failed" && outcome.isSkip === true;
}

/** The provider asks for a pause. It gets one of a second to an hour, or of a minute if no length can be read. */
export function throttled(retryAfterMs = MINUTE, code = "rate_limited"): Deferred {
  const pause = Math.min(Math.max(retryAfterMs, SECOND), HOUR) || MINUTE;
  return { kind: "deferred", code, message: "the provider asked us to slow down", retryAfterMs: pause };
}

/** Nothing on the lane can succeed until somebody mends a credential or a setting. */
export function held(code: string, message = code, hold: Deferred["hold"] = "provider"): Deferred {
  return { kind: "deferred", code, message, retryAfterMs: 0, hold };
}
