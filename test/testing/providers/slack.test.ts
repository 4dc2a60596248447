import { describe, expect, it } from "vitest";
import { conversationId, fakeSlack } from "../../../src/testing/providers/slack.ts";
import { NOON, post, times } from "./requests.ts";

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
