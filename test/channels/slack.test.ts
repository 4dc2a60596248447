import { describe, expect, test } from "vitest";
import { createWorld, slack, status } from "../support/world.ts";
import { fateAfter, json } from "./answers.ts";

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
