import { html } from "hono/html";
import { parseJson } from "../../../src/notification/json.ts";
import { unsubscribeLink } from "../../../src/testing/providers/resend/events.ts";
import type { Email } from "../../../src/testing/providers/resend.ts";
import type { SlackMessage } from "../../../src/testing/providers/slack.ts";
import type { WebhookRequest } from "../../../src/testing/providers/webhook.ts";
import { REACTIONS, type Reaction } from "../reactions.ts";
import { renderBlock, renderMrkdwn } from "./slack-blocks.ts";

export interface Arrivals {
  messages: SlackMessage[];
  /** `reactions` are those made so far, if any can be. */
  emails: { email: Email; at: number; reactions?: Reaction[] }[];
  webhooks: WebhookRequest[];
  /** Webhooks to other machines, and the messages of custom channels. */
  diverted: { channel: string; address: string; raw: string; at: number }[];
}

type Markup = ReturnType<typeof html>;

const MOST_SHOWN = 50;

/** A column for each channel. The `html` tag escapes every value, so nothing that arrived can become markup. */
export function renderArrivals({ messages, emails, webhooks, diverted }: Arrivals): Markup {
  // An edit counts as news, which keeps a board from sinking out of sight.
  const byLastChange = messages.toSorted((a, b) => changedAt(a) - changedAt(b));
  const others = [
    ...webhooks.map((one) => ({ at: sentAt(one), toCard: () => webhookCard(one) })),
    ...diverted.map((one) => ({ at: one.at, toCard: () => divertedCard(one) })),
  ].sort((a, b) => a.at - b.at);
  return html`${[
    column("Slack", byLastChange, slackCard),
    column("E-mail", emails, emailCard),
    column("Webhooks and others", others, ({ toCard }) => toCard()),
  ]}`;
}

function column<Item>(title: string, items: Item[], toCard: (item: Item) => Markup): Markup {
  const shown = items.slice(-MOST_SHOWN).reverse();
  return html`<section>
    <h2>${title} <span class="count">${items.length}</span></h2>
    ${shown.map(toCard)}
    ${items.length === 0 && html`<p class="note">Nothing yet.</p>`}
    ${items.length > shown.length && html`<p class="note">And ${items.length - shown.length} earlier.</p>`}
  </section>`;
}

function slackCard(message: SlackMessage): Markup {
  const { text, blocks, body } = message;
  const plain = html`<p>${renderMrkdwn(text, body.mrkdwn !== false)}</p>`;
  return card({
    address: String(body.channel ?? message.channel),
    at: changedAt(message),
    badges: [message.thread_ts && badge("in a thread"), message.edited && badge("edited")],
    content: blocks?.length ? blocks.map(renderBlock) : [plain],
  });
}

function emailCard({ email, at, reactions }: Arrivals["emails"][number]): Markup {
  const body = email.html
    ? html`<iframe sandbox title="The e-mail's HTML" srcdoc="${email.html}"></iframe>`
    : html`<p>${email.text}</p>`;
  return card({
    address: [email.to].flat().join(", "),
    at,
    badges: [...new Set(reactions)].map((reaction) => badge(reaction, reaction === "delivered" ? "good" : "bad")),
    content: [
      html`<h3>${email.subject}</h3>`,
      body,
      ...(email.attachments ?? []).map((_, index) => attachmentLine(email, index)),
      html`<p class="aside">From ${email.from}</p>`,
      ...(reactions ? [reactionButtons(email)] : []),
    ],
  });
}

/** Resend would fetch one that is given by its address. The inbox only names that. */
function attachmentLine({ id, attachments }: Email, index: number): Markup {
  const { filename, content, path, content_type } = attachments?.[index] ?? {};
  const details = [content_type, content ? `${atob(content).length} bytes` : `from ${path}`].filter(Boolean).join(", ");
  const name = content
    ? html`<a href="/emails/${id}/attachments/${index}" download="${filename}">${filename}</a>`
    : filename;
  return html`<p class="aside">Attached: ${name} (${details})</p>`;
}

function reactionButtons(email: Email): Markup {
  const link = unsubscribeLink(email);
  const offered = Object.entries(REACTIONS).filter(([reaction]) => link || reaction !== "unsubscribed");
  return html`<form method="post" class="reactions">
    ${offered.map(([reaction, label]) => html`<button formaction="/emails/${email.id}/${reaction}">${label}</button>`)}
    ${link && html`<a href="${link}" target="_blank">Open its unsubscribe link</a>`}
  </form>`;
}

function divertedCard({ channel, address, raw, at }: Arrivals["diverted"][number]): Markup {
  const note = `Kept here. To send it, start with --real ${channel}`;
  return card({
    address,
    at,
    badges: [badge(channel)],
    content: [html`<pre>${JSON.stringify(parseJson(raw) ?? raw, null, 2)}</pre>`, html`<p class="aside">${note}</p>`],
  });
}

function sentAt({ headers }: WebhookRequest): number {
  return Number(headers["webhook-timestamp"]) * 1000;
}

function webhookCard(request: WebhookRequest): Markup {
  const { id, url, body, status } = request;
  return card({
    address: new URL(url).pathname,
    at: sentAt(request),
    badges: [badge(`answered ${status}`, status < 300 ? "good" : "bad")],
    content: [html`<pre>${JSON.stringify(body, null, 2)}</pre>`, html`<p class="aside">Signature verified · ${id}</p>`],
  });
}

function card(parts: { address: string; at: number; badges: unknown[]; content: Markup[] }): Markup {
  const time = new Date(parts.at);
  return html`<article>
    <header>
      <b>${parts.address}</b>${parts.badges}
      <time datetime="${time.toISOString()}">${time.toLocaleTimeString("en-GB")}</time>
    </header>
    ${parts.content}
  </article>`;
}

function badge(label: string, tone = ""): Markup {
  return html`<span class="badge ${tone}">${label}</span>`;
}

function changedAt({ ts, edited }: SlackMessage): number {
  return Number(edited?.ts ?? ts) * 1000;
}
