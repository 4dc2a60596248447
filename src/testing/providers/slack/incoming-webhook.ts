import type { RateLimit } from "../rate-limit.ts";
import { isRecord, parseJson } from "../request.ts";
import { asText } from "./arguments.ts";
import { readContent, refuseContent } from "./content.ts";
import { type Answer, failure, rateLimited } from "./method.ts";
import type { Workspace } from "./workspace.ts";

/** Slack documents the first five; the statuses of the others are our guess. Anything else is a 400. */
const STATUSES: Record<string, number> = {
  action_prohibited: 403,
  posting_to_general_channel_denied: 403,
  channel_not_found: 404,
  channel_is_archived: 410,
  rollup_error: 500,
  invalid_token: 403,
  no_active_hooks: 404,
  no_service: 404,
  no_team: 404,
  team_disabled: 410,
};

/** `path` starts at `/services/`, and stands in for the channel that the webhook is bound to. */
export function postToWebhook(workspace: Workspace, pace: RateLimit | undefined, path: string, raw: string): Answer {
  const fault = workspace.brokenChannels.get(path);
  if (fault) return failure(fault);
  const body = parseJson(raw);
  if (!isRecord(body)) return failure("invalid_payload");
  const refusal = refuseContent(body);
  if (refusal) return refusal;

  const verdict = pace?.(path);
  if (verdict && !verdict.allowed) return { ...rateLimited(verdict.resetSeconds), error: "rate_limited" };

  const { content } = readContent(body);
  workspace.add({ ...content, channel: path, thread_ts: asText(body.thread_ts), via: "webhook", body });
  return { ok: true };
}

/** Unlike the Web API, a webhook answers with a real status and one plain word. */
export function toWebhookResponse({ error, retryAfterSeconds }: Answer): Response {
  if (!error) return new Response("ok");
  if (retryAfterSeconds)
    return new Response(error, { status: 429, headers: { "retry-after": `${retryAfterSeconds}` } });
  return new Response(error, { status: STATUSES[error] ?? 400 });
}
