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

const render = async (arrivals, most?) =>
  String(await renderArrivals({ messages: [], emails: [], webhooks: [], diverted: [], ...arrivals }, most));
const wordsOf = (page) => page.replace(/<[^>]*>/g, "").replace(/\s+/g, " ");
const label = (text) => ({ type: "plain_text", text });

it("shows every part of a Slack message", async () => {
  const section = (...elements) => ({ type: "rich_text_section", elements });
  const blocks = [
    { type: "actions", elements: ["Approve", "Deny"].map((text) => ({ type: "button", text: label(text) })) },
    {
      type: "section",
      text: { type: "mrkdwn", text: "<https://example.com/?a=1&amp;b=2|Open> <javascript:alert(1)|Run>" },
      accessory: { type: "static_select", placeholder: label("Pick"), options: [{ text: label("One"), value: "1" }] },
    },
    { type: "image", image_url: "https://example.com/chart.png", alt_text: "Sales" },
    {
      type: "rich_text",
      elements: [
        section({ type: "user", user_id: "U1" }, { type: "text", text: " said", style: { bold: true } }),
        { type: "rich_text_list", style: "ordered", elements: [section({ type: "emoji", name: "wave" })] },
      ],
    },
    { type: "video", title: label("Tour") },
  ];
  const page = await render({ messages: [message({ blocks })] });
  expect(wordsOf(page)).toMatch(
    /Approve Deny .*Open Run.*Pick: One.*Image: Sales.*@U1 said.*:wave:.*A video block.*Tour/,
  );
  expect(page.match(/(?<=href=")[^"]*/g)).toEqual([
    "https://example.com/?a=1&amp;b=2",
    "https://example.com/chart.png",
  ]);
});

it("names an e-mail's copies, and leads to earlier mail", async () => {
  const email = { from: "bell@example.com", to: "ada@example.com", cc: ["bob@example.com"], bcc: "eve@example.com" };
  const emails = [0, 1, 2].map((at) => ({
    at,
    email: { ...email, id: `${at}`, subject: `Mail ${at}`, text: "Hello" },
  }));
  const page = await render({ emails }, 2);
  expect(wordsOf(page)).toMatch(/Mail 2.*Cc: bob@example.com.*Bcc: eve@example.com.*Mail 1.*Show earlier ones \(1\)/);
  expect(page).toContain('href="/?most=52#email-0"');
});
