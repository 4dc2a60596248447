import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { beforeEach, expect, test } from "vitest";
import { BOOKINGS_TABLE, book, cancel, move } from "./bookings.ts";
import { invitation } from "./invitation.ts";
import { duebell } from "./worker.ts";

const db = env.NOTIFICATIONS_DB;
const booking = { id: "42", userId: "u7", email: "ada@example.com", startsAt: new Date("2027-01-07T09:00:00Z") };
const subjects = () => queue.emails.map(({ subject }) => subject);
const status = () => db.prepare("SELECT reminder_status FROM bookings").first("reminder_status");
let queue;

beforeEach(async () => {
  await db.exec(`DROP TABLE IF EXISTS bookings\n${BOOKINGS_TABLE}`);
  queue = await createTestQueue(duebell, env, { now: "2027-01-04T09:00:00Z" });
  await queue.run(() => book(env, booking, [invitation(booking)]));
  await queue.advance("1m");
});

test("a booking is confirmed with an invitation, and reminded of 24 hours and 1 hour before", async () => {
  expect(atob(queue.emails[0].attachments[0].content)).toContain("DTSTART:20270107T090000Z");
  await queue.advance("3d");
  expect(queue.emails.map(({ at, subject }) => [new Date(at).toISOString(), subject])).toEqual([
    ["2027-01-04T09:00:00.000Z", "Your call is booked"],
    ["2027-01-06T09:00:00.000Z", "Your call is tomorrow"],
    ["2027-01-07T08:00:00.000Z", "Your call starts in an hour"],
  ]);
});

test("a bounce shows in its status, and stops the reminders", async () => {
  expect(await status()).toBe("sent");
  await queue.bounce("ada@example.com");
  await queue.advance("3d");
  expect([await status(), subjects()]).toEqual(["bounced", ["Your call is booked"]]);
});

test("a handler that runs again confirms nothing twice", async () => {
  await queue.run(() => book(env, booking));
  await queue.advance("3d");
  expect(subjects()).toHaveLength(3);
});

test("moved after its first reminder, it gets both again", async () => {
  await queue.advance("2d");
  await queue.run(() => move(env, { ...booking, startsAt: new Date("2027-01-11T09:00:00Z") }));
  await queue.advance("5d");
  expect(subjects().slice(1)).toEqual([
    "Your call is tomorrow",
    "Your call is tomorrow",
    "Your call starts in an hour",
  ]);
});

test("moved to this afternoon, it drops the reminder for tomorrow", async () => {
  await queue.run(() => move(env, { ...booking, startsAt: new Date("2027-01-04T14:00:00Z") }));
  await queue.advance("3d");
  expect(subjects().slice(1)).toEqual(["Your call starts in an hour"]);
});

test("cancelled, it takes its reminders with it", async () => {
  await cancel(env, "42");
  await queue.advance("3d");
  expect(subjects()).toHaveLength(1);
});
