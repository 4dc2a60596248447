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
    await queue.run(() => tellFrontDesk(env.NOTIFICATIONS_DB, { id, text, patientId: id }));
    await queue.advance("4m");
  }
  await createClient(env.NOTIFICATIONS_DB).eraseUser("eve");
  expect(queue.slackMessages).toEqual([]);
  await queue.advance("3m");
  expect(queue.slackMessages).toMatchObject([
    { text: "Ada has booked (+1 more)\nAda has booked\n\nBob has cancelled" },
  ]);
});
