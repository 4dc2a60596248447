import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { sendNewsletter } from "./newsletter.ts";

test("whoever bounces, complains or unsubscribes gets no second issue, and the app is told", async () => {
  const told = [];
  const queue = await createTestQueue(createWorker({ onOutcome: ({ type }) => told.push(type) }), env);
  const client = createClient(env.NOTIFICATIONS_DB);
  const readers = ["ada", "bob", "cy", "di"].map((id) => ({ id, email: `${id}@example.com` }));
  await sendNewsletter(client, 1, readers);
  await queue.advance("1m");

  await queue.bounce("ada@example.com");
  await queue.complain("bob@example.com");
  await queue.unsubscribe("cy@example.com");
  // Sending the first issue again mails nobody.
  await sendNewsletter(client, 1, readers);
  await sendNewsletter(client, 2, readers);
  await queue.advance("1m");

  expect(queue.emails.slice(4)).toMatchObject([{ to: "di@example.com", subject: "Our news, issue 2" }]);
  expect(told).toEqual(expect.arrayContaining(["email.bounced", "email.complained", "email.unsubscribed"]));
});
