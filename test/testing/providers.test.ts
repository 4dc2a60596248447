import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { type FakeResendOptions, fakeResend } from "../../src/testing/providers/resend.ts";
import { conversationId, fakeSlack } from "../../src/testing/providers/slack.ts";
import { fakeReceiver } from "../../src/testing/providers/webhook.ts";

const NOON = Date.UTC(2027, 0, 4, 12);
const DAY = 86_400_000;

function post(url: string, body: unknown, headers: Record<string, string> = {}): Request {
  const init = { body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } };
  return new Request(url, { method: "POST", ...init });
}

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

describe("the Slack stand-in", () => {
  interface Answer {
    ok: boolean;
    error?: string;
    channel: string;
    ts: string;
    messages: { text: string; metadata?: object }[];
    item: { id: string };
    items: object[];
    response_metadata: { next_cursor: string };
  }

  function setUp(rateLimits = false) {
    const clock = { now: NOON };
    const slack = fakeSlack({ tokens: ["xoxb-1"], now: () => clock.now, rateLimits });
    const headers = { authorization: "Bearer xoxb-1" };
    const send = (method: string, args: object) => slack.fetch(post(`https://slack.test/api/${method}`, args, headers));
    const call = async (method: string, args: object) => (await (await send(method, args)).json()) as Answer;
    async function read(method: string, args: Record<string, string>) {
      const request = new Request(`https://slack.test/api/${method}?${new URLSearchParams(args)}`, { headers });
      return (await (await slack.fetch(request)).json()) as Answer;
    }
    return { slack, clock, send, call, read };
  }

  const section = (text: string) => ({ type: "section", text: { type: "plain_text", text } });
  const texts = (answer: Answer) => answer.messages.map((message) => message.text);

  it.each([
    ["no_text", { channel: "C1" }],
    ["invalid_blocks", { channel: "C1", blocks: [section("x".repeat(3001))] }],
    ["invalid_blocks", { channel: "C1", blocks: times(51, () => section("x")) }],
    ["msg_blocks_too_long", { channel: "C1", blocks: times(5, () => section("x".repeat(3000))) }],
    ["is_archived", { channel: "#old", text: "x" }],
  ])("refuses a post with HTTP 200 and %s", async (error, args) => {
    const { slack, send } = setUp();
    slack.brokenChannels.set("#old", "is_archived");
    await send("chat.postMessage", args);
    expect(slack.calls).toEqual([{ method: "chat.postMessage", status: 200, error }]);
    expect(slack.messages).toEqual([]);
  });

  it("takes a form, truncates its text, and drops metadata whose type has a period", async () => {
    const { slack } = setUp();
    const metadata = JSON.stringify({ event_type: "a.b", event_payload: {} });
    const body = new URLSearchParams({ token: "xoxb-1", channel: "C1", text: "x".repeat(40_001), metadata });
    const response = await slack.fetch(new Request("http://any/prefix/chat.postMessage", { method: "POST", body }));
    expect(await response.json()).toMatchObject({ ok: true, warning: "message_truncated,invalid_metadata_format" });
    expect(slack.messages).toMatchObject([{ text: "x".repeat(40_000), metadata: undefined }]);
  });

  it("allows a channel a burst of three, then one a second", async () => {
    const { slack, clock, send } = setUp(true);
    const say = (channel: string) => send("chat.postMessage", { channel, text: "x" });
    for (const channel of ["C1", "C1", "C1", "C2"]) await say(channel);
    expect((await say("C1")).headers.get("retry-after")).toBe("1");
    clock.now += 1000;
    for (const channel of ["C1", "C1"]) await say(channel);
    expect(slack.calls.map((call) => call.status)).toEqual([200, 200, 200, 200, 429, 200, 429]);
  });

  it("allows a token 300 posts a minute", async () => {
    const { slack, send } = setUp(true);
    const responses = await Promise.all(times(301, (n) => send("chat.postMessage", { channel: `C${n}`, text: "x" })));
    expect(slack.messages).toHaveLength(300);
    expect(responses.find((response) => response.status === 429)?.headers.get("retry-after")).toBe("60");
  });

  it("resolves names when posting, and reads history only by id, by query and with the scope", async () => {
    const { slack, call, read } = setUp();
    const { channel } = await call("chat.postMessage", { channel: "#ops", text: "x" });
    expect(channel).toBe(conversationId("#ops"));
    expect((await call("chat.postMessage", { channel: "U77", text: "y" })).channel).toBe("D77");
    expect(texts(await read("conversations.history", { channel }))).toEqual(["x"]);
    expect((await read("conversations.history", { channel: "#ops" })).error).toBe("channel_not_found");
    expect((await call("conversations.history", { channel })).error).toBe("invalid_arguments");
    slack.scopes.delete("channels:history");
    expect((await read("conversations.history", { channel })).error).toBe("missing_scope");
  });

  it("pages history newest first, and keeps replies and metadata payloads out of it", async () => {
    const { call, read } = setUp();
    const metadata = { event_type: "sent", event_payload: { key: "k" } };
    const { ts } = await call("chat.postMessage", { channel: "C1", text: "a" });
    for (const text of ["b", "c", "d"]) await call("chat.postMessage", { channel: "C1", text, metadata });
    await call("chat.postMessage", { channel: "C1", text: "reply", thread_ts: ts });

    const query = { channel: "C1", oldest: ts, limit: "2" };
    const first = await read("conversations.history", query);
    const cursor = first.response_metadata.next_cursor;
    const second = await read("conversations.history", { ...query, cursor, include_all_metadata: "true" });
    expect([texts(first), texts(second)]).toEqual([["d", "c"], ["b"]]);
    expect([first.messages[0]?.metadata, second.messages[0]?.metadata]).toEqual([{ event_type: "sent" }, metadata]);
    expect(texts(await read("conversations.replies", { channel: "C1", ts }))).toEqual(["a", "reply"]);
  });

  it("edits a message in place until it is deleted", async () => {
    const { slack, call } = setUp();
    const { channel, ts } = await call("chat.postMessage", { channel: "C1", blocks: [section("a")] });
    expect((await call("chat.update", { channel, ts, text: "x".repeat(4001) })).error).toBe("msg_too_long");
    await call("chat.update", { channel, ts, text: "b" });
    expect(slack.messages).toMatchObject([{ ts, text: "b", blocks: undefined }]);
    slack.deleteMessage(channel, ts);
    expect((await call("chat.update", { channel, ts, text: "c" })).error).toBe("message_not_found");
  });

  it("keeps a list, checking the shape and number of cells", async () => {
    const { slack, call } = setUp();
    const { id: list_id, items } = slack.createList("F1", { Name: "text", Count: "number" });
    const elements = [{ type: "rich_text_section", elements: [{ type: "text", text: "api" }] }];
    const initial_fields = [{ column_id: "Name", rich_text: [{ type: "rich_text", elements }] }];
    const { item } = await call("slackLists.items.create", { list_id, initial_fields });
    const update = async (cells: object[]) => (await call("slackLists.items.update", { list_id, cells })).error;
    const count = { row_id: item.id, column_id: "Count", number: [7] };

    expect(await update([{ row_id: item.id, column_id: "Name", rich_text: "api" }])).toBe("invalid_input_type");
    expect(await update(times(101, () => count))).toBe("invalid_arguments");
    expect(await update([count])).toBeUndefined();
    expect((await call("slackLists.items.list", { list_id })).items).toMatchObject([
      { id: item.id, fields: [{ text: "api" }, { number: [7] }] },
    ]);
    await call("slackLists.items.deleteMultiple", { list_id, ids: [item.id] });
    expect(items.size).toBe(0);
    expect(await update([count])).toBe("row_not_found");
  });

  it("answers an incoming webhook with a status and a plain word", async () => {
    const { slack } = setUp();
    async function send() {
      const response = await slack.fetch(post("https://hooks.slack.test/services/T1/B1/x", { text: "x" }));
      return [response.status, await response.text()];
    }
    expect(await send()).toEqual([200, "ok"]);
    slack.brokenChannels.set("/services/T1/B1/x", "channel_is_archived");
    expect(await send()).toEqual([410, "channel_is_archived"]);
    expect(slack.messages).toMatchObject([{ via: "webhook", channel: "/services/T1/B1/x" }]);
  });
});

describe("the Resend stand-in", () => {
  const mail = { from: "Queue <queue@example.com>", to: "to@example.com", subject: "Due", text: "Now" };
  const keyed = { "idempotency-key": "k" };

  function setUp(options: Partial<FakeResendOptions> = {}) {
    const clock = { now: NOON };
    const resend = fakeResend({ apiKey: "re_1", now: () => clock.now, ...options });
    async function send(body: object, extraHeaders: Record<string, string> = {}) {
      const url = `https://resend.test/emails${Array.isArray(body) ? "/batch" : ""}`;
      const headers = { authorization: "Bearer re_1", "user-agent": "test", ...extraHeaders };
      const response = await resend.fetch(post(url, body, headers));
      const answer = response.headers.get("content-type")?.includes("json") ? await response.json() : {};
      return { status: response.status, retryAfter: response.headers.get("retry-after"), ...(answer as object) };
    }
    return { resend, clock, send };
  }

  it.each([
    ["a wrong key", 401, mail, { authorization: "Bearer re_2" }],
    ["no User-Agent", 403, mail, { "user-agent": "" }],
    ["a bad address", 422, { ...mail, to: "nobody" }, {}],
    ["51 recipients", 422, { ...mail, to: times(51, (n) => `${n}@example.com`) }, {}],
    ["a subject of two lines", 422, { ...mail, subject: "a\nb" }, {}],
    ["a batch of 101", 422, times(101, () => mail), {}],
  ])("refuses %s with %i", async (_, status, body, headers) => {
    const { resend, send } = setUp();
    expect(await send(body, headers)).toMatchObject({ status });
    expect(resend.emails).toEqual([]);
  });

  it("refuses a whole batch for one bad address, unless it is permissive", async () => {
    const { resend, send } = setUp();
    resend.rejectedAddresses.add("gone@example.com");
    const batch = [{ ...mail, to: "gone@example.com" }, mail];
    expect(await send(batch)).toMatchObject({ status: 422 });
    const answer = await send(batch, { "x-batch-validation": "permissive" });
    expect(answer).toMatchObject({ data: [{ id: resend.emails[0]?.id }], errors: [{ index: 0 }] });
    expect(resend.emails).toHaveLength(1);
  });

  it("holds an idempotency key to its body for 24 hours", async () => {
    const { resend, clock, send } = setUp();
    expect(await send(mail, keyed)).toEqual(await send(mail, keyed));
    expect(await send({ ...mail, text: "Later" }, keyed)).toMatchObject({ name: "invalid_idempotent_request" });
    expect(resend.emails).toHaveLength(1);
    clock.now += DAY;
    await send(mail, keyed);
    expect(resend.emails).toHaveLength(2);
  });

  it("answers 409 to a repeat while the first request is running", async () => {
    let repeat: unknown;
    const { send } = setUp({
      async onAccepted() {
        repeat = await send(mail, keyed);
      },
    });
    await send(mail, keyed);
    expect(repeat).toMatchObject({ status: 409, name: "concurrent_idempotent_requests" });
  });

  it("limits requests a second and recipients a day", async () => {
    const { resend, clock, send } = setUp({ dailyQuota: 10 });
    await Promise.all(times(10, () => send(mail)));
    expect(await send(mail)).toMatchObject({ status: 429, name: "rate_limit_exceeded", retryAfter: "1" });
    clock.now += 1000;
    expect(await send(mail)).toMatchObject({ status: 429, name: "daily_quota_exceeded" });
    clock.now += DAY / 2;
    await send(mail);
    expect(resend.emails).toHaveLength(11);
  });
});

describe("the webhook receiver", () => {
  const secret = `whsec_${btoa("a secret of thirty-two bytes, ok")}`;

  function signed(path: string, id: string, key = secret): Request {
    const [body, time] = [{ type: "notification.due" }, new Date()];
    return post(`https://receiver.test${path}`, body, {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(time.getTime() / 1000)),
      "webhook-signature": new Webhook(key).sign(id, time, JSON.stringify(body)),
    });
  }

  it("verifies, de-duplicates on the id, and answers the status that a path asks for", async () => {
    const receiver = fakeReceiver({ secret });
    const forged = signed("/hook", "c", `whsec_${btoa("another secret, of the same size")}`);
    const statuses = [];
    for (const request of [signed("/hook", "a"), signed("/hook", "a"), signed("/hook/status/503", "b"), forged]) {
      statuses.push((await receiver.fetch(request)).status);
    }
    expect(statuses).toEqual([204, 204, 503, 401]);
    expect(receiver.requests.map((request) => request.id)).toEqual(["a", "a", "b"]);
    expect(receiver.events).toMatchObject([{ id: "a", body: { type: "notification.due" } }]);
  });
});
