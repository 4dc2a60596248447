import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, onTestFinished, test } from "vitest";
import { duebell, remind } from "./worker.ts";

async function withDevice() {
  const queue = await createTestQueue(duebell, env);
  await env.APP_DB.exec("CREATE TABLE devices (endpoint TEXT PRIMARY KEY, user_id TEXT, subscription TEXT)");
  onTestFinished(() => env.APP_DB.exec("DROP TABLE devices"));
  const device = await queue.newDevice();
  await env.APP_DB.prepare("INSERT INTO devices VALUES (?, 'ada', ?)")
    .bind(device.endpoint, JSON.stringify(device))
    .run();
  return { queue, device };
}

test("a user with a device gets a push, and one with none an e-mail", async () => {
  const { queue, device } = await withDevice();
  for (const id of ["ada", "bob"]) await queue.run((env) => remind(env, { id, email: `${id}@example.com` }));
  await queue.advance("10m");
  expect(queue.pushes).toMatchObject([
    { endpoint: device.endpoint, payload: { title: "Time for today's lesson", url: "/today" } },
  ]);
  expect(queue.emails).toMatchObject([{ to: "bob@example.com" }]);
});

test("a device that is gone is deleted, and its user gets an e-mail", async () => {
  const { queue } = await withDevice();
  queue.fail("push", { status: 410 });
  await queue.run((env) => remind(env, { id: "ada", email: "ada@example.com" }));
  await queue.advance(0);
  expect(queue.emails).toMatchObject([{ to: "ada@example.com" }]);
  expect(await env.APP_DB.prepare("SELECT * FROM devices").first()).toBeNull();
});
