import { HOUR, MINUTE, SECOND } from "../schedule/time.ts";

/** The code of a hold that ends by itself, at the time that its outcome names. */
export const DAILY_QUOTA = "daily_quota_exceeded";

export type Outcome = Delivered | Failed | Deferred;

export interface Delivered {
  kind: "delivered";
  providerId?: string;
}

export interface Failed {
  kind: "failed";
  /** `lane`: a timeout, a lost connection or a 5xx. It is retryable, counts towards a hold, and may have been accepted. */
  cause: "permanent" | "retryable" | "lane";
  code: string;
  message: string;
  retryAfterMs?: number;
}

/** Not a failure, and spends no attempt. */
export interface Deferred {
  kind: "deferred";
  code: string;
  message: string;
  retryAfterMs: number;
  /** Holds the destination's own lane, or the provider's, until a probe succeeds. */
  hold?: "own" | "provider";
}

export function delivered(providerId?: string): Delivered {
  return { kind: "delivered", providerId };
}

export function failed(cause: Failed["cause"], code: string, message = code): Failed {
  return { kind: "failed", cause, code, message };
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
