import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { importSigningKeys, signatureHeaders } from "../../src/channels/webhook-signature.ts";
import { findUrlProblem } from "../../src/notification/url-guard.ts";
import { createWorld, DAY, email, HOUR, hang, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

const OTHER_SECRET = `whsec_${btoa("another secret of 24 bytes or more")}`;
const json = (body, code = 200, headers = {}) => Response.json(body, { status: code, headers });

/** What one answer from a provider makes of a row: its fate, and the error code that explains it. */
async function fateAfter(destination, answer, settings = {}) {
  const world = await createWorld({ settings });
  world.onFetch = answer;
  await world.insert({ id: "a", channels: [destination] });
  await world.tick();
  const [row, [hold], [record]] = await Promise.all([world.row("a"), world.holds(), world.deliveryLog()]);
  if (!row) return "delivered";
  const fate = hold ? "held" : row.next_fire_at === null ? "dead" : row.error_count > 0 ? "retried" : "deferred";
  return `${fate} ${record.error_code}`;
}

test.each([[hook()], [slack()], [email()]])("a timeout aborts the request and is retried: %j", async (destination) => {
  let aborted = false;
  const answer = (request) => hang(request).finally(() => (aborted = true));
  expect(await fateAfter(destination, answer)).toBe("retried timeout");
  expect(aborted).toBe(true);
});

test.each([[hook()], [slack()], [email()]])("a lost connection is retried: %j", async (destination) => {
  expect(await fateAfter(destination, () => Promise.reject(new Error("Network connection lost")))).toBe(
    "retried network",
  );
});

describe("webhooks", () => {
  test("the signature matches the specification's vector", async () => {
    const keys = await importSigningKeys("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
    const headers = await signatureHeaders(keys, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, '{"test": 2432232314}');
    expect(headers["webhook-signature"]).toBe("v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
  });

  test("the body is the contract's, with data as it was stored, and verifies under each rotated secret", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: `${OTHER_SECRET} ${SECRET}` } });
    await world.insert({ id: "a", title: 'Zoë "🔔"', data: '{"big":12345678901234567890}' });
    await world.tick();
    const [{ raw, headers }] = world.receiver.requests;
    expect(raw).toBe(
      '{"type":"notification.due","timestamp":"2090-01-02T09:00:00.000Z","data":{"id":"a","title":"Zoë \\"🔔\\"","body":null,"data":{"big":12345678901234567890}}}',
    );
    expect(new Webhook(OTHER_SECRET).verify(raw, headers)).toMatchObject({ type: "notification.due" });
  });

  test("the delivery key is a stored format", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    await world.tick();
    expect(world.receiver.requests[0].id).toBe("msg_079438c81759e3b98f574b119d1b6804");
  });

  test("a named secret signs, and a missing one holds its own sends and never falls back", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: OTHER_SECRET, WEBHOOK_SECRET_ACME: SECRET } });
    await world.insert(
      { channels: [{ ...hook(), secret: "NONE" }] },
      { channels: [{ ...hook(), secret: "ACME", event: "a.b" }] },
    );
    await world.tick();
    expect(world.fetches).toHaveLength(1);
    expect(world.receiver.events).toMatchObject([{ body: { type: "a.b" } }]);
    expect(await world.holds()).toMatchObject([
      { lane: "webhook:hooks.example.com#NONE", error_code: "missing_credential" },
    ]);
  });

  test.each([
    [204, "delivered"],
    [302, "retried http_302"],
    [400, "retried http_400"],
    [401, "retried http_401"],
    [410, "dead http_410"],
    [429, "deferred rate_limited"],
    [503, "retried http_503"],
  ])("HTTP %i: %s", async (code, fate) => {
    const answer = (request) => (request.redirect === "manual" ? status(code) : status(418));
    expect(await fateAfter(hook(), answer)).toBe(fate);
  });

  test.each([
    [200, "delivered"],
    [500, "retried http_500"],
  ])("an endless answer with HTTP %i is not read to its end", async (code, fate) => {
    const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1024).fill(65)) });
    expect(await fateAfter(hook(), () => status(code, {}, endless()))).toBe(fate);
  });

  test("Retry-After, also as a date, lengthens a backoff step", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503, { "retry-after": new Date(T0 + 10 * MINUTE).toUTCString() });
    await world.insert({ id: "a" });
    await world.tick();
    expect(await world.row("a")).toMatchObject({ error_count: 1, next_fire_at: T0 + 10 * MINUTE });
  });

  test("a malformed secret holds the lane and names the setting", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "whsec_!!" } });
    await world.insert({});
    await world.tick();
    expect(await world.deliveryLog()).toMatchObject([
      { outcome: "deferred", error: expect.stringContaining("WEBHOOK_SECRET") },
    ]);
    expect(world.fetches).toEqual([]);
  });

  test.each([
    ["https://hooks.example.com/x", undefined, true],
    ["https://93.184.216.34/", undefined, false],
    ["http://hooks.example.com/x", undefined, false],
    ["https://localhost./", undefined, false],
    ["https://printer/", undefined, false],
    ["https://db.internal/", undefined, false],
    ["https://0x7f.1/", undefined, false],
    ["https://172.31.0.1/", undefined, false],
    ["https://[::ffff:10.0.0.1]/", undefined, false],
    ["https://[fd00::1]/", undefined, false],
    ["http://127.0.0.1:9000/", ["127.0.0.1"], true],
    ["http://localhost:9000/", ["localhost:9001"], false],
    ["https://hooks.example.com/", ["example.com"], false],
  ])("the URL guard on %s with allowed hosts %j passes: %s", (url, allowed, passes) => {
    expect(findUrlProblem(new URL(url), allowed) === undefined).toBe(passes);
  });
});

describe("Slack", () => {
  const INCOMING = { SLACK_WEBHOOK_OPS: "https://hooks.slack.com/services/T0/B0/secret" };
  const incoming = { type: "slack", webhook: "OPS" };

  test("text stays text, and the message carries its delivery key", async () => {
    const world = await createWorld();
    await world.insert({ title: "<!channel>\n*hi*", body: "<@U1> & <https://x.example|y>", channels: [slack()] });
    await world.tick();
    const [{ body, metadata }] = world.slack.messages;
    expect(body).toMatchObject({
      mrkdwn: false,
      text: "&lt;!channel&gt; *hi*\n&lt;@U1&gt; &amp; &lt;https://x.example|y&gt;",
    });
    expect(metadata.event_payload.delivery_key).toBe((await world.deliveryLog())[0].delivery_key);
    expect(world.slack.calls).toHaveLength(1);
  });

  test("long text is cut visibly, and not through an entity", async () => {
    const world = await createWorld();
    await world.insert({ body: "&".repeat(50_000), channels: [slack()] });
    await world.tick();
    expect(world.slack.messages[0].body.text.length).toBeLessThanOrEqual(40_000);
    expect(world.slack.messages[0].body.text.slice(-17)).toBe("&amp;&amp;… [cut]");
  });

  test("blocks, a named token and an incoming webhook go through", async () => {
    const world = await createWorld({ settings: { ...INCOMING, SLACK_BOT_TOKEN_ACME: "xoxb-acme" } });
    const blocks = [{ type: "section", text: { type: "mrkdwn", text: "*Hi*" } }];
    await world.insert({ channels: [{ ...slack(), token: "ACME", blocks, thread_ts: null }] });
    await world.tick();
    await world.insert({ channels: [incoming] });
    await world.tick();
    expect(world.slack.messages).toMatchObject([
      { token: "xoxb-acme", blocks },
      { via: "webhook", text: "Hello" },
    ]);
  });

  test.each([
    ["channel_not_found", "dead"],
    ["invalid_blocks", "dead"],
    ["invalid_auth", "held"],
    ["missing_scope", "held"],
    ["internal_error", "retried"],
    ["request_timeout", "retried"],
    ["message_limit_exceeded", "deferred"],
  ])("HTTP 200 with %s: %s", async (error, fate) => {
    expect(await fateAfter(slack(), () => json({ ok: false, error }))).toBe(`${fate} ${error}`);
  });

  test("an answer that cannot be read is not a delivery", async () => {
    expect(await fateAfter(slack(), () => status(200, {}, "<html>"))).toBe("retried unreadable_answer");
  });

  test.each([
    [410, "channel_is_archived", "dead channel_is_archived"],
    [404, "no_service", "held no_service"],
    [500, "rollup_error", "retried rollup_error"],
    [429, "", "deferred rate_limited"],
  ])("an incoming webhook's %i %s: %s", async (code, body, fate) => {
    expect(await fateAfter(incoming, () => status(code, {}, body), INCOMING)).toBe(fate);
  });

  test("an incoming webhook's URL is kept out of D1", async () => {
    const world = await createWorld({ settings: INCOMING });
    world.onFetch = ({ url }) => Promise.reject(new TypeError(`Fetch API cannot load: ${url}`));
    await world.insert({ channels: [incoming] });
    await world.tick();
    expect(JSON.stringify([await world.rows(), await world.deliveryLog(), world.logs])).not.toContain("B0/secret");
  });
});

describe("e-mail", () => {
  const to = (index) => ({ channels: [email(`user${index}@example.com`)] });

  test("every field goes through, under the delivery key, and no header or HTML comes out of text", async () => {
    const world = await createWorld();
    const fields = {
      from: "Bell <b@example.org>",
      reply_to: "r@example.com",
      cc: ["c@example.com"],
      headers: { "X-A": "1" },
    };
    await world.insert({
      title: `Hi\r\nBcc: x@example.com${"!".repeat(3000)}`,
      body: "<b>x</b>",
      channels: [{ ...email(), ...fields }],
    });
    await world.tick();
    const [sent] = world.resend.emails;
    expect(sent).toMatchObject({
      ...fields,
      text: "<b>x</b>",
      idempotencyKey: (await world.deliveryLog())[0].delivery_key,
    });
    expect(sent.subject).toMatch(/^Hi Bcc: x@example.com!{900,980}… \[cut\]$/);
    expect(sent.html).toBeUndefined();
  });

  test.each([
    [400, "validation_error", "API key is invalid", "held invalid_credential"],
    [401, "missing_api_key", "", "held invalid_credential"],
    [403, "validation_error", "The domain is not verified", "held sender_refused"],
    [404, "not_found", "", "dead not_found"],
    [409, "concurrent_idempotent_requests", "", "deferred concurrent_idempotent_requests"],
    [409, "invalid_idempotent_request", "", "dead invalid_idempotent_request"],
    [422, "validation_error", "Invalid to", "dead validation_error"],
    [429, "rate_limit_exceeded", "", "deferred rate_limited"],
    [429, "monthly_quota_exceeded", "", "held monthly_quota_exceeded"],
    [500, "application_error", "", "retried http_500"],
  ])("%i %s (%s): %s", async (statusCode, name, message, fate) => {
    expect(await fateAfter(email(), () => json({ statusCode, name, message }, statusCode))).toBe(fate);
  });

  test("mail goes in batches of 100, within the rate limit, and one bad address fails alone", async () => {
    const world = await createWorld();
    world.resend.rejectedAddresses.add("user7@example.com");
    await world.insertMany(1500, to);
    expect(await world.tick()).toMatchObject({ delivered: 1499, failed: 1 });
    expect(world.resend.requests.map((request) => request.status)).toEqual(Array(15).fill(200));
    const ids = new Map(world.resend.emails.map((sent) => [sent.to, sent.id]));
    for (const record of await world.deliveryLog())
      expect(record.provider_id ?? undefined).toBe(ids.get(record.destination));
    expect(await world.deadLetters()).toMatchObject([
      { reason: "permanent", channels: expect.stringContaining("user7@") },
    ]);
  });

  test("a batch that is refused as a whole is sent one by one", async () => {
    const world = await createWorld();
    world.resend.rejectedAddresses.add("user1@example.com");
    world.onFetch = (request, proceed) =>
      request.url.endsWith("/batch") ? json({ name: "validation_error", message: "Invalid to" }, 422) : proceed();
    await world.insertMany(4, to);
    expect(await world.tick()).toMatchObject({ delivered: 3, failed: 1 });
    expect(world.resend.emails).toHaveLength(3);
  });

  test("the largest rows make batches that D1 can hold", async () => {
    const world = await createWorld();
    for (let index = 0; index < 12; index++) await world.insert({ ...to(index), body: '"'.repeat(250_000) });
    expect(await world.tick()).toMatchObject({ delivered: 12 });
  });

  test("a spent quota holds mail until midnight, and one cancelled meanwhile is not sent", async () => {
    const world = await createWorld();
    world.resend.dailyQuota = 2;
    await world.insertMany(3, (index) => ({ id: `n${index}`, ...to(index) }));
    await world.ticks(2);
    await world.tick(T0 + 2 * HOUR);
    expect(world.resend.requests).toHaveLength(1);

    await world.sql("DELETE FROM notifications WHERE id = 'n1'");
    await world.tick(T0 - 9 * HOUR + DAY);
    expect(world.resend.emails.map((sent) => sent.to).sort()).toEqual(["user0@example.com", "user2@example.com"]);
    expect(await world.holds()).toEqual([]);
  });

  test("one row's unverified sender holds nobody else's mail", async () => {
    const world = await createWorld();
    world.onFetch = async (request, proceed) =>
      (await request.clone().text()).includes("unverified")
        ? json({ name: "validation_error", message: "No" }, 403)
        : proceed();
    await world.insert({ channels: [{ ...email(), from: "a@unverified.example" }] }, to(1));
    expect(await world.tick()).toMatchObject({ delivered: 1, deferred: 1 });
    expect(await world.holds()).toMatchObject([{ lane: "email:unverified.example" }]);
  });
});
