import { env } from "cloudflare:workers";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { duebell, sendLoginCode } from "./second-provider.ts";

const login = (queue) => queue.run((env, ctx) => sendLoginCode("ada@example.com", "314159", env, ctx));
const sent = (queue, since) => queue.emails.map(({ transport, at }) => [transport, Math.round((at - since) / 1000)]);

test("a code goes through Resend alone while that works", async () => {
  const queue = await createTestQueue(duebell, env);
  const start = queue.now;
  await login(queue);
  await queue.advance("10m");
  expect(sent(queue, start)).toEqual([["resend", 0]]);
});

test.each([
  [{ status: 500 }, 0],
  [{ status: 422 }, 0],
  [{ timeout: true }, 10],
])("if Resend fails with %j, the request sends it through Cloudflare, and only once", async (failure, seconds) => {
  const queue = await createTestQueue(duebell, env);
  await queue.advance("20s");
  const start = queue.now;
  queue.fail("email", { ...failure, transport: "resend" });
  await login(queue);
  expect(sent(queue, start)).toEqual([["cloudflare", seconds]]);

  queue.recover();
  await queue.advance("10m");
  expect(queue.emails).toHaveLength(1);
  expect((await createClient(env.NOTIFICATIONS_DB).list()).notifications).toEqual([]);
});

test.each([
  [{ status: 401 }, {}, 40, ["resend", 100]],
  [{ error: "daily_quota_exceeded" }, { POLL_INTERVAL_MS: 1000 }, 5, ["cloudflare", 55]],
])(
  "while Resend is held for %j, a code waits for a tick or a poll, and arrives once",
  async (failure, settings, seconds, next) => {
    const queue = await createTestQueue(duebell, env, { settings });
    await queue.advance("20s");
    const start = queue.now;
    queue.fail("email", { ...failure, transport: "resend" });
    await login(queue);
    await queue.advance("50s");
    await login(queue);
    queue.recover();
    await queue.advance("10m");
    expect(sent(queue, start)).toEqual([["cloudflare", seconds], next]);
  },
);

test("a bounce that the second provider reports stops codes through both", async () => {
  const queue = await createTestQueue(duebell, env);
  queue.fail("email", { transport: "resend", times: 1 });
  await login(queue);
  await queue.bounce("ada@example.com");
  await login(queue);
  await queue.advance("10m");
  expect(queue.emails).toMatchObject([{ transport: "cloudflare" }]);
});

test("a transport can be made to fail by its key", async () => {
  const queue = await createTestQueue(duebell, env);
  queue.fail("email", { transport: "backup" });
  queue.fail("email", { transport: "resend", times: 1 });
  await login(queue);
  await queue.advance("4m");
  expect(queue.emails).toMatchObject([{ transport: "resend" }]);
});
