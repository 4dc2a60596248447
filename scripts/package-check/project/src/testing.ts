// Only type-checked.

import type { Env } from "duebell";
import { createTestQueue } from "duebell/testing";
import shop from "./shop.ts";

export async function firstSubject(env: Parameters<typeof shop.fetch>[1]): Promise<string | undefined> {
  const queue = await createTestQueue(shop, env);
  const sender: Env["EMAIL_FROM"] = queue.env.EMAIL_FROM;
  return queue.emails.find(({ from }) => from === sender)?.subject;
}
