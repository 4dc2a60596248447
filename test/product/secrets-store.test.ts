import { adminSecretsStore, createExecutionContext, waitOnExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { createEntrypoint, createWorker, serveJobs } from "duebell";
import { createClient } from "duebell/client";
import { createTestQueue } from "duebell/testing";
import { describe, expect, test } from "vitest";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, email, hook, SECRET, slack, T0 } from "../support/world.ts";

const TOKEN = "test-token-of-some-length";
const SECRETS = {
  API_TOKEN: TOKEN,
  SLACK_BOT_TOKEN: "xoxb-test",
  SLACK_BOT_TOKEN_ACME: "xoxb-acme",
  RESEND_API_KEY: "re_test",
  EMAIL_FROM: "bell@example.com",
  WEBHOOK_SECRET: SECRET,
  WEBHOOK_SECRET_ACME: SECRET,
  WEBHOOK_SECRET_UNUSED: SECRET,
  WEBHOOK_AUTHORIZATION_ACME: "https://hooks.example.com Bearer abc",
  UNSUBSCRIBE_SECRET: SECRET,
  OUTCOME_WEBHOOK_URL: "https://app.example.com/outcomes",
  HEARTBEAT_URL: "https://ping.example.com/secret",
  ALERT_CHANNELS: JSON.stringify([slack("C0ALERTS")]),
};
const PUBLIC_URL = "https://bell.example.com";

/** Like the real binding, it turns into `{}` as JSON. */
const stored = (text) => ({ get: async () => text });
const UNREADABLE = [
  ["fails", { get: () => Promise.reject(new Error("Secret not found")) }],
  ["never answers", { get: () => new Promise(() => {}) }],
  ["gives no text", stored({})],
  ["is an object", {}],
  ["is a boolean", true],
  ["is a number", 12345678],
];

async function withStore(options = {}) {
  const reads = [];
  const bind = ([name, text]) => [name, { get: async () => reads.push(name) && text }];
  const settings = { ...Object.fromEntries(Object.entries(SECRETS).map(bind)), PUBLIC_URL };
  return { world: await createWorld({ settings, options }), reads };
}

const withToken = (world, token, path = "/v1/notifications") =>
  world.request(path, { headers: { authorization: `Bearer ${token}` } });
const signIn = (world, token) =>
  world.request("/console/sign-in", {
    method: "POST",
    body: new URLSearchParams({ token }),
    headers: { "content-type": "application/x-www-form-urlencoded", origin: PUBLIC_URL },
  });
const countDelivered = async (world) =>
  (await world.deliveryLog()).filter(({ outcome, tag }) => outcome === "delivered" && !tag).length;
const sentTo = (world, host) => world.fetches.filter(({ url }) => new URL(url).host === host);

test("only the real token opens the API and the console", async () => {
  const { world } = await withStore();
  expect((await withToken(world, "{}")).status).toBe(401);
  expect((await signIn(world, "{}")).status).toBe(401);
  expect((await withToken(world, TOKEN)).status).toBe(200);
  expect((await signIn(world, TOKEN)).status).toBe(303);
});

test("a tick sends with every kind of secret, and reads once each that it needs", async () => {
  const { world, reads } = await withStore({
    jobs: [{ name: "j", schedule: "* * * * *", run: (job) => void job.secret("SLACK_BOT_TOKEN", "ACME") }],
  });
  const channels = [
    email(),
    slack(),
    { ...slack("C0456"), token: "ACME" },
    hook(),
    { ...hook("acme"), secret: "ACME", authorization: "ACME" },
  ];
  await world.insertMany(3, () => ({ channels, topic: "news" }));
  await world.tick();
  expect(reads.toSorted()).toEqual(
    Object.keys(SECRETS)
      .filter((name) => !name.endsWith("UNUSED"))
      .sort(),
  );
  await world.tick();

  expect(await world.rows()).toEqual([]);
  expect(await countDelivered(world)).toBe(15);
  expect(world.resend.emails[0].headers["List-Unsubscribe"]).toContain("/unsubscribe/");
  expect(sentTo(world, "app.example.com")).toHaveLength(3);
  expect(sentTo(world, "ping.example.com")).toHaveLength(4);
  const { checks } = await (await world.request("/v1/diagnosis")).json();
  expect(checks.filter(({ name }) => name in SECRETS).map(({ result }) => result)).not.toContain("unset");
  expect(checks.filter(({ result }) => result === "failed" || result === "warning")).toEqual([]);
});

describe("every way in", () => {
  const note = { id: "a", title: "Hello", channels: [{ ...hook(), secret: "ACME" }, slack()], next_fire_at: T0 };
  const message = { body: {}, timestamp: new Date(T0), ack() {}, retry() {} };
  const controller = { scheduledTime: T0, cron: "* * * * *" };
  const inserted = (send) => async (world) => {
    await world.insert(note);
    await world.time.until(world.start((env, context) => send(world.worker, env, context)).done);
  };

  test.each([
    ["HTTP", (world) => world.request("/v1/notifications", { method: "POST", json: note })],
    [
      "the client",
      (world) => world.time.until(world.start((env, context) => world.worker.client(env, context).schedule(note)).done),
    ],
    ["sendNow", inserted((worker, env) => worker.sendNow(["a"], env))],
    ["a consumer", inserted((worker, env) => worker.queue({ messages: [message] }, env))],
    ["wrap", inserted((worker, env) => worker.wrap({}).scheduled(controller, env))],
    [
      "RPC",
      async (world) => {
        const context = createExecutionContext();
        await new (createEntrypoint(PLACEMENT))(context, world.env).schedule(note);
        await world.time.until(waitOnExecutionContext(context));
      },
    ],
  ])("%s", async (_, send) => {
    const { world, reads } = await withStore();
    await send(world);
    expect(await countDelivered(world)).toBe(2);
    expect(reads).toEqual([...new Set(reads)]);
  });

  test("a job in another Worker", async () => {
    const { world } = await withStore({ jobs: [{ name: "j", schedule: "* * * * *", service: "JOBS" }] });
    const got = [];
    const other = serveJobs({ j: async (job) => void got.push(await job.secret("SLACK_BOT_TOKEN")) }, PLACEMENT);
    world.env.JOBS = { fetch: (url, { body }) => other.fetch(new Request(url, { method: "POST", body }), world.env) };
    await world.tick();
    expect(got).toEqual(["xoxb-test"]);
  });

  test("the test queue, with real bindings of which one is empty", async () => {
    await adminSecretsStore(env.STORED_SECRET).create(TOKEN);
    const bindings = {
      API_TOKEN: env.STORED_SECRET,
      UNSUBSCRIBE_SECRET: env.MISSING_SECRET,
      RESEND_WEBHOOK_SECRET: env.MISSING_SECRET,
      RESEND_API_KEY: env.STORED_SECRET,
    };
    const queue = await createTestQueue(createWorker(), { ...env, ...bindings });
    await createClient(env.NOTIFICATIONS_DB).schedule({ title: "Hi", channels: [email()], topic: "news" });
    await queue.advance("1m");
    await queue.unsubscribe(queue.emails[0]);
    await queue.bounce(queue.emails[0]);
    expect((await queue.fetch("/v1/notifications", { headers: { authorization: `Bearer ${TOKEN}` } })).status).toBe(
      200,
    );
    expect(await queue.env.RESEND_API_KEY.get()).toBe("re_test");
  });
});

test("hooks get the binding itself", async () => {
  const { world } = await withStore({ prepare: async (_, { env }) => ({ title: await env.EMAIL_FROM.get() }) });
  await world.insert({ channels: [email()] });
  await world.tick();
  expect(world.resend.emails).toMatchObject([{ subject: "bell@example.com" }]);
});

describe.each(UNREADABLE)("a secret that %s", (_, secret) => {
  test("lets nobody in", async () => {
    const world = await createWorld({
      settings: { API_TOKEN: secret, RESEND_WEBHOOK_SECRET: secret, UNSUBSCRIBE_SECRET: secret },
    });
    await world.tick();
    for (const token of [JSON.stringify(secret), String(secret), "undefined"]) {
      expect((await withToken(world, token)).status).toBe(500);
      expect((await signIn(world, token)).status).toBe(500);
      expect(await (await withToken(world, token, "/health")).json()).toEqual({ status: "degraded" });
    }
    expect((await world.request("/v1/events/resend", { method: "POST", json: {} })).status).toBe(500);
    expect((await world.request("/unsubscribe/token", { method: "POST" })).status).toBe(500);
  });

  test.each([
    ["WEBHOOK_SECRET", hook()],
    ["WEBHOOK_SECRET_ACME", { ...hook(), secret: "ACME" }],
    ["WEBHOOK_AUTHORIZATION_ACME", { ...hook(), authorization: "ACME" }],
    ["SLACK_BOT_TOKEN", slack()],
    ["RESEND_API_KEY", email()],
    ["EMAIL_FROM", email()],
    ["UNSUBSCRIBE_SECRET", email()],
  ])("keeps what needs %s waiting until it can be read", async (name, destination) => {
    const world = await createWorld({ settings: { PUBLIC_URL, [name]: secret } });
    await world.insert({ channels: [destination], topic: "news" });
    await world.tick();
    expect(world.fetches).toEqual([]);
    expect(await world.deadLetters()).toEqual([]);
    const { checks } = await (await world.request("/v1/diagnosis")).json();
    expect(checks.find((check) => check.name === name).detail).toMatch(/Secrets Store/);

    world.env[name] = stored(SECRETS[name]);
    await world.ticks(3);
    expect(world.fetches).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });
});

test("outcome events wait while their URL cannot be read", async () => {
  const world = await createWorld({ settings: { OUTCOME_WEBHOOK_URL: UNREADABLE[0][1] } });
  await world.insert({});
  await world.ticks(2);
  world.env.OUTCOME_WEBHOOK_URL = stored(SECRETS.OUTCOME_WEBHOOK_URL);
  await world.ticks(3);
  expect(sentTo(world, "app.example.com")).toHaveLength(1);
});
