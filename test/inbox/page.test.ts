import { expect, it } from "vitest";
import { renderArrivals } from "../../cli/inbox/page/arrivals.ts";
import type { SlackMessage } from "../../src/testing/providers/slack.ts";

const MARKUP = '"><img src=x>';

function message(content: Partial<SlackMessage>): SlackMessage {
  return { channel: "C1", ts: "1799064000.000000", text: "", via: "api", body: { channel: MARKUP }, ...content };
}

it("shows whatever arrives as text, never as markup", async () => {
  const blocks: SlackMessage["blocks"] = [
    { type: "header", text: { type: "plain_text", text: MARKUP } },
    { type: "section", text: { type: "mrkdwn", text: `*${MARKUP}* &lt;img src=x&gt;` } },
    { type: "table", rows: [[{ type: "raw_text", text: MARKUP }]] },
  ];
  const email = { id: "1", idempotencyKey: null, from: MARKUP, to: MARKUP, subject: MARKUP, html: MARKUP };
  const body = { type: MARKUP, timestamp: "", data: { id: "1", title: MARKUP, body: null, data: null } };
  const webhook = { id: MARKUP, url: "http://inbox.test/", headers: { "webhook-timestamp": "1" }, body, raw: "" };

  const page = await renderArrivals({
    messages: [message({ text: MARKUP }), message({ blocks })],
    emails: [{ email, at: 0 }],
    webhooks: [{ ...webhook, status: 204 }],
    diverted: [{ channel: MARKUP, address: MARKUP, raw: MARKUP, at: 0 }],
  });
  expect(String(page)).toContain("<h3>&quot;&gt;&lt;img src=x&gt;</h3>");
  expect(String(page)).not.toContain("<img");
});
