import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { visit } from "../console/visitor.ts";
import { PLACEMENT, tablesHolding } from "../support/database.ts";
import { createWorld, DAY, email, HOUR, hook, T0 } from "../support/world.ts";

const authorize = (request) => {
  const name = /who=(\w+)/.exec(request.headers.get("cookie"))?.[1];
  return name ? { name, role: name === "olga" ? "operator" : "viewer" } : null;
};

async function staffed(options = { authorize }, settings = { API_TOKEN: undefined }) {
  const world = await createWorld({ options, settings: { KEEP_SENT_DAYS: 1, EMAIL_FROM: undefined, ...settings } });
  const labels = { tag: "t", user_id: "ada", tenant: "acme" };
  await world.insert(
    { id: "later", ...labels, next_fire_at: T0 + DAY },
    { id: "dead", ...labels, channels: [hook("status/410")] },
    { id: "held", channels: [email()] },
    { id: "sent", ...labels },
  );
  await world.tick();
  await world.sql("INSERT INTO duebell_suppressions (address) VALUES ('eve@example.com')");
  const as = (who) => Object.assign(visit(world), { cookie: `who=${who}` });
  const ask = async (who, method, path, headers) =>
    (await world.request(path, { method, headers: { authorization: "", cookie: `who=${who}`, ...headers } })).status;
  const actions = () => world.sql("SELECT actor, operation, selected, changed FROM duebell_actions ORDER BY at");
  return { world, as, ask, actions };
}

describe("authorize", () => {
  test("lets staff into the API with no token, each in their role", async () => {
    const { ask, actions } = await staffed();
    expect(await ask("", "GET", "/v1/notifications/later")).toBe(401);
    expect(await ask("vi", "GET", "/v1/notifications/later")).toBe(200);
    expect(await ask("vi", "GET", "/metrics")).toBe(200);
    expect(await ask("vi", "DELETE", "/v1/notifications/later")).toBe(403);
    expect(await ask("vi", "POST", "/v1/ticks")).toBe(403);
    expect(await ask("olga", "DELETE", "/v1/notifications?tag=t")).toBe(200);
    expect(await actions()).toEqual([{ actor: "olga", operation: "cancel", selected: '{"tag":"t"}', changed: 2 }]);
  });

  test.each([
    [() => Promise.reject(new Error("down"))],
    [() => true],
    [() => ({ name: "x", role: "admin" })],
    [() => ({ name: " ", role: "operator" })],
    [() => ({ role: "operator" })],
  ])("lets nobody in if it is %s, and tells on-call", async (hook) => {
    const errors = [];
    const { world, as, ask } = await staffed({ authorize: hook, onError: (error) => errors.push(error) });
    expect([await ask("olga", "GET", "/v1/holds"), (await as("olga").open("/console")).status]).toEqual([401, 403]);
    expect([world.events("request.failed").length, errors.length]).toEqual([2, 2]);
  });

  test("is not asked about a request that has a token, right or wrong", async () => {
    let asked = 0;
    const { world, ask } = await staffed({ authorize: () => ({ name: `x${++asked}`, role: "viewer" }) }, {});
    expect((await world.request("/v1/notifications/later", { method: "DELETE" })).status).toBe(200);
    expect([await ask("x", "GET", "/v1/holds", { authorization: "Bearer wrong" }), asked]).toEqual([401, 0]);
  });

  test("a write from another origin is refused, in the API and in the console", async () => {
    const { world, as, ask } = await staffed();
    for (const headers of [
      { origin: "https://other.example.com" },
      { origin: "null" },
      { "sec-fetch-site": "same-site" },
    ]) {
      expect(await ask("olga", "POST", "/v1/notifications/later/send", headers)).toBe(403);
      const json = { ...headers, "content-type": "application/json" };
      expect(
        (await as("olga").request("/console/holds/release?lane=email", { method: "POST", headers: json })).status,
      ).toBe(403);
    }
    expect(await world.row("later")).toMatchObject({ next_fire_at: T0 + DAY });
    expect(await ask("olga", "POST", "/v1/notifications/later/send", { origin: "https://bell.example.com" })).toBe(202);
  });
});

describe("the console", () => {
  const PAGES = [
    "",
    "/dead-letters",
    "/dead-letters?tenant=acme",
    "/holds",
    "/suppressions",
    "/search?q=acme",
    "/actions",
  ].concat(["later", "dead", "held", "sent"].map((id) => `/notification?id=${id}`));
  const WRITES = /method="post"|href="[^"]*\/(replay|discard|edit|send|resend|pause|resume|cancel|lift|release)\?/g;

  test("shows a viewer every page and no button, and refuses each action and its preview", async () => {
    const { world, as } = await staffed();
    const before = await world.rows();
    const offered = new Set();
    for (const path of PAGES) {
      const [page, operators] = [await as("vi").open(`/console${path}`), await as("olga").open(`/console${path}`)];
      expect([path, page.status, page.html.match(WRITES)]).toEqual([path, 200, null]);
      for (const [, address] of operators.html.matchAll(/(?:class="button[^"]*" href|method="post" action)="([^"]*)"/g))
        if (!/(dead-letters|waiting|suppressions)\?tenant/.test(address)) offered.add(address.replaceAll("&amp;", "&"));
    }
    expect(offered.size).toBeGreaterThan(15);
    for (const address of offered) expect([address, (await as("vi").post(address, {})).status]).toEqual([address, 403]);
    expect((await as("vi").open("/console/notification/cancel?id=later")).status).toBe(403);
    expect(await world.rows()).toEqual(before);
  });

  test("records an operator's actions by name, and lists them, also on the notification's page", async () => {
    const { world, as, ask } = await staffed();
    const olga = as("olga");
    await (await (await olga.timeline("later")).follow("/pause?")).submit("/pause?");
    world.time.jumpTo(T0 + HOUR);
    await world.insert({ tag: "t", tenant: "other", next_fire_at: T0 + DAY });
    await ask("olga", "DELETE", "/v1/notifications?tag=t&tenant=other");
    await ask("olga", "DELETE", "/v1/notifications?user_id=ada");
    const page = (await as("vi").timeline("later")).text;
    expect(page).toMatch(/cancelby olgauser_id ada 2.*pauseby olgaid later 1/);
    expect(page).not.toContain("other");
    expect((await as("vi").timeline("held")).text).not.toContain("olga");
    expect((await as("vi").open("/console/actions")).text.match(/by olga/g)).toHaveLength(3);
  });

  test.each([
    ["with no API_TOKEN", undefined, 403],
    ["with API_TOKEN", {}, 401],
  ])("keeps what was typed when the app's login has ended, %s", async (_, settings, status) => {
    const { world, as } = await staffed({ authorize }, settings);
    const olga = as("olga");
    const form = await olga.open("/console/notification/edit?id=later");
    olga.cookie = "";
    const kept = await form.submit("/edit?", { "0.url": hook("new").url });
    expect([kept.status, kept.html.includes(`value="${hook("new").url}"`)]).toEqual([status, true]);
    olga.cookie = "who=olga";
    await kept.submit("/edit?", { "0.url": hook("new").url });
    expect((await world.row("later")).channels).toContain("/new");
  });
});

describe("the record of actions", () => {
  test("has no row for scheduling, a dry run, a refusal or a write that changes nothing", async () => {
    const { world, actions } = await staffed({}, {});
    const note = { title: "Hi", channels: [hook()], next_fire_at: T0 + DAY };
    await world.request("/v1/notifications", { method: "POST", json: note });
    await world.request("/v1/notifications/new", { method: "PUT", json: note });
    await world.request("/v1/dead-letters/replay", { method: "POST", json: { all: true, dry_run: true } });
    await world.request("/v1/notifications/dead/send", { method: "POST" });
    await world.request("/v1/notifications/later", { method: "PATCH", json: { timezone: "Mars" } });
    for (const path of ["/v1/notifications/nope", "/v1/notifications/later?tenant=other", "/v1/holds/nope"])
      expect((await world.request(path, { method: "DELETE" })).status).toBe(404);
    await world.request("/v1/notifications/nope", { method: "PATCH", json: { paused: true } });
    await world.request("/v1/tenants/nope/pause", { method: "DELETE" });
    expect(await actions()).toEqual([]);
  });

  test("has the values that selected, and only the names that an edit wrote", async () => {
    const { world, as, actions } = await staffed({ authorize }, {});
    await world.insert({ id: "retry", tenant: "acme", channels: [hook("status/500", "down.example.com")] });
    await world.tick();
    const discard = await (await as("olga").open("/console/dead-letters")).follow("dead-letters/discard");
    await discard.submit("discard");
    await as("olga").post("/console/suppressions", { address: "bob@example.com", topic: "", tenant: "" });
    await world.request("/v1/tenants/acme/pause", { method: "PUT" });
    await world.request("/v1/notifications/later", { method: "PATCH", json: { timezone: "UTC", tag: "u" } });
    await world.request("/v1/notifications/later?tenant=acme", { method: "DELETE" });
    const rows = (await actions()).map(({ operation, selected, changed }) => [
      operation,
      [JSON.parse(selected), changed],
    ]);
    expect(Object.fromEntries(rows)).toEqual({
      discard: [expect.objectContaining({ error_code: "http_410", receiver: expect.stringMatching(/./) }), 1],
      suppress: [{ address: "bob@example.com" }, 1],
      pauseTenant: [{ tenant: "acme" }, 1],
      update: [{ id: "later", fields: ["timezone", "tag"] }, 1],
      cancel: [{ id: "later", tenant: "acme" }, 1],
    });
  });

  test("a notification's page has no action on its labels from before it existed, or on an erased user", async () => {
    const { world, as, ask } = await staffed();
    await world.insert({ id: "bobs", user_id: "bob", tenant: "acme", next_fire_at: T0 + DAY });
    await ask("olga", "DELETE", "/v1/notifications?tenant=acme&user_id=ada");
    await ask("olga", "DELETE", "/v1/users/ada?tenant=acme");
    expect((await as("vi").timeline("bobs")).text).not.toContain("olga");
    expect((await as("vi").open("/console/actions")).text).toContain("cancelby olgatenant acme only an erased user's");

    await ask("olga", "DELETE", "/v1/notifications?tenant=acme");
    await world.insert({ id: "new", tenant: "acme", next_fire_at: T0 + DAY, created_at: T0 + HOUR });
    expect((await as("vi").timeline("bobs")).text).toContain("cancelby olgatenant acme 1");
    expect((await as("vi").timeline("new")).text).not.toContain("olga");
  });

  test("keeps a write whose outcome is not known, and makes none if it cannot be recorded", async () => {
    const { world, actions } = await staffed({}, {});
    const failOn = (part) => (made, proceed) =>
      JSON.stringify(made).includes(part) ? Promise.reject(new Error("out of disk")) : proceed();
    for (const part of ["INSERT INTO duebell_actions", "changes()"]) {
      world.onD1 = failOn(part);
      expect((await world.request("/v1/notifications/later", { method: "DELETE" })).status).toBe(500);
    }
    expect([await world.row("later"), await actions()]).toMatchObject([{ id: "later" }, [{ changed: null }]]);
  });

  test("forgets an erased user and their notifications, and is pruned with the records", async () => {
    const { world, actions } = await staffed({}, {});
    await world.request("/v1/notifications?user_id=ada", { method: "PATCH", json: { paused: true } });
    await world.request("/v1/notifications/later", { method: "PATCH", json: { body: "Hi" } });
    await world.request("/v1/dead-letters/replay", { method: "POST", json: { ids: ["dead", "other"], tag: "t" } });
    await world.request("/v1/notifications/held", { method: "DELETE" });
    await world.request("/v1/users/ada", { method: "DELETE" });
    expect(await tablesHolding(world, /\bada\b(?!@)|later|\bdead\b/)).toEqual([]);
    const { actions: left } = await createClient(world.db, PLACEMENT).actions();
    expect([left.length, left.filter(({ selected }) => selected.id === "held").length]).toEqual([5, 1]);
    await world.tick(T0 + 31 * DAY);
    expect(await actions()).toEqual([]);
  });
});
