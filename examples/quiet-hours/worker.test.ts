import { env } from "cloudflare:workers";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import worker from "./worker.ts";

const client = createClient(env.NOTIFICATIONS_DB);
const mail = (title, more) => ({ title, channels: [{ type: "email", to: "ada@example.com" }], user_id: "u7", ...more });

test("at night a row waits for its own morning, unless it is urgent", async () => {
  const queue = await createTestQueue(worker, env, { now: "2037-03-01T22:30:00Z" });
  await client.scheduleMany([
    mail("Berlin", { timezone: "Europe/Berlin" }),
    mail("Tokyo", { timezone: "Asia/Tokyo" }),
    mail("New York", { timezone: "America/New_York" }),
    mail("Urgent", { timezone: "Europe/Berlin", priority: "high" }),
  ]);
  await queue.advance("12h");
  const times = queue.emails.map(({ subject, at }) => [subject, new Date(at).toISOString().slice(11, 16)]);
  expect(Object.fromEntries(times)).toEqual({ Urgent: "22:30", "New York": "22:30", Tokyo: "23:00", Berlin: "07:00" });
});

test("a user gets three tips in a week, and any number of receipts", async () => {
  const queue = await createTestQueue(worker, env, { now: "2037-03-01T12:00:00Z" });
  await client.scheduleMany(["tips", "receipts"].flatMap((topic) => Array(6).fill(mail(topic, { topic }))));
  await queue.advance("1h");
  expect(queue.emails.map(({ subject }) => subject).sort()).toEqual([
    ...Array(6).fill("receipts"),
    ...Array(3).fill("tips"),
  ]);
});
