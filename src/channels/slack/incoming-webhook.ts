import type { SendContext } from "../channel.ts";
import { readBounded, readRetryAfter, USER_AGENT } from "../http.ts";
import { delivered, failed, held, type Outcome, throttled } from "../outcome.ts";
import { asErrorCode } from "./errors.ts";

/** The URL is the credential, and these say that it is no longer one. */
const REVOKED = /^(invalid_token|no_service|no_service_id|no_active_hooks|no_team|team_disabled)$/;

export async function postToIncomingWebhook(
  url: string,
  content: object,
  { fetch, signal }: SendContext,
): Promise<Outcome> {
  if (!URL.canParse(url)) return held("invalid_credential", "the SLACK_WEBHOOK secret in use is not a URL");
  const headers = { "content-type": "application/json", "user-agent": USER_AGENT };
  const response = await fetch(url, {
    method: "POST",
    headers,
    body: JSON.stringify(content),
    redirect: "manual",
    signal,
  });
  const { ok, status } = response;
  const code = asErrorCode((await readBounded(response, 100)).trim()) ?? `http_${status}`;
  const message = `Slack answered ${code}`;

  if (ok) return delivered();
  if (status === 429) return throttled(readRetryAfter(response.headers.get("retry-after")));
  if (status >= 500) return failed("lane", code, message);
  return REVOKED.test(code) ? held(code, message) : failed("permanent", code, message);
}
