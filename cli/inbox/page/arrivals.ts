import { html } from "hono/html";
import { parseJson } from "../../../src/notification/json.ts";
import type { SlackMessage } from "../../../src/testing/providers/slack.ts";
import type { WebhookRequest } from "../../../src/testing/providers/webhook.ts";
import { badge, type Card, type Markup, renderCard } from "./card.ts";
import { type EmailArrival, emailCard } from "./email.ts";
import { renderBlock } from "./slack-blocks.ts";
import { renderMrkdwn } from "./slack-text.ts";

export interface Arrivals {
  messages: SlackMessage[];
  emails: EmailArrival[];
  webhooks: WebhookRequest[];
  /** Webhooks to other machines, and the messages of custom channels. */
  diverted: { channel: string; address: string; raw: string; at: number }[];
}

interface Entry {
  id: string;
  at: number;
  toCard(): Card;
}

const SHOWN_AT_A_TIME = 50;

/**
 * A column for each channel, with the latest `most` of each. The `html` tag escapes every value, so nothing that arrived
 * can become markup.
 */
export function renderArrivals({ messages, emails, webhooks, diverted }: Arrivals, most = SHOWN_AT_A_TIME): Markup {
  const entries = <Item>(kind: string, items: Item[], timeOf: (item: Item) => number, toCard: (item: Item) => Card) =>
    items.map((item, index): Entry => ({ id: `${kind}-${index}`, at: timeOf(item), toCard: () => toCard(item) }));
  return html`${[
    // An edit counts as news, which keeps a board from sinking out of sight.
    column("Slack", entries("slack", messages, changedAt, slackCard), most),
    column(
      "E-mail",
      entries("email", emails, ({ at }) => at, emailCard),
      most,
    ),
    column(
      "Webhooks and others",
      [
        ...entries("webhook", webhooks, sentAt, webhookCard),
        ...entries("other", diverted, ({ at }) => at, divertedCard),
      ],
      most,
    ),
  ]}`;
}

function column(title: string, entries: Entry[], most: number): Markup {
  const latestFirst = entries.toSorted((a, b) => a.at - b.at).reverse();
  const firstLeftOut = latestFirst[most];
  return html`<section>
    <h2>${title} <span class="count">${entries.length}</span></h2>
    ${latestFirst.slice(0, most).map(({ id, toCard }) => renderCard(id, toCard()))}
    ${entries.length === 0 && html`<p class="note">Nothing yet.</p>`}
    ${firstLeftOut && html`<a class="note" href="/?most=${most + SHOWN_AT_A_TIME}#${firstLeftOut.id}">Show earlier ones (${entries.length - most})</a>`}
  </section>`;
}

function slackCard(message: SlackMessage): Card {
  const { text, blocks, body } = message;
  const plain = renderMrkdwn(text, body.mrkdwn !== false);
  return {
    address: String(body.channel ?? message.channel),
    at: changedAt(message),
    badges: [message.thread_ts && badge("in a thread"), message.edited && badge("edited")],
    content: blocks?.length
      ? [
          blocks.map(renderBlock),
          text && html`<details><summary>Its text, for notifications</summary><p>${plain}</p></details>`,
          html`<details><summary>Its blocks, as JSON</summary><pre>${JSON.stringify(blocks, null, 2)}</pre></details>`,
        ]
      : [html`<p>${plain}</p>`],
  };
}

function divertedCard({ channel, address, raw, at }: Arrivals["diverted"][number]): Card {
  const note = `Kept here. To send it, start with --real ${channel}`;
  const json = html`<pre>${JSON.stringify(parseJson(raw) ?? raw, null, 2)}</pre>`;
  return {
    address,
    at,
    badges: [badge(channel)],
    content: [channel === "push" ? renderPush(raw, json) : json, html`<p class="aside">${note}</p>`],
  };
}

/** Its title and body, as a device would show them. */
function renderPush(raw: string, json: Markup): Markup {
  const { title, body, destination } = (parseJson(raw) ?? {}) as {
    title?: string;
    body?: string;
    destination?: { url?: string };
  };
  return html`<p><b>${title}</b></p>
    ${body && html`<p>${body}</p>`}
    ${destination?.url && html`<p class="aside">Opens ${destination.url}</p>`}
    <details><summary>As JSON</summary>${json}</details>`;
}

function sentAt({ headers }: WebhookRequest): number {
  return Number(headers["webhook-timestamp"]) * 1000;
}

function webhookCard(request: WebhookRequest): Card {
  const { id, url, body, status } = request;
  return {
    address: new URL(url).pathname,
    at: sentAt(request),
    badges: [badge(`answered ${status}`, status < 300 ? "good" : "bad")],
    content: [html`<pre>${JSON.stringify(body, null, 2)}</pre>`, html`<p class="aside">Signature verified · ${id}</p>`],
  };
}

function changedAt({ ts, edited }: SlackMessage): number {
  return Number(edited?.ts ?? ts) * 1000;
}
