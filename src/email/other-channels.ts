import type { Channel, Message } from "../channels/channel.ts";
import { removePlaceholder } from "./placeholder.ts";

/**
 * A row's text goes to all its channels, but an unsubscribe link is for one e-mail's reader alone. So any other channel
 * gets the text without the placeholder.
 */
export function withoutPlaceholder(channel: Channel): Channel {
  if (channel.type === "email") return channel;
  return {
    ...channel,
    async complete(given, whole) {
      const message = given.topic ? withoutIt(given) : given;
      return channel.complete?.(message, whole) ?? message;
    },
  };
}

function withoutIt(message: Message<unknown>): Message<unknown> {
  const { body, html, items } = message;
  return {
    ...message,
    body: body && removePlaceholder(body),
    html: html && removePlaceholder(html),
    items: items?.map((item) => ({ ...item, body: item.body && removePlaceholder(item.body) })),
  };
}
