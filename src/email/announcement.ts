import { eventChannelsOf, type OutcomeOptions } from "../outcomes/event.ts";
import type { Env } from "../runtime/env.ts";
import type { Announcement } from "../store/feedback.ts";

/**
 * Undefined if the app does not want this event. The key can be random, since the event is stored only with a change that is new.
 */
export function announcementOf(
  about: Omit<Announcement, "key" | "channels">,
  env: Env,
  options: OutcomeOptions,
): Announcement | undefined {
  const channels = eventChannelsOf(options, env)(about.type);
  return channels.length > 0
    ? { ...about, key: `evt_${crypto.randomUUID().replaceAll("-", "")}`, channels }
    : undefined;
}
