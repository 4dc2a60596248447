// What providers and the platform really answer, beyond the usual successes and failures.

import { describe, expect, test } from "vitest";
import { readRetryAfter } from "../../src/channels/http.ts";
import { fakeResend } from "../../src/testing/providers/resend.ts";
import { fakeSlack } from "../../src/testing/providers/slack.ts";
import { call } from "../operations/callers.ts";
import { anything, once } from "../proof/mishaps.ts";
import { createWorld, email, HOUR, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";

const INCOMING = { type: "slack", webhook: "OPS" };
const WITH_INCOMING = { SLACK_WEBHOOK_OPS: "https://hooks.slack.com/services/T/B/x" };
const endless = () => new ReadableStream({ start: (stream) => stream.enqueue(new TextEncoder().encode("so far")) });

test.each([
  ["internal error; reference = e7", 25, 75],
  ["D1 DB is overloaded. Too many requests queued.", 1000, 3000],
])("D1_ERROR: %s is retried after %i to %i ms", async (message, least, most) => {
  const world = await createWorld();
  await world.insert({});
  once(world, "onD1", anything, () => Promise.reject(new Error(`D1_ERROR: ${message}`)));
  expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
  expect(world.fetches[0].at - T0).toSatisfy((ms) => ms >= least && ms <= most + 100);
});

describe("Slack", () => {
  test.each(["no_permission", "access_denied"])("%s fails one channel alone", async (error) => {
    const world = await createWorld();
    world.slack.brokenChannels.set("C0", error);
    await world.insertMany(10, (index) => ({ channels: [slack(`C${index}`)] }));
    expect(await world.tick()).toMatchObject({ delivered: 9, failures_by_code: { [error]: 1 } });
    expect(await world.holds()).toEqual([]);
  });

  test("last_error names the field of a block that is refused", async () => {
    const world = await createWorld();
    await world.insert({
      channels: [{ ...slack(), blocks: [{ type: "header", text: { type: "plain_text", text: "x".repeat(200) } }] }],
    });
    await world.tick();
    expect((await world.deadLetters())[0].last_error).toMatch(/invalid_blocks: .*blocks\/0/);
  });

  test("gets the unfurl flags, also as SQL writes them, and a thread_ts with its zeros", async () => {
    const world = await createWorld({ settings: WITH_INCOMING });
    const fields = { unfurl_links: false, unfurl_media: 0, thread_ts: "1798794000.0001" };
    await world.insert({
      channels: [
        { ...slack(), ...fields },
        { ...INCOMING, ...fields },
      ],
    });
    await world.tick();
    const body = { unfurl_links: false, unfurl_media: false, thread_ts: "1798794000.000100" };
    expect(world.slack.messages).toMatchObject([{ body }, { body }]);
  });

  test.each([
    [3, 1, []],
    [20, 2, [{ reason: "history_rate_limited" }]],
  ])("with one history call a minute, a search past %i later messages ends", async (later, posts, warnings) => {
    const world = await createWorld();
    world.slack = fakeSlack({ tokens: [world.env.SLACK_BOT_TOKEN], limitedHistory: true });
    await world.insert({ id: "a", title: "In doubt", channels: [slack()], next_fire_at: T0 - 1 });
    await world.insertMany(later, () => ({ channels: [slack()] }));
    once(world, "onFetch", anything, (proceed) => proceed().then(() => status(500)));
    await world.ticks(3);
    expect(await world.rows()).toEqual([]);
    expect(world.slack.messages.filter(({ text }) => text === "In doubt")).toHaveLength(posts);
    expect(world.events("delivery.repeat_possible")).toMatchObject(warnings);
  });
});

describe.each([10_000, 400])("a body that never ends, with CHANNEL_TIMEOUT_MS=%i", (CHANNEL_TIMEOUT_MS) => {
  test.each([
    [hook(), 410, { outcome: "failed", error: "HTTP 410 so far" }, null],
    [hook(), 503, { outcome: "failed", error_code: "http_503" }, 10 * MINUTE],
    [INCOMING, 200, { outcome: "delivered" }, undefined],
    [INCOMING, 503, { outcome: "failed", error_code: "http_503" }, 10 * MINUTE],
    [slack(), 429, { outcome: "deferred", error_code: "rate_limited" }],
    [email(), 503, { outcome: "failed", error_code: "http_503" }, 10 * MINUTE],
  ])("leaves it to the status: %j, %i", async (destination, code, record, retryAfter) => {
    const world = await createWorld({ settings: { ...WITH_INCOMING, CHANNEL_TIMEOUT_MS } });
    world.onFetch = () => status(code, { "retry-after": "600" }, endless());
    await world.insert({ id: "a", channels: [destination] });
    await world.tick();
    expect(await world.deliveryLog()).toMatchObject([record]);
    if (retryAfter)
      expect((await world.row("a")).next_fire_at - T0 - retryAfter).toSatisfy((ms) => ms >= 0 && ms < 2 * SECOND);
  });
});

test.each(["-7", "+5", "1e3", "7 seconds", "soon", "Jan 5", "1,2"])("Retry-After: %s counts as absent", (header) => {
  expect(readRetryAfter(header)).toBeUndefined();
});

test.each([
  [526, /certificate/],
  [530, /does not resolve/],
])("HTTP %i is told as what it is", async (code, cause) => {
  const world = await createWorld();
  await world.insert({ backoff: "1m", channels: [hook(`status/${code}`)] });
  await world.ticks(2);
  expect((await call(world, "/v1/dead-letters/causes")).causes).toMatchObject([
    { last_error: expect.stringMatching(cause), cure: expect.stringMatching(cause) },
  ]);
});

test("a URL with an IP address is invalid, with its cause, and is not requested", async () => {
  const world = await createWorld();
  await world.insert({ channels: [hook("ok", "93.184.216.34")] });
  await world.tick();
  expect([world.fetches, (await world.deadLetters())[0].last_error]).toEqual([
    [],
    expect.stringContaining("IP address"),
  ]);
});

describe("Resend", () => {
  test("errors: null is no error", async () => {
    const world = await createWorld();
    world.onFetch = () => Response.json({ data: [{ id: "1" }, { id: "2" }], errors: null });
    await world.insertMany(2, () => ({ channels: [email()] }));
    expect(await world.tick()).toMatchObject({ delivered: 2 });
  });

  test("gets ASCII domains, quoted names and no empty list, and derives the text from html", async () => {
    const world = await createWorld({ settings: { EMAIL_FROM: "Shop, Inc <shop@example.com>" } });
    await world.insert({ channels: [{ ...email("Lovelace, Ada <ada@bücher.example>"), cc: [], html: "<p>Hi</p>" }] });
    await world.tick();
    const from = '"Shop, Inc" <shop@example.com>';
    const to = '"Lovelace, Ada" <ada@xn--bcher-kva.example>';
    expect(JSON.parse(world.resend.requests[0].body)).toEqual({ from, to, subject: "Hello", html: "<p>Hi</p>" });
    expect(world.resend.emails).toMatchObject([{ text: "Hi" }]);
  });

  test("refuses example.com, which fails that e-mail alone", async () => {
    const world = await createWorld();
    world.resend = fakeResend({ apiKey: world.env.RESEND_API_KEY, refusesExamples: true });
    await world.insert({ channels: [email()] }, { channels: [email("delivered@resend.dev")] });
    expect(await world.tick()).toMatchObject({ delivered: 1, failures_by_code: { validation_error: 1 } });
  });

  test.each([1, 3])("refusing EMAIL_FROM holds %i e-mails until it is changed", async (count) => {
    const world = await createWorld();
    world.resend.rejectedAddresses.add(world.env.EMAIL_FROM);
    await world.insertMany(count, () => ({ channels: [email()] }));
    await world.ticks(2);
    expect(await world.holds()).toMatchObject([{ lane: "email:EMAIL_FROM", error_code: "sender_refused" }]);
    world.env.EMAIL_FROM = "other@example.com";
    await world.ticks(2);
    expect(world.resend.emails).toHaveLength(count);
  });
});

describe("a bad setting or secret", () => {
  test.each([
    ["EMAIL_FROM", "Shop shop@example.com", email()],
    ["RESEND_API_KEY", "re_te\nst", email()],
    ["SLACK_BOT_TOKEN", "“xoxb-test”", slack()],
    ["SLACK_BOT_TOKEN_ACME", '"xoxb-acme"', { ...slack(), token: "ACME" }],
    ["SLACK_WEBHOOK_OPS", "ftp://hooks.slack.com/x", INCOMING],
    ["WEBHOOK_SECRET", "whsec_", hook()],
    ["WEBHOOK_ALLOWED_HOSTS", "'hooks.example.com'", hook()],
    ["WEBHOOK_ALLOWED_HOSTS", "“hooks.example.com”", hook()],
    ["WEBHOOK_ALLOWED_HOSTS", "hooks.example.com;other.example.com", hook()],
  ])("%s=%j costs no attempt, and doctor names it", async (name, value, destination) => {
    const world = await createWorld({ settings: { [name]: value } });
    await world.insert({ id: "a", channels: [destination] });
    for (const at of [T0, T0 + HOUR]) await world.tick(at).catch((error) => expect(error.message).toContain(name));
    expect(await world.row("a")).toMatchObject({ error_count: 0, dead_at: null });
    expect(world.fetches).toEqual([]);
    const failed = (await call(world, "/v1/diagnosis")).checks.filter(({ result }) =>
      ["failed", "warning"].includes(result),
    );
    expect(JSON.stringify(failed)).toContain(name);
  });

  test("a RESEND_BASE_URL that leads nowhere holds e-mail", async () => {
    const world = await createWorld({ settings: { RESEND_BASE_URL: "https://api.resend.com/wrong" } });
    world.onFetch = () => status(404);
    await world.insert({ id: "a", channels: [email()] });
    await world.tick();
    expect([await world.row("a"), await world.holds()]).toMatchObject([{ error_count: 0 }, [{ lane: "email" }]]);
  });

  test("a short signing secret still signs, and doctor and the log warn", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "abc" } });
    world.onFetch = (request) => status(request.headers.has("webhook-signature") ? 204 : 401);
    await world.insertMany(3, () => ({}));
    expect(await world.tick()).toMatchObject({ delivered: 3 });
    expect(world.events("secret.weak")).toMatchObject([{ name: "WEBHOOK_SECRET", level: "warn" }]);
    expect((await call(world, "/v1/diagnosis")).checks).toContainEqual(
      expect.objectContaining({ name: "WEBHOOK_SECRET", result: "warning" }),
    );
  });
});
