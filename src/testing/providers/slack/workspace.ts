import type { KnownBlock } from "@slack/types";
import type { Arguments } from "./method.ts";

export interface SlackMessage {
  /** The conversation's id, even if the message was posted to a name. For an incoming webhook, its path. */
  channel: string;
  /** Slack's id, which is `provider_id` in `delivery_log`. */
  ts: string;
  /** The title and the body, escaped for Slack. */
  text: string;
  /** What Slack shows in place of the text. */
  blocks?: KnownBlock[];
  /** The message that it replies to. */
  thread_ts?: string;
  /** Holds the delivery key, by which a repeat is recognised. */
  metadata?: { event_type: string; event_payload: Record<string, unknown> };
  /** Set once it has been edited. */
  edited?: { ts: string };
  /** Absent for an incoming webhook. */
  token?: string;
  /** Whether it came through the Web API or an incoming webhook. */
  via: "api" | "webhook";
  /** The arguments it was posted with. Edits leave them alone. */
  body: Arguments;
}

export type Workspace = ReturnType<typeof createWorkspace>;

export const BOT = { user: "U0DUEBELL", bot_id: "B0DUEBELL" };

export function isConversationId(channel: string): boolean {
  return /^[CDG][A-Z0-9]+$/.test(channel);
}

/** The id behind a `#name` or a user id. It is derived, so an id that a caller stored still works after a restart. */
export function conversationId(channel: string): string {
  if (isConversationId(channel)) return channel;
  if (/^[UW][A-Z0-9]+$/.test(channel)) return `D${channel.slice(1)}`;
  const digits = [...channel.replace(/^#/, "")].map((letter) => letter.charCodeAt(0).toString(36).padStart(2, "0"));
  return `C${digits.join("").toUpperCase()}`;
}

/** The messages, indexed by id and by timeline. Every well-formed channel exists unless it is marked broken. */
export function createWorkspace(now: () => number, onAccepted?: (message: SlackMessage) => void) {
  const messages: SlackMessage[] = [];
  const brokenChannels = new Map<string, string>();
  const byId = new Map<string, SlackMessage>();
  const timelines = new Map<string, SlackMessage[]>();
  let lastMicros = 0;

  /** A `ts` is also an id, so it keeps rising while the clock stands still. */
  function nextTs(): string {
    lastMicros = Math.max(Math.floor(now()) * 1000, lastMicros + 1);
    return `${Math.floor(lastMicros / 1e6)}.${String(lastMicros % 1e6).padStart(6, "0")}`;
  }

  /** Oldest first: a channel's own messages, or the replies in one of its threads. */
  function timeline(channel: string, threadTs = ""): SlackMessage[] {
    const key = `${channel} ${threadTs}`;
    const found = timelines.get(key) ?? [];
    timelines.set(key, found);
    return found;
  }

  function find(channel: string, ts: string): SlackMessage | undefined {
    return byId.get(`${channel} ${ts}`);
  }

  function add(draft: Omit<SlackMessage, "ts">): SlackMessage {
    const message = { ...draft, ts: nextTs() };
    messages.push(message);
    byId.set(`${message.channel} ${message.ts}`, message);
    timeline(message.channel, message.thread_ts).push(message);
    onAccepted?.(message);
    return message;
  }

  function remove(channel: string, ts: string): void {
    const message = find(conversationId(channel), ts);
    if (!message) throw new Error(`There is no message at ${ts} in ${channel}`);
    byId.delete(`${message.channel} ${ts}`);
    for (const list of [messages, timeline(message.channel, message.thread_ts)]) list.splice(list.indexOf(message), 1);
  }

  /** The error for a channel marked broken, by id or by name. */
  function faultOf(channel: string): string | undefined {
    const id = conversationId(channel);
    for (const [broken, error] of brokenChannels) if (conversationId(broken) === id) return error;
  }

  return { messages, brokenChannels, nextTs, timeline, find, add, remove, faultOf };
}

/** A message as the Web API shows it. */
export function present({ ts, text, blocks, thread_ts, metadata, edited }: SlackMessage, withPayload = true) {
  const shown = withPayload ? metadata : metadata && { event_type: metadata.event_type };
  return { type: "message", ...BOT, ts, text, blocks, thread_ts, edited, metadata: shown };
}
