import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { anything, loseAnswer, once } from "../proof/mishaps.ts";
import { createWorld, email } from "../support/world.ts";

const INVITATION = "BEGIN:VCALENDAR\r\nSUMMARY:Café 🔔\r\nEND:VCALENDAR\r\n";
const withFiles = (...attachments) => ({ ...email(), attachments });
const decode = (base64) => new TextDecoder().decode(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)));

test("text, base64 and a URL reach Resend as it takes them, outside any batch", async () => {
  const world = await createWorld();
  const files = withFiles(
    { filename: "invite.ics", content_type: "text/calendar; method=REQUEST", text: INVITATION },
    { filename: "logo.png", content: "aGVs\r\nbG8", content_id: "logo", path: null },
    { filename: "map.pdf", path: "https://files.example.com/map.pdf" },
  );
  await world.insert(...[email(), files, email(), files].map((one) => ({ channels: [one] })));
  await world.tick();
  expect(world.resend.requests.map(({ path }) => path)).toEqual(["/emails/batch", "/emails", "/emails"]);
  const [invitation, ...others] = world.resend.emails[2].attachments;
  expect([decode(invitation.content), invitation.content_type]).toEqual([INVITATION, "text/calendar; method=REQUEST"]);
  expect(others).toEqual([
    { filename: "logo.png", content: btoa("hello"), content_id: "logo" },
    { filename: "map.pdf", path: "https://files.example.com/map.pdf" },
  ]);
});

test("an edit to the largest after it was accepted sends no second copy", async () => {
  const world = await createWorld();
  await world.insert({ id: "a", channels: [withFiles({ filename: "a.txt", text: "é".repeat(130_000) })] });
  once(world, "onFetch", anything, loseAnswer);
  await world.tick();
  await createClient(world.db).update("a", { channels: [withFiles({ filename: "a.txt", text: "other" })] });
  await world.tick();
  const [first, last] = world.resend.requests;
  expect([last.idempotencyKey, world.resend.emails.length, await world.rows()]).toEqual([first.idempotencyKey, 1, []]);
});

test.each([
  [{ filename: "a", content: "not base64!" }, "attachments.0.content: must be base64"],
  [{ filename: "a", content: "hello world" }, "attachments.0.content: must be base64"],
  [{ filename: "a" }, "attachments.0: give one of text"],
  [{ filename: "a", text: "a", path: "https://example.com/a" }, "attachments.0: give one of text"],
  [{ text: "a" }, "attachments.0.filename: "],
  [{ filename: "a\r\nBcc: x", text: "a" }, "attachments.0.filename: "],
  [{ filename: "a", path: "file:///etc/passwd" }, "attachments.0.path: "],
  [{ filename: "a", text: "a", size: 1 }, "attachments.0.size: is not a field"],
])("%j is refused by the client, and is an invalid dead letter by SQL", async (attachment, message) => {
  const world = await createWorld();
  const row = { title: "Hello", channels: [withFiles(attachment)] };
  await expect(createClient(world.db).schedule(row)).rejects.toThrow(message);
  await world.insert(row);
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([
    { reason: "invalid", last_error: expect.stringContaining(message) },
  ]);
});
