import { fixedWindow, steadyRate } from "./rate-limit.ts";
import { bearerToken } from "./request.ts";
import { asText, readArguments } from "./slack/arguments.ts";
import type { ColumnType } from "./slack/cells.ts";
import { chatMethods } from "./slack/chat.ts";
import { conversationMethods } from "./slack/conversations.ts";
import { postToWebhook, toWebhookResponse } from "./slack/incoming-webhook.ts";
import { listMethods, type SlackList } from "./slack/lists.ts";
import { type Answer, failure, type Method, rateLimited } from "./slack/method.ts";
import { BOT, createWorkspace, type SlackMessage } from "./slack/workspace.ts";

export { conversationId } from "./slack/workspace.ts";
export type { ColumnType, SlackList, SlackMessage };

export interface SlackCall {
  /** A Web API method, or `webhook`. */
  method: string;
  status: number;
  error?: string;
}

export interface FakeSlackOptions {
  /** By default, any token is accepted. */
  tokens?: string[];
  now?: () => number;
  /** Default true: the pace of each channel and webhook, and each method's limit for a minute. */
  rateLimits?: boolean;
  /** As for an app that is sold outside the Marketplace: one history call a minute, of 15 messages. */
  limitedHistory?: boolean;
  /** Called for each new message, not for edits. */
  onAccepted?: (message: SlackMessage) => void;
}

export interface FakeSlack {
  fetch(request: Request): Promise<Response>;
  /** Oldest first. An edit changes its message in place. */
  readonly messages: SlackMessage[];
  readonly calls: SlackCall[];
  /** What every token may do: at first, everything. */
  readonly scopes: Set<string>;
  /** The error to answer with, by channel id, `#name`, or a webhook's path from `/services/` on. */
  readonly brokenChannels: Map<string, string>;
  readonly lists: Map<string, SlackList>;
  deleteMessage(channel: string, ts: string): void;
  createList(id: string, columns: Record<string, ColumnType>): SlackList;
}

const SCOPES = ["chat:write", "channels:history", "groups:history", "im:history", "lists:read", "lists:write"];
const CHANNEL_BURST = 3;

const authTest: Method = {
  perMinute: Infinity,
  run: () => ({ ok: true, team: "Local inbox", team_id: "T0DUEBELL", user_id: BOT.user, bot_id: BOT.bot_id }),
};

/** Slack's Web API and incoming webhooks, under any host and prefix. */
export function fakeSlack(options: FakeSlackOptions): FakeSlack {
  const { now = () => Date.now(), rateLimits = true, onAccepted } = options;
  const scopes = new Set(SCOPES);
  const calls: SlackCall[] = [];
  const lists = new Map<string, SlackList>();
  const workspace = createWorkspace(now, onAccepted);
  const channelPace = rateLimits ? steadyRate(1000, CHANNEL_BURST, now) : undefined;

  const methods = new Map(
    Object.entries({
      "auth.test": authTest,
      ...chatMethods(workspace, channelPace),
      ...conversationMethods(workspace, scopes, options.limitedHistory),
      ...listMethods(lists, now),
    }).map(([name, method]) => [name, { ...method, limit: fixedWindow(method.perMinute, 60_000, now) }]),
  );

  async function fetch(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    const webhookPath = pathname.match(/\/services\/.*/)?.[0];
    if (webhookPath) {
      const answer = postToWebhook(workspace, channelPace, webhookPath, await request.text());
      return record("webhook", answer, toWebhookResponse(answer));
    }
    const name = pathname.slice(pathname.lastIndexOf("/") + 1);
    const answer = await callMethod(name, request);
    return record(name, answer, toApiResponse(answer, scopes));
  }

  async function callMethod(name: string, request: Request): Promise<Answer> {
    const method = methods.get(name);
    if (!method) return failure("unknown_method");
    const args = await readArguments(request, method.ignoresJson);
    if (!args) return failure("invalid_json");

    const token = bearerToken(request) ?? asText(args.token);
    if (!token) return failure("not_authed");
    if (options.tokens?.includes(token) === false) return failure("invalid_auth");
    if (method.scope && !scopes.has(method.scope)) return { ...failure("missing_scope"), needed: method.scope };

    const { allowed, resetSeconds } = method.limit(token);
    return allowed || !rateLimits ? method.run(args, token) : rateLimited(resetSeconds);
  }

  function record(method: string, { error }: Answer, response: Response): Response {
    calls.push({ method, status: response.status, error });
    return response;
  }

  function createList(id: string, columns: Record<string, ColumnType>): SlackList {
    const list: SlackList = { id, columns, items: new Map() };
    lists.set(id, list);
    return list;
  }

  const { messages, brokenChannels, remove: deleteMessage } = workspace;
  return { fetch, messages, calls, scopes, brokenChannels, lists, deleteMessage, createList };
}

/** Every failure but a rate limit is an HTTP 200. */
function toApiResponse({ retryAfterSeconds, ...body }: Answer, scopes: Set<string>): Response {
  if (retryAfterSeconds)
    return Response.json(body, { status: 429, headers: { "retry-after": `${retryAfterSeconds}` } });
  return Response.json(body, { headers: { "x-oauth-scopes": [...scopes].join(",") } });
}
