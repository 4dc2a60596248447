import type { RateLimit } from "../rate-limit.ts";
import { asText } from "./arguments.ts";
import { readContent, refuseContent } from "./content.ts";
import { type Answer, type Arguments, failure, type Method, missingArgument, rateLimited, TIER_3 } from "./method.ts";
import { conversationId, isConversationId, present, type SlackMessage, type Workspace } from "./workspace.ts";

const POSTS_PER_MINUTE = 300;
const MAX_UPDATE_TEXT = 4000;

export function chatMethods(workspace: Workspace, channelPace: RateLimit | undefined): Record<string, Method> {
  function postMessage(args: Arguments, token: string): Answer {
    const target = asText(args.channel);
    if (!target) return missingArgument("channel");
    const channel = conversationId(target);
    const fault = workspace.faultOf(channel);
    const refusal = fault ? failure(fault) : refuseContent(args);
    if (refusal) return refusal;

    const pace = channelPace?.(channel);
    if (pace && !pace.allowed) return rateLimited(pace.resetSeconds);

    const { content, warnings } = readContent(args);
    const thread_ts = asText(args.thread_ts);
    return accepted(workspace.add({ ...content, channel, thread_ts, token, via: "api", body: args }), warnings);
  }

  function update(args: Arguments, token: string): Answer {
    const channel = asText(args.channel);
    const ts = asText(args.ts);
    if (!channel || !ts) return missingArgument(channel ? "ts" : "channel");
    const fault = isConversationId(channel) ? workspace.faultOf(channel) : "channel_not_found";
    if (fault) return failure(fault);

    const message = workspace.find(channel, ts);
    if (!message) return failure("message_not_found");
    if (message.token !== token) return failure("cant_update_message");
    const { content, warnings } = readContent(args);
    const refusal = content.text.length > MAX_UPDATE_TEXT ? failure("msg_too_long") : refuseContent(args);
    if (refusal) return refusal;

    // Omitted blocks are dropped, while omitted metadata is kept.
    Object.assign(message, content, {
      metadata: content.metadata ?? message.metadata,
      edited: { ts: workspace.nextTs() },
    });
    return { ...accepted(message, warnings), text: message.text };
  }

  return {
    "chat.postMessage": { scope: "chat:write", perMinute: POSTS_PER_MINUTE, run: postMessage },
    "chat.update": { scope: "chat:write", perMinute: TIER_3, run: update },
  };
}

function accepted(message: SlackMessage, warnings: string[]): Answer {
  const answer = { ok: true, channel: message.channel, ts: message.ts, message: present(message) };
  return warnings.length > 0 ? { ...answer, warning: warnings.join(","), response_metadata: { warnings } } : answer;
}
