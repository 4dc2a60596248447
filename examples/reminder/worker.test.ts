import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import worker from "./worker.ts";

test("a request schedules a reminder, and duebell answers its own routes", async () => {
  const queue = await createTestQueue(worker, env);
  await queue.fetch("/remind");
  await queue.advance("1m");
  expect(queue.emails).toMatchObject([{ subject: "Your call starts in an hour" }]);
  expect(await (await queue.fetch("/health")).json()).toEqual({ status: "ok" });
});
