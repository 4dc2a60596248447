import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { signIn, visit } from "../console/visitor.ts";
import { FEEDBACK, listeningWorld, secretOf, suppressionsOf } from "../support/feedback.ts";
import { DAY, email, slack, T0 } from "../support/world.ts";

const ADA = "ada@example.com";

async function withLink(row = {}, settings = {}) {
  const world = await listeningWorld({ settings });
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

const toldOf = (world, type) => world.told.filter((event) => event.type === `email.${type}`);

test.each([null, T0 + DAY])(
  "unsubscribing over a manual suppression until %s is recorded, and undone",
  async (until) => {
    const { world, path, visitor } = await withLink();
    const stored = () => world.sql("SELECT reason, expires_at FROM duebell_suppressions ORDER BY 1");
    await createClient(world.db).suppress({ address: ADA, topic: "<b>news", expires_at: until });
    expect((await visitor.open(path)).text).toMatch(/^Unsubscribe\?/);
    for (const _ of [1, 2]) await visitor.post(path, {});
    await world.insert({ topic: "<b>news", channels: [email()] });
    await world.tick();
    expect(await stored()).toEqual([
      { reason: "manual", expires_at: until },
      { reason: "unsubscribed", expires_at: null },
    ]);
    expect([world.resend.emails.length, toldOf(world, "unsubscribed").length]).toEqual([1, 1]);

    for (const _ of [1, 2]) expect((await visitor.post(path, { undo: "1" })).text).toContain("stay stopped");
    await world.tick();
    expect([await stored(), toldOf(world, "resubscribed").length]).toEqual([
      [{ reason: "manual", expires_at: until }],
      1,
    ]);
  },
);

test.each(["before", "after"])("lifting a manual suppression made %s it leaves the reader's own", async (when) => {
  const { world, path, visitor } = await withLink({ topic: "news" });
  const [client, key] = [createClient(world.db), { address: ADA, topic: "news" }];
  if (when === "before") await client.suppress(key);
  await visitor.post(path, {});
  if (when === "after") await client.suppress(key);
  expect(await client.unsuppress(key)).toBe(when === "before");
  await world.insert({ topic: "news", channels: [email()] });
  await world.tick();
  expect([world.resend.emails.length, toldOf(world, "unsubscribed").length]).toEqual([1, 1]);
  expect((await visitor.post(path, { undo: "1" })).text).toContain("That is undone");
  expect(await suppressionsOf(world)).toEqual([]);
});

test.each([
  ["manual", "unsubscribed"],
  ["unsubscribed", "manual"],
])("the console lifts the suppression that is %s, and leaves the one that is %s", async (lifted, left) => {
  const { world, path, visitor } = await withLink();
  await createClient(world.db).suppress({ address: ADA, topic: "<b>news" });
  await visitor.post(path, {});
  const list = await (await signIn(world)).open("/console/suppressions");
  const question = await list.follow(`reason=${lifted}`);
  expect(question.text).toContain(`whose reason is “${lifted}”`);
  expect((await question.submit("lift")).text).toContain("Lifted, but the address is still blocked");
  expect(await suppressionsOf(world)).toMatchObject([{ reason: left }]);
});

test("a double tap over a manual suppression is told once", async () => {
  const { world, path, visitor } = await withLink();
  await createClient(world.db).suppress({ address: ADA, topic: "<b>news" });
  await Promise.all([visitor.post(path, {}), visitor.post(path, {})]);
  await world.tick();
  expect([(await suppressionsOf(world)).length, toldOf(world, "unsubscribed").length]).toEqual([2, 1]);
});

test.each([
  [{ topic: "News" }, { topic: "news" }],
  [{ topic: "ÄNDERUNGEN" }, { topic: "änderungen " }],
  [
    { topic: "news", tenant: "42.0" },
    { topic: "news", tenant: "42" },
  ],
])("the links of %j and %j are for one subscription", async (first, second) => {
  const { world, path, visitor } = await withLink(first);
  await world.insert({ channels: [email()], ...second });
  await world.tick();
  const other = new URL(unsubscribeLink(world.resend.emails[1])).pathname;
  await visitor.post(path, {});
  expect((await visitor.open(other)).text).toContain("already unsubscribed");
  await visitor.post(other, {});
  expect((await visitor.post(other, { undo: "1" })).text).toContain("That is undone");
  await world.tick();
  expect(await suppressionsOf(world)).toEqual([]);
  expect([toldOf(world, "unsubscribed").length, toldOf(world, "resubscribed").length]).toEqual([1, 1]);
});

test("a tenant's page offers no Undo for unsubscribing from the whole app, and lifts none", async () => {
  const { world, path, visitor } = await withLink({ topic: "news", tenant: "acme" });
  await createClient(world.db).suppress({ address: ADA, topic: "news", reason: "unsubscribed" });
  expect((await visitor.open(path)).html).not.toContain("<form");
  await visitor.post(path, { undo: "1" });
  expect(await suppressionsOf(world)).toHaveLength(1);
});

test("after unsubscribing, a disabled button has the place of the one that was tapped", async () => {
  const { path, visitor } = await withLink();
  const upToButton = ({ html }) => /<\/h1>(.*?)(?:<form[^>]*>)?(<button[^>]*>)/s.exec(html).slice(1);
  const [text] = upToButton(await visitor.open(path));
  for (const page of [await visitor.post(path, {}), await visitor.open(path)])
    expect(upToButton(page)).toEqual([text, "<button disabled>"]);
});

test.each([
  [null, "about news at a•••@example.com. That covers Shop A and every other sender that uses this service."],
  ["acme", "about news from the account acme at a•••@example.com. That account wrote to you as Shop A."],
])("with the tenant %s, the page says what stops", async (tenant, text) => {
  const channels = [{ ...email(), from: "Shop A <a@example.com>" }];
  const { path, visitor } = await withLink({ topic: "news", tenant, channels });
  expect((await visitor.open(path)).text).toContain(text);
});

test.each([
  ['"Joe \\"Big\\" Shop" <a@example.com>', 'Joe "Big" Shop'],
  ['"I <3 Tea & Co" <a@example.com>', "I <3 Tea & Co"],
  ["Müller, Söhne (Köln) <a@example.com>", "Müller, Söhne (Köln)"],
  ["The Royal Society for the Protection of Birds <a@example.com>", "The Royal Society for the Protection of Birds"],
  [`${"é".repeat(101)} <a@example.com>`, `${"é".repeat(100)}…`],
  ["a@shop.example.com", "shop.example.com"],
])("the sender %s is shown as %s", async (from, name) => {
  for (const [row, settings] of [[{ channels: [{ ...email(), from }] }], [{}, { EMAIL_FROM: from }]]) {
    const { path, visitor } = await withLink(row, settings);
    expect((await visitor.open(path)).text).toContain(`covers ${name} and`);
  }
});

test.each([
  [{ "List-Unsubscribe": "<mailto:stop@example.com?subject=a,b>" }, ", <mailto:stop@example.com?subject=a,b>"],
  [
    { "list-unsubscribe": "https://example.com/stop, mailto:stop@example.com", "list-unsubscribe-post": "x" },
    ", <https://example.com/stop>, <mailto:stop@example.com>",
  ],
  [{ "List-Unsubscribe": "<{{unsubscribe_url}}>, <mailto:stop@example.com>" }, ", <mailto:stop@example.com>"],
])("a row's own %j is kept after our link", async (headers, rest) => {
  const { world, link } = await withLink({ channels: [{ ...email(), headers }] });
  expect(link).toContain("/unsubscribe/");
  expect(world.resend.emails[0].headers).toEqual({
    "List-Unsubscribe": `<${link}>${rest}`,
    "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
  });
});

test("a link with a query of the row's own works", async () => {
  const { world, link, path, visitor } = await withLink({
    channels: [{ ...email(), html: '<a href="{{unsubscribe_url}}?lang=de">Stop</a>' }],
  });
  expect(world.resend.emails[0].html).toBe(`<a href="${link}?lang=de">Stop</a>`);
  await visitor.post(`${path}?lang=de`, {});
  expect(await suppressionsOf(world)).toHaveLength(1);
});

test.each(["/", "&lang=de", ".Thanks"])("a link in plain text works with %s after it", async (suffix) => {
  const { world, link, path, visitor } = await withLink({ body: `{{unsubscribe_url}}${suffix}` });
  expect(world.resend.emails[0].text).toBe(link + suffix);
  expect((await visitor.open(path + suffix)).text).toMatch(/^Unsubscribe\?/);
  await visitor.post(path + suffix, {});
  expect(await suppressionsOf(world)).toHaveLength(1);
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
