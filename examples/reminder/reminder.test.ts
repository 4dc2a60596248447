import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { duebell } from "./worker.ts";

test("a reminder goes out the next day, although Resend fails once", async () => {
  const queue = await createTestQueue(duebell, env);
  await duebell.client(env).schedule({
    title: "Your call starts in an hour",
    channels: [{ type: "email", to: "ada@example.com" }],
    next_fire_at: queue.now + 24 * 3_600_000,
  });

  queue.fail("email", { status: 500, times: 1 });
  await queue.advance("24h");
  expect(queue.emails).toEqual([]);

  await queue.advance("1m");
  expect(queue.emails).toMatchObject([{ to: "ada@example.com", subject: "Your call starts in an hour" }]);
});
