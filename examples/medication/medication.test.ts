import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { beforeEach, expect, test } from "vitest";
import { markTaken, moveDose, nextDoses, saveCourse, snooze, takeBreak, travel } from "./medication.ts";

const client = createClient(env.NOTIFICATIONS_DB);
const patient = { id: "u7", email: "patient@example.com", carerEmail: "carer@example.com", timezone: "Europe/Berlin" };
const course = { patient, medicine: "iron", start: "2037-03-01T08:00", rule: "FREQ=DAILY;COUNT=5" };
const inNewYork = { ...course, patient: { ...patient, timezone: "America/New_York" } };
let queue;

const sent = () => queue.emails.map(({ at, subject }) => `${new Date(at).toISOString().slice(5, 16)} ${subject}`);
const doses = () => sent().flatMap((line) => (line.includes("Time for") ? line.slice(0, 11) : []));

beforeEach(async () => {
  queue = await createTestQueue(createWorker(), env, { now: "2037-03-01T00:00:00Z" });
  await queue.run(() => saveCourse(client, course));
});

test("a dose that is not taken is followed up, and then the carer is told", async () => {
  await queue.advance("12h");
  expect(sent()).toEqual([
    "03-01T07:00 Time for your iron",
    "03-01T07:30 Have you taken your iron?",
    "03-01T08:00 A dose of iron was missed",
  ]);
  expect(queue.emails[2].to).toBe("carer@example.com");
});

test("a dose can be snoozed, and once it is taken nothing more is sent", async () => {
  await queue.advance("7h5m");
  await queue.run(() => snooze(client, course, 10));
  await queue.advance("12m");
  await queue.run(() => snooze(client, course, 10));
  await queue.run(() => markTaken(client, course));
  await queue.advance("12h");
  expect(sent()).toEqual(["03-01T07:00 Time for your iron", "03-01T07:15 Time for your iron"]);
});

test("the next doses show a move and a break, and are what is then sent", async () => {
  await queue.run(() => moveDose(client, course, "2037-03-02T08:00", "2037-03-02T10:00"));
  await queue.run(() => takeBreak(client, "u7", "2037-03-03", "2037-03-04"));
  const next = await queue.run(() => nextDoses(client, "u7"));
  const times = next.map(({ at }) => at?.toISOString().slice(5, 16));
  expect(times).toEqual(["03-01T07:00", "03-02T09:00", undefined, undefined, "03-05T07:00"]);
  await queue.advance("10d");
  expect(doses()).toEqual(times.filter(Boolean));
});

test("a break outlasts a new zone and a save, and a snooze that falls in it is never sent", async () => {
  await queue.advance("22h");
  await queue.run(() => snooze(client, course, 90));
  await queue.run(() => takeBreak(client, "u7", "2037-03-02", "2037-03-04"));
  await queue.advance("1d");
  await queue.run(() => travel(client, "u7", "America/New_York"));
  await queue.run(() => saveCourse(client, inNewYork));
  await queue.advance("20d");
  expect(doses()).toEqual(["03-01T07:00", "03-05T13:00"]);
});
