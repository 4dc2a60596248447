import type { SendContext } from "../channel.ts";
import { readJson, readRetryAfter, USER_AGENT } from "../http.ts";
import { type Deferred, type Failed, failed, throttled } from "../outcome.ts";
import { asErrorCode, outcomeOfSlackError } from "./errors.ts";

const MAX_ANSWER_BYTES = 8 * 1024 * 1024;

export type SlackAnswer<Body> = { kind: "ok"; body: Partial<Body> } | Failed | Deferred;

/** One Web API call, with no retry. It throws if the connection fails. */
export type SlackApi = <Body>(method: string, args: Record<string, unknown>) => Promise<SlackAnswer<Body>>;

export interface SlackConnection extends Pick<SendContext, "fetch" | "signal" | "detailWaitMs"> {
  apiUrl: string;
  token: string;
}

interface Envelope {
  ok: boolean;
  error: string;
  response_metadata: { messages?: unknown };
}

export function slackApi({ apiUrl, token, fetch, signal, detailWaitMs }: SlackConnection): SlackApi {
  return async <Body>(method: string, args: Record<string, unknown>): Promise<SlackAnswer<Body>> => {
    const { contentType, body } = encode(method, args);
    const headers = { authorization: `Bearer ${token}`, "content-type": contentType, "user-agent": USER_AGENT };
    const response = await fetch(`${apiUrl}/${method}`, { method: "POST", headers, body, redirect: "manual", signal });
    const retryAfterMs = readRetryAfter(response.headers.get("retry-after"));
    const { status } = response;
    const answer = await readJson<Body & Envelope>(
      response,
      MAX_ANSWER_BYTES,
      response.ok ? undefined : detailWaitMs(),
    );

    if (status === 429) return throttled(retryAfterMs);
    if (status >= 500) return { ...failed("lane", `http_${status}`, `Slack answered HTTP ${status}`), retryAfterMs };
    // Most failures come with HTTP 200, so only `ok` tells.
    if (answer?.ok) return { kind: "ok", body: answer };
    const code = asErrorCode(answer?.error);
    if (code) return outcomeOfSlackError(code, retryAfterMs, answer?.response_metadata?.messages);
    return failed("lane", response.ok ? "unreadable_answer" : `http_${status}`, "Slack's answer could not be read");
  };
}

/** The methods that read a conversation ignore a JSON body. */
function encode(method: string, args: Record<string, unknown>) {
  if (!method.startsWith("conversations.")) {
    return { contentType: "application/json; charset=utf-8", body: JSON.stringify(args) };
  }
  const given = Object.entries(args).filter(([, value]) => value !== undefined);
  const form = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return { contentType: "application/x-www-form-urlencoded", body: form.toString() };
}
