import { asFlag, asPageSize, asText, fromCursor, toCursor } from "./arguments.ts";
import { type Answer, type Arguments, failure, type Method, missingArgument, TIER_3 } from "./method.ts";
import { isConversationId, present, type SlackMessage, type Workspace } from "./workspace.ts";

const MAX_PAGE = 999;
const LIMITED_PAGE = 15;
const HISTORY_SCOPES: Record<string, string> = { C: "channels:history", G: "groups:history", D: "im:history" };

export function conversationMethods(
  workspace: Workspace,
  scopes: ReadonlySet<string>,
  limited = false,
): Record<string, Method> {
  function reader(read: (channel: string, args: Arguments) => Answer): Method {
    function run(args: Arguments): Answer {
      const channel = asText(args.channel);
      if (!channel) return missingArgument("channel");
      const needed = HISTORY_SCOPES[channel.charAt(0)];
      if (!needed || !isConversationId(channel)) return failure("channel_not_found");
      if (!scopes.has(needed)) return { ...failure("missing_scope"), needed };
      const fault = workspace.faultOf(channel);
      return fault ? failure(fault) : read(channel, limited ? { ...args, limit: LIMITED_PAGE } : args);
    }
    return { perMinute: limited ? 1 : TIER_3, ignoresJson: true, run };
  }

  function history(channel: string, args: Arguments): Answer {
    return page(workspace.timeline(channel), args, "newest first");
  }

  function replies(channel: string, args: Arguments): Answer {
    const ts = asText(args.ts);
    if (!ts) return missingArgument("ts");
    const parent = workspace.find(channel, ts);
    const thread = workspace.timeline(channel, ts);
    if (!parent && thread.length === 0) return failure("thread_not_found");
    return page(thread, args, "oldest first", parent);
  }

  return { "conversations.history": reader(history), "conversations.replies": reader(replies) };
}

/** A cursor holds a time rather than an index, so that paging survives posts and deletions. */
function page(
  timeline: SlackMessage[],
  args: Arguments,
  order: "newest first" | "oldest first",
  parent?: SlackMessage,
): Answer {
  const margin = asFlag(args.inclusive) ? 0 : 1;
  let from = args.oldest ? toMicros(args.oldest) + margin : 0;
  let to = args.latest ? toMicros(args.latest) - margin : Infinity;
  if (Number.isNaN(from)) return failure("invalid_ts_oldest");
  if (Number.isNaN(to)) return failure("invalid_ts_latest");

  const cursor = asText(args.cursor);
  if (cursor) {
    const position = fromCursor(cursor);
    if (Number.isNaN(position)) return failure("invalid_cursor");
    if (order === "newest first") to = position;
    else from = position;
  }

  // One message more than the page holds: if it exists, the next page starts there.
  const size = asPageSize(args.limit, MAX_PAGE);
  const [start, end] = [firstAtOrAfter(timeline, from), firstAtOrAfter(timeline, to + 1)];
  const found =
    order === "newest first"
      ? timeline.slice(Math.max(start, end - size - 1), end).reverse()
      : timeline.slice(start, Math.min(end, start + size + 1));
  const [next] = found.splice(size);
  if (parent) found.unshift(parent);

  return {
    ok: true,
    messages: found.map((message) => present(message, asFlag(args.include_all_metadata))),
    has_more: Boolean(next),
    ...(next && { response_metadata: { next_cursor: toCursor(toMicros(next.ts)) } }),
  };
}

function firstAtOrAfter(timeline: SlackMessage[], micros: number): number {
  let [low, high] = [0, timeline.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (toMicros(timeline[middle]?.ts) < micros) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Parsed in two halves, because a float cannot be trusted with the last digit of a `ts`. */
function toMicros(ts: unknown): number {
  const [seconds, fraction = ""] = String(ts).split(".");
  return Number(seconds) * 1e6 + Number(fraction.padEnd(6, "0").slice(0, 6));
}
