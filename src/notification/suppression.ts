import type { suppressions } from "../../drizzle/suppressions.ts";
import type { Row } from "./row.ts";
import { spellingsOf } from "./spellings.ts";

/** What decides which suppressions apply to a row. */
export type Kind = Pick<Row, "topic" | "tenant">;

/** Whether a suppression stops such a row on this channel. Topics match in any case, and without outer spaces. */
export function applies(
  one: typeof suppressions.$inferSelect,
  channel: string,
  { topic, tenant }: Kind,
  now: number,
): boolean {
  const coversTopic = plainTopic(one.topic) === "" || plainTopic(one.topic) === plainTopic(topic);
  const coversTenant = one.tenant === "" || spellingsOf(one.tenant).includes(tenant ?? "");
  return one.channel === channel && coversTopic && coversTenant && isLive(one, now);
}

export function plainTopic(topic: string | null): string {
  return String(topic ?? "")
    .trim()
    .toLowerCase();
}

export function isLive({ expires_at }: { expires_at: number | null }, now: number): boolean {
  return (expires_at ?? Infinity) > now;
}
