import type { suppressions } from "../../drizzle/suppressions.ts";

/**
 * Whether a suppression stops a message of this channel and topic. Topics match in any case, and without outer spaces.
 */
export function applies(
  one: typeof suppressions.$inferSelect,
  channel: string,
  topic: string | null,
  now: number,
): boolean {
  const plain = (text: string | null) =>
    String(text ?? "")
      .trim()
      .toLowerCase();
  const coversTopic = plain(one.topic) === "" || plain(one.topic) === plain(topic);
  return one.channel === channel && coversTopic && (one.expires_at ?? Infinity) > now;
}
