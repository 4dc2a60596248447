import { env } from "cloudflare:workers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { cloudflareEmail, createWorker, delivered, failed, throttled } from "../../src/package.ts";
import { createTestQueue } from "../../src/testing/index.ts";
import { fakeCloudflareEmail } from "../../src/testing/providers/cloudflare-email.ts";
import { call } from "../operations/callers.ts";
import { emptyDatabase, tablesHolding } from "../support/database.ts";
import { createWorld, email, HOUR, T0 } from "../support/world.ts";

const LINKS = { PUBLIC_URL: "https://bell.example.com", UNSUBSCRIBE_SECRET: `whsec_${btoa("u".repeat(32))}` };
const mailTo = (name, more) => ({ id: name, title: name, channels: [email(`${name}@example.com`)], ...more });

/** `answer` gives each call's outcome. By default every mail is delivered, under the id `id-<its subject>`. */
async function withTransport({ answer, settings, ...transport } = {}) {
  const [calls, events] = [[], []];
  const send = async (mails, context) => {
    calls.push(mails);
    return (await answer?.(mails, calls.length, context)) ?? mails.map(({ subject }) => delivered(`id-${subject}`));
  };
  const options = { email: { name: "own", send, ...transport }, onOutcome: (event) => void events.push(event) };
  const world = await createWorld({ options, settings: { RESEND_API_KEY: "", ...settings } });
  const report = (given) => world.time.until(world.start((env) => world.worker.reportEmail(env, given)).done);
  const subjects = () => calls.map((mails) => mails.map(({ subject }) => subject).join(""));
  return { world, calls, events, report, subjects };
}

const suppressed = async (world) =>
  (await world.sql("SELECT address, reason FROM duebell_suppressions")).map(Object.values);

describe("a transport of one's own", () => {
  test("gets whole mails, with links filled in and suppressed recipients left out", async () => {
    const { world, calls } = await withTransport({ settings: LINKS, batchSize: 10 });
    await world.sql("INSERT INTO duebell_suppressions (address) VALUES ('gone@example.com')");
    const attachments = [
      { filename: "a.csv", text: "é" },
      { filename: "b", path: "https://example.com/b", content_id: "b" },
    ];
    await world.insert(
      {
        id: "a",
        title: "One\nline",
        channels: [{ ...email("Ada <ada@example.com>"), cc: ["gone@example.com", "c@example.com"], attachments }],
      },
      mailTo("b", { topic: "news", body: "{{unsubscribe_url}}" }),
      mailTo("gone"),
    );
    await world.tick();
    expect(calls).toHaveLength(1);
    expect(calls[0][0]).toEqual({
      ...{
        key: expect.stringMatching(/^msg_/),
        from: "bell@example.com",
        subject: "One line",
        text: "One\nline",
        headers: {},
      },
      ...{ to: ["Ada <ada@example.com>"], cc: ["c@example.com"], bcc: [], replyTo: [] },
      attachments: [
        { filename: "a.csv", contentType: "text/csv; charset=utf-8", content: new Uint8Array([0xc3, 0xa9]) },
        { filename: "b", contentType: "application/octet-stream", contentId: "b", path: "https://example.com/b" },
      ],
    });
    expect(calls[0][1].headers["List-Unsubscribe"]).toBe(`<${calls[0][1].text}>`);
    expect(world.fetches).toEqual([]);
  });

  test("is paced, and each mail of a batch has its own outcome", async () => {
    const times = [];
    const answer = (_, call) => {
      times.push(Date.now());
      return call === 1 ? [failed("lane", "lost"), failed("permanent", "no"), throttled(), delivered()] : undefined;
    };
    const { world, subjects } = await withTransport({ batchSize: 4, perSecond: 2, answer });
    await world.insert(...[..."abcde"].map((name) => mailTo(name)));
    await world.ticks(3);
    expect(subjects()).toEqual(["abcd", "e", "c", "a"]);
    expect(times[1] - times[0]).toBe(500);
    expect(await world.deadLetters()).toMatchObject([{ id: "b", error_code: "no" }]);
    expect(world.events("delivery.repeat_possible")).toMatchObject([{ notification_id: "a" }]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("lost"))],
    ["hangs", () => new Promise(() => {})],
    ["answers too few outcomes", () => [delivered()]],
  ])("a batch for which it %s is sent again one by one, under the same keys, and that is logged", async (_, first) => {
    const { world, calls, subjects } = await withTransport({
      batchSize: 5,
      answer: (_, call) => (call === 1 ? first() : undefined),
    });
    await world.insert(mailTo("a"), mailTo("b"), mailTo("c"));
    await world.tick();
    await world.sql("DELETE FROM notifications WHERE id = 'b'");
    await world.tick();
    expect(subjects()).toEqual(["abc", "a", "c"]);
    expect(calls[1][0].key).toBe(calls[0][0].key);
    expect(world.events("delivery.repeat_possible").map(({ reason }) => reason)).toEqual(
      Array(3).fill("no_idempotency_key"),
    );
  });

  test("a mail whose run died is sent again, and that is logged", async () => {
    let run;
    const { world, subjects } = await withTransport({ answer: (_, call) => void (call === 1 && run.kill()) });
    await world.insert(mailTo("a"));
    run = world.startTick();
    await world.time.until(run.done);
    await world.ticks(2);
    expect([subjects(), world.events("delivery.repeat_possible").length]).toEqual([["a", "a"], 1]);
  });

  test("a row that is cancelled after its claim is not sent", async () => {
    const answer = async () => void (await world.sql("DELETE FROM notifications WHERE id = 'b'"));
    const { world, subjects } = await withTransport({ answer });
    await world.insert(mailTo("a"), mailTo("b"));
    await world.tick();
    expect(subjects()).toEqual(["a"]);
  });

  test("is not called under duebell dev, where the inbox gets its mail", async () => {
    const { world, calls } = await withTransport({
      settings: { DUEBELL_INBOX_URL: "http://127.0.0.1:1", RESEND_API_KEY: "re_test" },
    });
    await world.insert(mailTo("a"));
    await world.tick();
    expect([calls.length, world.resend.emails.length]).toEqual([0, 1]);
  });

  test("is checked by doctor, in place of Resend", async () => {
    const { world } = await withTransport({ check: () => "TOKEN is not set" });
    const { checks } = await call(world, "/v1/diagnosis");
    expect(checks).toContainEqual({ name: "e-mail transport", result: "failed", detail: "TOKEN is not set" });
    expect(JSON.stringify(checks)).not.toContain("RESEND");
  });

  test.each([{ name: "a" }, { send() {} }, { name: "a", send() {}, batchSize: 0 }, null])("%j is refused", (email) => {
    expect(() => createWorker({ email })).toThrow(/^email\./);
  });
});

describe("reportEmail", () => {
  const BOUNCE = { type: "bounced", provider_id: "id-a", address: "A <A@example.com>", permanent: true };

  test.each([
    [BOUNCE, [["a@example.com", "bounced"]], "email.bounced"],
    [{ ...BOUNCE, permanent: false }, [], "email.bounced"],
    [{ type: "complained", provider_id: "<id-a>" }, [["a@example.com", "complained"]], "email.complained"],
    [{ type: "rejected", provider_id: "id-a" }, [], "email.rejected"],
    [{ type: "confirmed", provider_id: "id-a" }, [], undefined],
  ])("%j has one effect, however early or often it comes", async (given, suppressions, type) => {
    for (const isEarly of [true, false]) {
      const answer = async (_, __, { env }) => void (isEarly && (await world.worker.reportEmail(env, given)));
      const { world, report, events } = await withTransport({ answer });
      await world.insert(mailTo("a", { tag: "t" }));
      await world.tick();
      if (!isEarly) await report(given);
      expect(await suppressed(world)).toEqual(suppressions);
      await report(given);
      await world.tick();
      expect((await world.deliveryLog()).filter(({ outcome }) => outcome === given.type)).toMatchObject([{ tag: "t" }]);
      expect(events.filter((event) => event.type.startsWith("email."))).toMatchObject(
        type ? [{ type, address: "a@example.com", tag: "t" }] : [],
      );
      expect(await world.sql("SELECT * FROM duebell_early_reports")).toEqual([]);
    }
  });

  test("an early report about a copy finds its address", async () => {
    const { world, report } = await withTransport();
    await report({ ...BOUNCE, address: "c@example.com" });
    await world.insert({ title: "a", channels: [{ ...email(), bcc: "C@example.com" }] });
    await world.tick();
    expect(await suppressed(world)).toEqual([["c@example.com", "bounced"]]);
  });

  test("one about other mail, or an erased user's, changes nothing, keeps no address and is forgotten", async () => {
    const { world, report } = await withTransport();
    await world.insert(mailTo("a", { user_id: "u" }));
    await world.ticks(2);
    await createClient(world.db).eraseUser("u");
    await report(BOUNCE);
    expect(await tablesHolding(world, /a@example/i)).toEqual([]);
    await world.tick(T0 + 2 * HOUR);
    expect(await world.sql("SELECT * FROM duebell_early_reports")).toEqual([]);
    await expect(report({ ...BOUNCE, type: "bounce" })).rejects.toThrow("type: must be one of");
  });

  test("works for Resend's ids too", async () => {
    const world = await createWorld();
    await world.insert(mailTo("a"));
    await world.tick();
    await world.worker.reportEmail(world.env, { ...BOUNCE, provider_id: world.resend.emails[0].id });
    expect(await suppressed(world)).toEqual([["a@example.com", "bounced"]]);
  });
});

describe("cloudflareEmail", () => {
  const create = (EMAIL = fakeCloudflareEmail()) =>
    createWorld({ options: { email: cloudflareEmail((env) => env.EMAIL) }, settings: { EMAIL, ...LINKS } });

  test("gives the binding names apart from addresses, and attachments as bytes", async () => {
    const world = await create();
    const attachments = [{ filename: "logo.png", content: "AQI=", content_id: "logo" }];
    await world.insert({
      topic: "news",
      channels: [
        { ...email('"Lovelace, Ada" <ada@example.com>'), reply_to: "r@example.com", html: "<p>", attachments },
      ],
    });
    await world.tick();
    expect(world.env.EMAIL.mails).toMatchObject([
      {
        to: [{ email: "ada@example.com", name: "Lovelace, Ada" }],
        replyTo: "r@example.com",
        attachments: [{ type: "image/png", disposition: "inline", contentId: "logo", content: new Uint8Array([1, 2]) }],
      },
    ]);
  });

  test.each([
    ...[
      "E_VALIDATION_ERROR",
      "E_FIELD_MISSING",
      "E_TOO_MANY_RECIPIENTS",
      "E_TOO_MANY_ATTACHMENTS",
      "E_CONTENT_TOO_LARGE",
      "E_RECIPIENT_NOT_ALLOWED",
      "E_HEADER_NOT_ALLOWED",
      "E_HEADERS_TOO_LARGE",
    ].map((code) => [code, "dead", null, 0]),
    ...[
      "E_SENDER_NOT_VERIFIED",
      "E_SENDER_DOMAIN_NOT_AVAILABLE",
      "E_SENDER_DOMAIN_NOT_CONFIGURED",
      "E_EMAIL_SENDING_NOT_READY",
    ].map((code) => [code, "held", "email:EMAIL_FROM", 0]),
    ...["E_DAILY_LIMIT_EXCEEDED", "E_ACCOUNT_SUSPENDED", "E_RECIPIENT_PLAN_RESTRICTED"].map((code) => [
      code,
      "held",
      "email",
      0,
    ]),
    ["E_RATE_LIMIT_EXCEEDED", "retrying", null, 0],
    ...["E_INTERNAL_SERVER_ERROR", "E_DELIVERY_FAILED", undefined].map((code) => [code, "retrying", null, 1]),
  ])("%s leaves the row %s, with the hold %s and %i warnings of a repeat", async (code, state, lane, warnings) => {
    const world = await create({ send: () => Promise.reject(Object.assign(new Error("No"), { code })) });
    await world.insert(mailTo("a"));
    await world.tick();
    expect(await world.sql("SELECT state, error_code FROM duebell_status")).toEqual([
      { state, error_code: code ?? "channel_failed" },
    ]);
    expect((await world.holds()).map((hold) => hold.lane)).toEqual(lane ? [lane] : []);
    expect(world.events("delivery.repeat_possible")).toHaveLength(warnings);
  });

  test("takes its events from the queue, and the app gets them too", async () => {
    const world = await create();
    await world.insert(mailTo("a"), mailTo("b"));
    await world.tick();
    const theirs = [];
    const app = world.worker.wrap({ queue: ({ messages }) => theirs.push(...messages.map(({ body }) => body)) });
    const event = (type, index, more) => {
      const { messageId, to } = world.env.EMAIL.mails[index];
      return {
        type: `cf.email.sending.message.${type}`,
        payload: { messageId: messageId.slice(1, -1), recipient: to[0], ...more },
      };
    };
    const bodies = [
      event("bounced", 0, { bounce: { type: "hard", reason: "550" } }),
      event("deferred", 1),
      event("bounced", 1, { bounce: { type: "soft" } }),
      "mine",
    ];
    await app.queue({ messages: bodies.map((body) => ({ body, ack() {} })) }, world.env);
    expect([await suppressed(world), theirs]).toEqual([[["a@example.com", "bounced"]], bodies]);
    expect((await world.deliveryLog()).filter(({ outcome }) => outcome === "bounced")).toHaveLength(2);
  });

  test.each([
    ["neither", false, false, "ack"],
    ["duebell", true, false, "retry"],
    ["the app", false, true, undefined],
  ])("if %s fails on an event about the app's own mail, the app has seen it", async (_, isDown, throws, end) => {
    const world = await create();
    const seen = [];
    const app = world.worker.wrap({
      queue(batch) {
        seen.push(...batch.messages);
        if (throws) throw new Error("the app's own");
        batch.ackAll();
      },
    });
    if (isDown) world.onD1 = () => Promise.reject(new Error("D1 is down"));
    const body = { type: "cf.email.sending.message.bounced", payload: { messageId: "the app's" } };
    const message = { body, ack: () => (message.end ??= "ack"), retry: () => (message.end ??= "retry") };
    const hasFailed = await app.queue({ messages: [message] }, world.env).then(
      () => false,
      () => true,
    );
    expect([seen, message.end, hasFailed]).toEqual([[message], end, isDown || throws]);
  });

  test.each([
    ["failed", { failure: { reason: "delivery_failed" } }, "delivery_failed"],
    ["rejected", { rejection: { reason: "suppressed", detail: "It is on the list" } }, "suppressed: It is on the list"],
    ["rejected", { rejection: 7 }, null],
  ])("records the cause of a %s event with %j", async (type, cause, error) => {
    const world = await create();
    await world.insert(mailTo("a"));
    await world.tick();
    const payload = { messageId: world.env.EMAIL.mails[0].messageId, recipient: "a@example.com", ...cause };
    await world.worker.queue(
      { messages: [{ body: { type: `cf.email.sending.message.${type}`, payload } }] },
      world.env,
    );
    expect(await world.deliveryLog()).toContainEqual(expect.objectContaining({ outcome: "rejected", error }));
  });

  test("has doctor ask for the flag that keeps its error codes", async () => {
    const world = await create();
    const check = async () =>
      (await call(world, "/v1/diagnosis")).checks.find(({ name }) => name === "e-mail transport");
    expect(await check()).toMatchObject({ result: "ok" });
    onTestFinished(() => vi.unstubAllGlobals());
    vi.stubGlobal("Cloudflare", { compatibilityFlags: { enhanced_error_serialization: false } });
    expect(await check()).toMatchObject({
      result: "failed",
      detail: expect.stringMatching(/enhanced_error_serialization .* 2026-04-21/),
    });
  });
});

test.each([
  ["Cloudflare's", cloudflareEmail((env) => env.EMAIL)],
  [
    "one that would not understand its answer",
    {
      name: "x",
      send: async (_, { fetch }) => (await (await fetch("https://x.example/")).json()).results.map(delivered),
    },
  ],
])("a test queue has the mail of %s, and can fail, bounce and unsubscribe it", async (_, transport) => {
  const duebell = createWorker({ email: transport });
  const queue = await createTestQueue(duebell, env);
  await duebell.client(queue.env).schedule(mailTo("a", { topic: "news" }));
  queue.fail("email", { times: 1 });
  await queue.advance("30s");
  expect(queue.emails).toEqual([]);
  await queue.advance("1m");
  expect(queue.emails).toMatchObject([{ to: "a@example.com", subject: "a", at: expect.any(Number) }]);
  await queue.unsubscribe("a@example.com");
  await queue.bounce("a@example.com");
  const reasons = await env.NOTIFICATIONS_DB.prepare("SELECT reason FROM duebell_suppressions ORDER BY 1").raw();
  expect(reasons.flat()).toEqual(["bounced", "unsubscribed"]);
});

test("a test queue calls a transport that wraps Cloudflare's, and gives the inner one its stand-in", async () => {
  const inner = cloudflareEmail((env) => env.EMAIL);
  let calls = 0;
  const send = (mails, context) => (++calls === 1 ? failed("retryable", "busy") : inner.send(mails, context));
  const duebell = createWorker({ email: { ...inner, send } });
  const queue = await createTestQueue(duebell, env);
  await duebell.client(queue.env).schedule(mailTo("a"));
  await queue.advance("3m");
  expect([calls, queue.emails.length]).toEqual([2, 1]);
});

test("a report about an id that a whole batch shares goes to the mail that has its address", async () => {
  const { world, events, report } = await withTransport({ batchSize: 10, answer: () => delivered("batch") });
  await world.insert(mailTo("a"), mailTo("b"));
  await world.tick();
  for (const address of ["b@example.com", "stranger@example.com", undefined])
    await report({ type: "complained", provider_id: "batch", address });
  await world.tick();
  expect(events.filter(({ type }) => type === "email.complained")).toMatchObject([{ notification_id: "b" }]);
  expect(await suppressed(world)).toEqual([["b@example.com", "complained"]]);
});

test("a mail that Resend may have accepted is logged as it goes through another transport", async () => {
  const database = await emptyDatabase();
  const before = await createWorld({ database });
  before.onFetch = (_, proceed) => proceed().then(() => Promise.reject(new Error("Network connection lost.")));
  await before.insert(mailTo("a"), mailTo("b"));
  await before.tick();
  const after = await createWorld({ database, options: { email: { name: "own", send: () => {} } } });
  await after.tick(T0 + HOUR);
  expect(
    after
      .events("delivery.repeat_possible")
      .map(({ notification_id }) => notification_id)
      .sort(),
  ).toEqual(["a", "b"]);
});
