import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { sms } from "./channel.ts";

const settings = { SMS_URL: "https://sms.example.com/send", SMS_KEY: "test" };

function post(queue, to) {
  const body = JSON.stringify({ title: "Hi", channels: [{ type: "sms", to }] });
  return queue.fetch("/v1/notifications", {
    method: "POST",
    headers: { authorization: `Bearer ${queue.env.API_TOKEN}` },
    body,
  });
}

test("the API refuses a bad number", async () => {
  const queue = await createTestQueue(createWorker({ channels: [sms] }), env, { settings });
  expect(await (await post(queue, "555")).json()).toMatchObject({ status: 400, field: "channels[0]" });
});

test("a text is held while the key is refused, and then delivered", async () => {
  const queue = await createTestQueue(createWorker({ channels: [sms] }), env, { settings });
  queue.fail("other", { status: 401 });
  await post(queue, "+15550100123");
  await queue.advance("5m");
  expect(queue.logs).toContainEqual({ event: "destination.held", lane: "sms", error_code: "invalid_credential" });
  queue.recover();
  await queue.advance("1m");
  expect(queue.requests.map(({ raw }) => JSON.parse(raw))).toEqual([{ to: "+15550100123", text: "Hi" }]);
});
