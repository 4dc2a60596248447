import { env } from "cloudflare:workers";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { duebell, sendLoginCode } from "./worker.ts";

const login = (queue) => queue.run((env, ctx) => sendLoginCode("ada@example.com", "314159", env, ctx));

test("a code goes out from the request itself", async () => {
  const queue = await createTestQueue(duebell, env);
  await login(queue);
  expect(queue.emails).toMatchObject([{ subject: "Your login code is 314159", at: queue.now }]);
});

test("with polling, it is retried two seconds after a failure", async () => {
  const queue = await createTestQueue(duebell, env, { settings: { POLL_INTERVAL_MS: 1000 } });
  await queue.advance("20s");
  queue.fail("email", { status: 500, times: 1 });
  await login(queue);
  await queue.advance("1s");
  expect(queue.emails).toEqual([]);
  await queue.advance("1s");
  expect(queue.emails).toHaveLength(1);
});

test("a code that could not be sent is gone after five minutes", async () => {
  const queue = await createTestQueue(duebell, env);
  queue.fail("email");
  await login(queue);
  await queue.advance("6m");
  expect((await createClient(env.NOTIFICATIONS_DB).list()).notifications).toEqual([]);
});
