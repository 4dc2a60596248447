import { describe, expect, test } from "vitest";
import { cost } from "../operations/dead-rows.ts";
import { createWorld, HOUR, hook, T0 } from "../support/world.ts";
import { signIn, visit } from "./visitor.ts";

const PAGES = ["", "/search?q=a", "/notification?id=a", "/dead-letters", "/dead-letters/replay?id=a", "/nowhere"];
const ACTIONS = [
  "/dead-letters/replay?id=a",
  "/dead-letters/discard?id=a",
  "/holds/release?lane=email",
  "/tenant/pause?tenant=acme",
  ...["cancel", "pause", "resume", "send", "edit", "resend"].map((action) => `/notification/${action}?id=a`),
];

async function worldWithWork() {
  const world = await createWorld();
  await world.insert({ id: "a", title: "Private words", channels: [hook("status/410")] });
  await world.tick();
  await world.sql("INSERT INTO held_destinations (lane, held_since, not_before) VALUES ('email', ?, 0)", T0);
  return world;
}

const isSignedIn = async (visitor) => (await visitor.open("/console")).path === "/console";

describe("signing in", () => {
  test("every page leads to the form, and the form back to the page", async () => {
    const world = await worldWithWork();
    for (const path of PAGES) {
      const form = await visit(world).open(`/console${path}`);
      expect(form.text).toContain("API token");
      expect(form.html).not.toContain("Private words");
    }
    const form = await visit(world).open("/console/notification?id=a");
    expect((await form.submit("sign-in", { token: world.env.API_TOKEN })).text).toContain("Private words");
  });

  test("a wrong token is told so, and gets no cookie", async () => {
    const visitor = visit(await createWorld());
    for (const fields of [{ token: "wrong" }, { token: "" }, {}]) {
      const { status, text } = await visitor.post("/console/sign-in", fields);
      expect(status).toBe(401);
      expect(text).toContain("That is not this Worker");
    }
    expect(visitor.cookie).toBe("");
  });

  test("it never leads out of the console", async () => {
    const world = await createWorld();
    for (const next of ["https://example.com", "//example.com", "/console/../v1/ticks", "/console?\r\nx: y"]) {
      const path = `/console/sign-in?${new URLSearchParams({ next })}`;
      expect((await visit(world).post(path, { token: world.env.API_TOKEN })).path).toBe("/console");
    }
  });

  test.each([
    ["https://bell.example.com", true],
    ["http://127.0.0.1:8787", false],
  ])("at %s the cookie is HttpOnly and SameSite, and does not hold the token", async (origin, secure) => {
    const world = await createWorld();
    const visitor = visit(world, origin);
    const body = new URLSearchParams({ token: world.env.API_TOKEN });
    const response = await visitor.request("/console/sign-in", { method: "POST", body, headers: { origin } });
    const cookie = response.headers.get("set-cookie");
    expect(cookie).toMatch(/Max-Age=43200; Path=\/console; HttpOnly;.* SameSite=Lax/);
    expect(cookie.includes("Secure")).toBe(secure);
    expect(cookie).not.toContain(world.env.API_TOKEN);
    expect(await isSignedIn(visitor)).toBe(true);
    expect((await visitor.request("/v1/notifications/a")).status).toBe(401);
  });

  test("without API_TOKEN the console refuses, and says why", async () => {
    const world = await createWorld();
    const visitor = await signIn(world);
    world.env.API_TOKEN = undefined;
    const pages = [await visitor.open("/console"), await visitor.post("/console/sign-in", { token: "" })];
    for (const { status, text } of pages) {
      expect(status).toBe(403);
      expect(text).toContain("API_TOKEN is not set");
    }
  });
});

test("wrong tokens are slowed for their address alone, cost no D1 call, and never lock the right one out", async () => {
  const world = await createWorld();
  const attempt = async (token, address) => {
    const from = world.time.now;
    const body = new URLSearchParams({ token });
    const headers = { origin: "https://bell.example.com", "cf-connecting-ip": address };
    const { status } = await visit(world).request("/console/sign-in", { method: "POST", body, headers });
    return [status, world.time.now - from];
  };
  const { calls, result } = await cost(world, async () => {
    const delays = [];
    for (let tries = 0; tries < 9; tries++) delays.push((await attempt("wrong", "192.0.2.1"))[1]);
    return delays;
  });
  expect([calls, result]).toEqual([0, [0, 0, 0, 500, 1000, 2000, 4000, 8000, 8000]]);
  expect(await attempt(world.env.API_TOKEN, "192.0.2.2")).toEqual([303, 0]);
  expect(await attempt(world.env.API_TOKEN, "192.0.2.1")).toEqual([303, 8000]);
  expect(await attempt("wrong", "192.0.2.1")).toEqual([401, 0]);
});

test.each([
  ["/dead-letters/replay?id=a", "replay", "Replayed 1 dead letter"],
  ["/holds/release?lane=email", "release", "Released"],
])("%s survives having to sign in again", async (path, action, outcome) => {
  const world = await worldWithWork();
  const preview = await (await signIn(world)).open(`/console${path}`);
  world.time.jumpTo(T0 + 13 * HOUR);
  const again = await (await preview.submit(action)).submit("sign-in", { token: world.env.API_TOKEN });
  expect([await world.deadLetters(), await world.holds()]).toMatchObject([{ length: 1 }, { length: 1 }]);
  expect((await again.submit(action)).text).toContain(outcome);
});

describe("a session ends", () => {
  test("on signing out, for a copy of its cookie too, and for no other session", async () => {
    const world = await createWorld();
    const [visitor, other] = [await signIn(world), await signIn(world)];
    const copy = Object.assign(visit(world), { cookie: visitor.cookie });
    await (await visitor.open("/console")).submit("sign-out");
    await world.tick(T0 + 11 * HOUR);
    expect([await isSignedIn(copy), await isSignedIn(other)]).toEqual([false, true]);
  });

  test.each([
    ["after 12 hours", (world) => world.time.jumpTo(T0 + 12 * HOUR)],
    ["when API_TOKEN changes", (world) => Object.assign(world.env, { API_TOKEN: "another-token" })],
    [
      "if its expiry is altered",
      (_, visitor) => Object.assign(visitor, { cookie: visitor.cookie.replace("=3", "=4") }),
    ],
    ["on signing out", async (_, visitor) => (await visitor.open("/console")).submit("sign-out")],
  ])("%s", async (_, end) => {
    const world = await createWorld();
    const visitor = await signIn(world);
    world.time.jumpTo(T0 + 11 * HOUR);
    expect(await isSignedIn(visitor)).toBe(true);
    await end(world, visitor);
    expect(await isSignedIn(visitor)).toBe(false);
  });
});

describe("forms", () => {
  const FOREIGN = [{}, { origin: "https://other.example.com" }, { origin: "null", "sec-fetch-site": "same-site" }];

  test("one from elsewhere cannot sign in", async () => {
    const world = await createWorld();
    const visitor = visit(world);
    for (const headers of FOREIGN) {
      expect((await visitor.post("/console/sign-in", { token: world.env.API_TOKEN }, headers)).status).toBe(403);
    }
    expect(visitor.cookie).toBe("");
  });

  test("an action needs the session, its own form token and this origin", async () => {
    const world = await worldWithWork();
    const visitor = await signIn(world);
    const { form_token } = await visitor.open("/console");
    const another = await (await signIn(world)).open("/console");
    for (const path of ACTIONS.map((action) => `/console${action}`)) {
      expect((await visit(world).post(path, { form_token })).path).toMatch(/^\/console\/sign-in/);
      expect((await visitor.post(path, {})).status).toBe(403);
      expect((await visitor.post(path, { form_token: another.form_token })).status).toBe(403);
      for (const headers of FOREIGN) expect((await visitor.post(path, { form_token }, headers)).status).toBe(403);
      await visitor.open(path);
    }
    expect(await world.deadLetters()).toHaveLength(1);
    expect(await world.holds()).toHaveLength(1);
    expect(await isSignedIn(visitor)).toBe(true);
  });

  test("signing out needs the form token too, and a tab that is older than the session is asked again", async () => {
    const world = await createWorld();
    const visitor = await signIn(world);
    const older = await visitor.open("/console");
    await visitor.post("/console/sign-in", { token: world.env.API_TOKEN });
    for (const headers of FOREIGN) expect((await visitor.post("/console/sign-out", {}, headers)).status).toBe(403);
    expect(await isSignedIn(visitor)).toBe(true);
    const refused = await older.submit("sign-out");
    expect([refused.status, await isSignedIn(visitor)]).toEqual([403, true]);
    await (await refused.follow("sign-out")).submit("sign-out");
    expect(await isSignedIn(visitor)).toBe(false);
  });

  test("one that is too large or unreadable is refused", async () => {
    const visitor = visit(await createWorld());
    expect((await visitor.post("/console/sign-in", { token: "x".repeat(1_100_000) })).status).toBe(413);
    const headers = { origin: "https://bell.example.com", "content-type": "multipart/form-data; boundary=x" };
    expect((await visitor.open("/console/sign-in", { method: "POST", body: "nonsense", headers })).status).toBe(400);
  });
});

test("every page, a refusal too, forbids script, framing and caching", async () => {
  const world = await worldWithWork();
  const visitor = await signIn(world);
  const pages = [await visit(world).open("/console"), await visit(world).post("/console/sign-in", {}, {})];
  for (const path of [...PAGES, "/"]) pages.push(await visitor.open(`/console${path}`));
  for (const { headers, html } of pages) {
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; .*frame-ancestors 'none'/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|script/);
    expect(headers.get("cache-control")).toBe("no-store");
    expect(html).not.toMatch(/<script|<style| style=|(src|href)="(?!\/console|#)/);
  }
});

test("the address may end in a slash", async () => {
  const visitor = await signIn(await createWorld());
  expect((await visitor.open("/console/")).text).toContain("Activity");
});

test("a database without its migrations is named as the cause", async () => {
  const world = await createWorld();
  const visitor = await signIn(world);
  world.onD1 = () => Promise.reject(new Error("D1_ERROR: no such table: notifications"));
  const page = await visitor.open("/console");
  expect(page.status).toBe(503);
  expect(page.text).toContain("migrations apply");
  expect(world.events("request.failed")).toHaveLength(1);
});
