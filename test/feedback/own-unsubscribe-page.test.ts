import { html } from "hono/html";
import { expect, test } from "vitest";
import { createWorker } from "../../src/package.ts";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { visit } from "../console/visitor.ts";
import { listeningWorld, suppressionsOf } from "../support/feedback.ts";
import { email } from "../support/world.ts";

async function withPage(page = ({ state }) => `<p>${state}</p>`, row = {}) {
  const [calls, errors] = [[], []];
  const options = {
    unsubscribePage(facts, context) {
      calls.push({ facts, context });
      return page(facts);
    },
    onError: (error, { source, notification_id }) => errors.push({ message: error.message, source, notification_id }),
  };
  const world = await listeningWorld({ options });
  const channels = [{ ...email(), from: "Acme <news@acme.example>" }];
  await world.insert({ id: "a", user_id: "u7", tenant: "acme", topic: "news", channels, ...row });
  await world.tick();
  const path = new URL(unsubscribeLink(world.resend.emails[0])).pathname;
  return { world, calls, errors, path, visitor: visit(world) };
}

test("it is told what the link stands for, and each state", async () => {
  const { world, calls, path, visitor } = await withPage();
  const pages = [await visitor.open(`${path}?lang=de`), await visitor.post(path, {}), await visitor.open(path)];
  pages.push(await visitor.post(path, { undo: "1" }));
  await world.sql("INSERT INTO duebell_suppressions (address, reason) VALUES ('ada@example.com', 'bounced')");
  pages.push(await visitor.post(path, { undo: "1" }), await visitor.open(path.slice(0, -4)));

  const states = ["subscribed", "unsubscribed", "unsubscribed", "subscribed", "blocked", "invalid"];
  expect(pages.map(({ html }) => html)).toEqual(states.map((state) => `<p>${state}</p>`));
  expect(pages.map(({ status }) => status)).toEqual([200, 200, 200, 200, 200, 404]);
  expect(calls[0].facts).toEqual({
    ...{ state: "subscribed", topic: "news", sender: "Acme" },
    ...{ address: "ada@example.com", tenant: "acme", user_id: "u7" },
  });
  expect(calls[0].context.request.url).toMatch(/\?lang=de$/);
  expect(calls[0].context.env.PUBLIC_URL).toBe(world.env.PUBLIC_URL);
  expect(Object.values(calls.at(-1).facts)).toEqual(["invalid", null, null, null, null, null]);
});

test("it knows the user of a digest, and none once the records are gone", async () => {
  const { world, calls, path, visitor } = await withPage(undefined, { digest: "daily", tenant: null });
  await visitor.open(path);
  await world.sql("DELETE FROM duebell_deliveries");
  await visitor.open(path);
  expect(calls.map(({ facts }) => [facts.user_id, facts.tenant])).toEqual([
    ["u7", null],
    [null, null],
  ]);
});

test("one-click requests never reach it", async () => {
  const { world, calls, path, visitor } = await withPage();
  const form = new FormData();
  form.set("List-Unsubscribe", "One-Click");
  const post = async (to, body) => (await visitor.request(to, { method: "POST", body })).status;
  const statuses = [await post(path, form), await post(path, new URLSearchParams(form)), await post(`${path}x`, form)];
  expect([statuses, calls]).toEqual([[200, 200, 404], []]);
  expect(await suppressionsOf(world)).toHaveLength(1);
});

test.each([
  ["throws", () => JSON.parse("{")],
  ["hangs", () => new Promise(() => {})],
  ["answers a body that never ends", () => new Response(new ReadableStream())],
  ["answers an object", () => ({ html: "<p>" })],
  ["answers a blank", () => " "],
  ["answers an error", () => new Response("Oops", { status: 500 })],
  ["redirects", () => Response.redirect("https://example.com/bye")],
])("one that %s gives way to the built-in page, on which the reader leaves", async (_, page) => {
  const { world, errors, path, visitor } = await withPage(page);
  const asking = await visitor.open(path);
  expect([asking.status, asking.text]).toEqual([200, expect.stringContaining("Unsubscribe?")]);
  expect(asking.headers.get("content-security-policy")).toContain("style-src 'nonce-");
  expect((await visitor.post(path, {})).text).toContain("You are unsubscribed");
  expect(await suppressionsOf(world)).toHaveLength(1);
  expect(errors).toMatchObject(Array(2).fill({ source: "unsubscribePage", notification_id: "a" }));
  expect(JSON.stringify(world.events("request.failed"))).not.toContain(path.split("/").at(-1));
});

const LOOSE = { "referrer-policy": "unsafe-url", "cache-control": "public", "x-frame-options": "ALLOWALL" };

test.each([
  [
    () => html`<p>${"<b>"}</p>`,
    /^default-src 'none'; style-src [^;]*'unsafe-inline'; (?!.*script).*form-action 'self'/,
  ],
  [() => new Response("<p>&lt;b&gt;</p>", { headers: LOOSE }), /^default-src 'none'/],
  [() => new Response("<p>&lt;b&gt;</p>", { headers: { "content-security-policy": "img-src *" } }), /^img-src \*,/],
])("it cannot be cached, framed or named as a referrer (%#)", async (page, policy) => {
  const { path, visitor } = await withPage(page);
  const { headers, html } = await visitor.open(path);
  expect(html).toBe("<p>&lt;b&gt;</p>");
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "text/html; charset=UTF-8",
    "content-security-policy": expect.stringMatching(policy),
    "cache-control": "no-store",
    "referrer-policy": "no-referrer",
    "x-robots-tag": "noindex",
  });
  expect(headers.get("content-security-policy")).toMatch(/, frame-ancestors 'none'$/);
});

test("one that is no function fails the deploy", () => {
  expect(() => createWorker({ unsubscribePage: "<p>" })).toThrow(/^unsubscribePage: must be a function/);
});

test("it can read its own form, and may answer null", async () => {
  const { calls, errors, path, visitor } = await withPage(() => null);
  expect((await visitor.post(path, { lang: "de" })).status).toBe(200);
  expect([(await calls[0].context.request.formData()).get("lang"), errors]).toEqual(["de", []]);
});
