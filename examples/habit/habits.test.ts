import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { beforeEach, expect, test } from "vitest";
import { saveHabit, setOnHoliday, snooze } from "./habits.ts";

const client = createClient(env.NOTIFICATIONS_DB);
const ada = { userId: "ada", name: "stretch", slackUser: "U0ADA", hour: 8, timezone: "America/New_York" };
const sent = () =>
  queue.slackMessages.map(({ channel, at }) => `${channel} ${new Date(at).toISOString().slice(5, 16)}`);
let queue;

beforeEach(async () => {
  queue = await createTestQueue(createWorker(), env, { now: "2027-03-01T00:00:00Z" });
  await saveHabit(client, ada);
});

test("it comes at 08:00 in each user's zone", async () => {
  await saveHabit(client, { ...ada, userId: "ken", slackUser: "U0KEN", timezone: "Asia/Tokyo" });
  await queue.advance("1d");
  expect(sent()).toEqual(["U0ADA 03-01T13:00", "U0KEN 03-01T23:00"]);
});

test("it keeps its local time through a month in which the clocks change", async () => {
  await queue.advance("31d");
  expect(sent()).toHaveLength(31);
  expect(sent().slice(12, 14)).toEqual(["U0ADA 03-13T13:00", "U0ADA 03-14T12:00"]);
});

test("it can be snoozed twice, and tomorrow's is unmoved", async () => {
  await queue.advance("13h");
  for (const _ of [1, 2]) {
    await queue.run(() => snooze(client, ada, 10));
    await queue.advance("10m");
  }
  await queue.advance("1d");
  expect(sent()).toEqual(["U0ADA 03-01T13:00", "U0ADA 03-01T13:10", "U0ADA 03-01T13:20", "U0ADA 03-02T13:00"]);
});

test("it skips a holiday", async () => {
  await setOnHoliday(client, "ada", true);
  await queue.advance("2d");
  await setOnHoliday(client, "ada", false);
  await queue.advance("1d");
  expect(sent()).toEqual(["U0ADA 03-03T13:00"]);
});
