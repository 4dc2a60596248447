import { expect, test } from "vitest";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { visit } from "../console/visitor.ts";
import { FEEDBACK, listeningWorld, secretOf, suppressionsOf } from "../support/feedback.ts";
import { DAY, email, slack, T0 } from "../support/world.ts";

const ADA = "ada@example.com";

async function withLink(row = {}) {
  const world = await listeningWorld();
  await world.insert({ id: "a", user_id: "u", topic: "<b>news", channels: [email()], ...row });
  await world.tick();
  const link = unsubscribeLink(world.resend.emails[0]);
  return { world, link, path: new URL(link).pathname, visitor: visit(world) };
}

test("an e-mail with a topic has the headers, and its link in body and html, which shows no address", async () => {
  const channels = [{ ...email(), html: '<a href="{{unsubscribe_url}}">Stop</a>', headers: { "X-Own": "1" } }];
  const { world, link } = await withLink({ body: "Stop: {{unsubscribe_url}}", channels });
  const headers = { "X-Own": "1", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click" };
  expect(world.resend.emails).toMatchObject([{ text: `Stop: ${link}`, html: `<a href="${link}">Stop</a>`, headers }]);
  const [, token] = /^https:\/\/bell.example.com\/unsubscribe\/([\w-]+)$/.exec(link);
  expect(atob(token.replaceAll("-", "+").replaceAll("_", "/"))).not.toContain("example.com");
});

test("GET asks, POST suppresses that topic alone and tells the app once, and it can be undone", async () => {
  const { world, path, visitor } = await withLink();
  const page = await visitor.open(path);
  expect([page.text, await suppressionsOf(world)]).toEqual([expect.stringMatching(/about <b>news/), []]);
  expect(page.html).not.toMatch(/<script|<b>|ada@/);

  const form = new FormData();
  form.set("List-Unsubscribe", "One-Click");
  for (const body of [form, new URLSearchParams(form)])
    expect((await visitor.request(path, { method: "POST", body })).status).toBe(200);
  await world.insert(...["<b>news", "bills"].map((topic) => ({ title: topic, topic, channels: [email()] })));
  await world.tick();
  expect(world.resend.emails.map(({ subject }) => subject)).toEqual(["Hello", "bills"]);
  expect(world.told.filter(({ type }) => type === "email.unsubscribed")).toMatchObject([
    { address: ADA, topic: "<b>news", notification_id: "a", user_id: "u" },
  ]);

  for (const _ of [1, 2]) expect((await visitor.post(path, { undo: "1" })).text).toContain("undone");
  expect(await suppressionsOf(world)).toEqual([]);
  await world.tick();
  expect(world.told.filter(({ type }) => type === "email.resubscribed")).toMatchObject([
    { address: ADA, topic: "<b>news" },
  ]);
});

test("undoing lifts no suppression that an operator made", async () => {
  const { world, path, visitor } = await withLink();
  await world.sql("INSERT INTO duebell_suppressions (address, topic) VALUES (?, '<b>news')", ADA);
  await visitor.post(path, {});
  expect((await visitor.post(path, { undo: "1" })).text).toContain("stay stopped");
  expect(await suppressionsOf(world)).toMatchObject([{ reason: "manual" }]);
});

test("a link outlives its records and a rotation, and a broken one gets a clear page", async () => {
  const { world, path, visitor } = await withLink();
  const changed = path.slice(0, 30) + (path[30] === "A" ? "B" : "A") + path.slice(31);
  for (const broken of [path.slice(0, -9), changed, "/unsubscribe/%25%00", "/unsubscribe", "/unsubscribe/a/b"]) {
    expect(await visitor.post(broken, {})).toMatchObject({
      status: 404,
      text: expect.stringContaining("does not work"),
    });
  }
  await world.tick(T0 + 31 * DAY);
  expect(await world.deliveryLog()).toEqual([]);
  world.env.UNSUBSCRIBE_SECRET = secretOf("n");
  expect((await visitor.open(path)).status).toBe(404);
  world.env.UNSUBSCRIBE_SECRET += ` ${FEEDBACK.UNSUBSCRIBE_SECRET}`;
  await visitor.post(`${path}).`, {});
  await world.tick();
  expect(await suppressionsOf(world)).toEqual([{ address: ADA, topic: "<b>news", reason: "unsubscribed" }]);
  expect(world.told.at(-1)).toMatchObject({ type: "email.unsubscribed", user_id: null });
});

test.each([
  [{ topic: "news", channels: [{ ...email(), cc: "bob@example.com" }] }, {}, /topic: .*one recipient/],
  [{ topic: "news", body: "{{unsubscribe_url}}", channels: [email()] }, { PUBLIC_URL: "" }, /body: .*PUBLIC_URL/],
])("%j with %j is invalid", async (row, settings, cause) => {
  const world = await listeningWorld({ settings });
  await world.insert(row);
  await world.tick();
  expect([world.fetches, await world.deadLetters()]).toMatchObject([
    [],
    [{ reason: "invalid", last_error: expect.stringMatching(cause) }],
  ]);
});

test("a leftover keeps its series' topic, and a malformed secret costs it no attempt and other mail nothing", async () => {
  const world = await listeningWorld({ settings: { UNSUBSCRIBE_SECRET: "not base64!" } });
  await world.insert({ recurrence: "every 1m", topic: "news", channels: [slack(), email()] });
  await world.insert({ channels: [email()] });
  await world.ticks(3);
  expect(world.resend.emails).toHaveLength(1);
  expect(
    await world.sql("SELECT DISTINCT topic, error_count, dead_at FROM notifications WHERE parent_id NOT NULL"),
  ).toEqual([{ topic: "news", error_count: 0, dead_at: null }]);
});
