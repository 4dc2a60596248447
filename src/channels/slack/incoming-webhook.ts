import type { SendContext } from "../channel.ts";
import { readDetail, readRetryAfter, USER_AGENT } from "../http.ts";
import { delivered, failed, held, type Outcome, throttled } from "../outcome.ts";
import { asErrorCode } from "./errors.ts";

/** The URL is the credential, and these say that it is no longer one. */
const REVOKED = /^(invalid_token|no_service|no_service_id|no_active_hooks|no_team|team_disabled)$/;

export async function postToIncomingWebhook(
  url: string,
  content: object,
  { fetch, signal, detailWaitMs }: SendContext,
): Promise<Outcome> {
  const headers = { "content-type": "application/json", "user-agent": USER_AGENT };
  const response = await fetch(url, {
    method: "POST",
    headers,
    body: JSON.stringify(content),
    redirect: "manual",
    signal,
  });
  const { ok, status } = response;
  const word = asErrorCode((await readDetail(response, ok ? 0 : 100, detailWaitMs())).trim());
  const code = word ?? `http_${status}`;
  const message = `Slack answered ${code}`;
  const retryAfterMs = readRetryAfter(response.headers.get("retry-after"));

  if (ok) return delivered();
  if (status === 429) return throttled(retryAfterMs);
  if (status >= 500) return { ...failed("lane", code, message), retryAfterMs };
  if (!word && (status < 400 || status === 404 || status === 405)) {
    return held(
      "invalid_credential",
      `the SLACK_WEBHOOK in use answered HTTP ${status}, so it is not an incoming webhook`,
    );
  }
  return REVOKED.test(code) ? held(code, message) : failed("permanent", code, message);
}
