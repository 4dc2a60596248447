import { oneLine } from "../../notification/text.ts";
import { MINUTE } from "../../schedule/time.ts";
import { type Deferred, type Failed, failed, held, throttled } from "../outcome.ts";

const THROTTLED = /^(ratelimited|rate_limited)$/;
/** Slack warns that part of the call may have succeeded. */
const MAY_HAVE_POSTED = /^(fatal_error|internal_error|service_unavailable)$/;
const CREDENTIALS =
  /^(not_authed|invalid_auth|token_revoked|token_expired|account_inactive|missing_scope|not_allowed_token_type|accesslimited|two_factor_setup_required|enterprise_is_restricted)$/;
const TRANSIENT = /^(request_timeout|team_added_to_org|org_login_required|update_failed|external_channel_migrating)$/;

/** What an `ok: false` means. Any other code is about the destination or the payload, and a retry would not mend it. */
export function outcomeOfSlackError(code: string, retryAfterMs?: number, details?: unknown): Failed | Deferred {
  // For blocks that it refuses, these say which field is wrong.
  const told = Array.isArray(details) ? oneLine(details.filter((one) => typeof one === "string").join("; ")) : "";
  const message = `Slack answered ${code}${told && `: ${told.replaceAll("[ERROR] ", "")}`}`;
  if (THROTTLED.test(code)) return throttled(retryAfterMs);
  if (code === "message_limit_exceeded") return throttled(retryAfterMs ?? 15 * MINUTE, code);
  if (CREDENTIALS.test(code)) return held(code, message);
  if (MAY_HAVE_POSTED.test(code)) return failed("lane", code, message);
  return failed(TRANSIENT.test(code) ? "retryable" : "permanent", code, message);
}

/** Slack's error codes are single words. Anything else in their place is not fit to be logged. */
export function asErrorCode(value: unknown): string | undefined {
  return typeof value === "string" && /^[a-z_]{1,64}$/.test(value) ? value : undefined;
}
