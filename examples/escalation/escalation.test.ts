import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { beforeEach, expect, test } from "vitest";
import { acknowledge, raise, snooze } from "./escalation.ts";

const client = createClient(env.NOTIFICATIONS_DB);
let queue;
let alert;

beforeEach(async () => {
  queue = await createTestQueue(createWorker(), env);
  alert = { id: "bed-4", title: "Bed 4 is calling", raisedAt: new Date(queue.now) };
  await raise(client, alert);
  await queue.advance("9m");
});

test("the doctor is told after ten minutes", async () => {
  expect([queue.slackMessages.length, queue.emails.length]).toEqual([1, 0]);
  await queue.advance("1m");
  expect(queue.emails).toMatchObject([{ to: "doctor@example.com", subject: "Bed 4 is calling" }]);
});

test("an acknowledgement cancels that", async () => {
  await acknowledge(client, alert);
  await queue.advance("1h");
  expect(queue.emails).toEqual([]);
});

test("a snooze puts it off", async () => {
  await queue.run(() => snooze(client, alert, 30));
  await queue.advance("30m");
  expect(queue.emails).toMatchObject([{ at: queue.now }]);
});

test("raising it again tells nobody twice", async () => {
  await queue.advance("1h");
  await raise(client, alert);
  await queue.advance("1h");
  expect([queue.slackMessages.length, queue.emails.length]).toEqual([1, 1]);
});

test("raising it again does not undo an acknowledgement", async () => {
  await acknowledge(client, alert);
  await raise(client, alert);
  await queue.advance("1h");
  expect([queue.slackMessages.length, queue.emails]).toEqual([1, []]);
});

test("an acknowledgement stops a message that was snoozed", async () => {
  await queue.run(() => snooze(client, alert, 30));
  await acknowledge(client, alert);
  await queue.advance("1h");
  expect(queue.emails).toEqual([]);
});
