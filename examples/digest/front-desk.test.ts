import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { tellFrontDesk } from "./front-desk.ts";

test("the front desk gets one message for 15 minutes of events, without those of an erased patient", async () => {
  const queue = await createTestQueue(createWorker(), env);
  for (const [id, text] of [
    ["ada", "Ada has booked"],
    ["bob", "Bob has cancelled"],
    ["eve", "Eve has booked"],
  ]) {
    await tellFrontDesk(env.NOTIFICATIONS_DB, { id, text, patientId: id, at: queue.now });
    await queue.advance("4m");
  }
  await createClient(env.NOTIFICATIONS_DB).eraseUser("eve");
  expect(queue.slackMessages).toEqual([]);
  await queue.advance("3m");
  expect(queue.slackMessages).toMatchObject([
    { text: "Ada has booked (+1 more)\nAda has booked\n\nBob has cancelled" },
  ]);
});

test("an event that is handled again after its digest went out is not posted again", async () => {
  const queue = await createTestQueue(createWorker(), env);
  const event = { id: "ada", text: "Ada has booked", patientId: "ada", at: queue.now };
  for (const _ of [1, 2]) {
    await tellFrontDesk(env.NOTIFICATIONS_DB, event);
    await queue.advance("20m");
  }
  expect(queue.slackMessages).toHaveLength(1);
});
