import { html } from "hono/html";
import { unsubscribeLink } from "../../../src/testing/providers/resend/events.ts";
import type { Email } from "../../../src/testing/providers/resend.ts";
import { REACTIONS, type Reaction } from "../reactions.ts";
import { badge, type Card, link, type Markup } from "./card.ts";

export interface EmailArrival {
  email: Email;
  at: number;
  /** Those made so far, if any can be. */
  reactions?: Reaction[];
}

/** No script runs in an e-mail. The page may measure it, and its links open in tabs of their own. */
export const EMAIL_SANDBOX = "allow-same-origin allow-popups allow-popups-to-escape-sandbox";

const URL_IN_TEXT = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)])/;
const REMOTE_IMAGE = /(\b(src|background)\s*=\s*|url\(\s*)["']?(https?:)?\/\//i;

export function emailCard({ email, at, reactions }: EmailArrival): Card {
  const { id, from, cc, bcc, reply_to } = email;
  const people = Object.entries({ From: from, Cc: cc, Bcc: bcc, "Reply to": reply_to }).map(
    ([name, list]) => list?.length && html`<p class="aside">${name}: ${[list].flat().join(", ")}</p>`,
  );
  const text = html`<p>${(email.text ?? "").split(URL_IN_TEXT).map((part, index) => (index % 2 ? link(part, part) : part))}</p>`;
  const hasRemoteImages = REMOTE_IMAGE.test(email.html ?? "");
  const body = email.html
    ? html`<iframe sandbox="${EMAIL_SANDBOX}" title="The e-mail's HTML" src="/emails/${id}/html"></iframe>
      <p class="aside">${hasRemoteImages && "Images from other servers are not loaded here. "}<a
        href="/emails/${id}/html?images" target="_blank">Open it by itself${hasRemoteImages && ", with them"}</a></p>
      ${email.text && html`<details><summary>Its plain text</summary>${text}</details>`}`
    : text;
  return {
    address: [email.to].flat().join(", "),
    at,
    badges: [...new Set(reactions)].map((reaction) => badge(reaction, reaction === "delivered" ? "good" : "bad")),
    content: [
      html`<div><h3>${email.subject}</h3>${people.filter(Boolean)}</div>`,
      body,
      (email.attachments ?? []).map((_, index) => attachmentLine(email, index)),
      reactions && reactionButtons(email),
    ],
  };
}

/** The e-mail's own HTML, with each inline image in place of its `cid:`. */
export function emailDocument({ html: markup = "", attachments = [] }: Email): string {
  const withImages = markup.replace(/cid:([^\s"')>]+)/gi, (whole, contentId) => {
    const { content, content_type = "" } = attachments.find((one) => one.content_id === contentId) ?? {};
    return content ? `data:${content_type};base64,${content}` : whole;
  });
  return `${withImages}<base target="_blank">`;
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
  const leaving = unsubscribeLink(email);
  const offered = Object.entries(REACTIONS).filter(([reaction]) => leaving || reaction !== "unsubscribed");
  return html`<form method="post" class="reactions">
    ${offered.map(([reaction, label]) => html`<button formaction="/emails/${email.id}/${reaction}">${label}</button>`)}
    ${leaving && link(leaving, "Open its unsubscribe link")}
  </form>`;
}
