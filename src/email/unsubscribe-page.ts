import { html, raw } from "hono/html";
import { InvalidInput } from "../input/invalid-input.ts";
import { readMailbox } from "../notification/mailbox.ts";
import { displayName } from "./display-name.ts";
import type { Link } from "./unsubscribe-token.ts";

const STYLE = `
:root { color-scheme: light dark; font: 1.0625rem/1.55 system-ui, sans-serif; }
body { margin: 0; background: light-dark(#f5f6f8, #15171c); color: light-dark(#1c1f26, #e8eaee); }
main { box-sizing: border-box; max-width: 30rem; margin: min(12vh, 6rem) auto 0; padding: 1.5rem; overflow-wrap: anywhere; }
h1 { margin: 0 0 0.75rem; font-size: 1.5rem; line-height: 1.25; }
button {
  min-height: 3rem; margin-top: 0.75rem; padding: 0 1.5rem; border: 1px solid transparent; border-radius: 0.5rem;
  background: #3b3fc4; color: #fff; font: inherit; font-weight: 600; cursor: pointer;
}
button.quiet { border-color: currentColor; background: none; color: inherit; }
button:disabled { background: light-dark(#dfe2e8, #2b2f38); color: inherit; cursor: default; }
button:focus-visible { outline: 3px solid light-dark(#1c1f26, #fff); outline-offset: 2px; }
@media (max-width: 30rem) { button { width: 100%; } }`;

/** A link carries the name, and a header has little room. */
const LONGEST_NAME = 100;

type Markup = ReturnType<typeof html>;

export interface BuiltInPage {
  title: string;
  body: Markup;
}

/** How the page names a sender: by the name in its `from`, or else by its domain. */
export function senderName(from: string | undefined = ""): string {
  const mailbox = readMailbox(from);
  if (mailbox instanceof InvalidInput) return "";
  const letters = [...(displayName(mailbox.text) || mailbox.address.replace(/.*@/, ""))];
  return letters.slice(0, LONGEST_NAME).join("") + (letters.length > LONGEST_NAME ? "…" : "");
}

/** Enough for its owner to recognise it, and no more, since the e-mail may have been forwarded. */
export function maskAddress(address: string): string {
  return address.replace(/^(.*)@/, (_, name: string) => `${name.slice(0, name.length > 4 ? 2 : 1)}•••@`);
}

/** Text that runs from right to left must not reorder the sentence around it. */
const named = (name: string) => html`<strong><bdi>${name}</bdi></strong>`;

function mails({ topic, tenant, address }: Link): Markup {
  return html`e-mails about ${named(topic)}${tenant && html` from the account ${named(tenant)}`} at ${maskAddress(address)}`;
}

/** A suppression is for a topic and a tenant. It does not depend on the sender, whose name is what a reader knows. */
function whatStops(link: Link): Markup {
  const { sender, tenant } = link;
  const senders = tenant
    ? sender && html`That account wrote to you as ${named(sender)}.`
    : html`That covers ${sender ? html`${named(sender)} and every other` : "every"} sender that uses this service.`;
  return html`<p>You will get no more ${mails(link)}. ${senders}</p>
    <p>E-mails about other topics${tenant && ", or from other accounts,"} are not affected.</p>`;
}

const UNSUBSCRIBE = html`<form method="post"><button>Unsubscribe</button></form>`;

/** The text is that of the page that asks, and a disabled button takes the place of its button. So a second tap misses Undo. */
function unsubscribed(link: Link): Markup {
  return html`${whatStops(link)}<button disabled>Unsubscribed</button>
    <p>You can close this page.</p>
    <form method="post"><input type="hidden" name="undo" value="1"><button class="quiet">Undo</button></form>`;
}

/** A form with no action posts to the page's own address, whatever path `PUBLIC_URL` has. */
export const PAGES = {
  ask: (link: Link) => ({ title: "Unsubscribe?", body: html`${whatStops(link)}${UNSUBSCRIBE}` }),
  done: (link: Link) => ({ title: "You are unsubscribed", body: unsubscribed(link) }),
  already: (link: Link) => ({ title: "You are already unsubscribed", body: unsubscribed(link) }),
  undone: (link: Link) => ({
    title: "That is undone",
    body: html`<p>You are no longer unsubscribed from ${mails(link)}.</p>${UNSUBSCRIBE}`,
  }),
  stillStopped: (link: Link) => ({
    title: "These e-mails stay stopped",
    body: html`<p>The ${mails(link)} are stopped in a way that this page cannot undo. To get them again, please ask their sender.</p>`,
  }),
  broken: () => ({
    title: "This link does not work",
    body: html`<p>It may have been cut short when it was copied, or be from a very old e-mail. Nothing has changed.</p>
      <p>Use the link in the latest e-mail that you got, or reply to it and ask to be unsubscribed.</p>`,
  }),
  failed: () => ({
    title: "Something went wrong",
    body: html`<p>Your choice may not have been saved. Please go back and try again in a minute.</p>`,
  }),
} satisfies Record<string, (link: Link) => BuiltInPage>;

export function renderPage({ title, body }: BuiltInPage, nonce: string | undefined): Markup {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="robots" content="noindex">
  <title>${title}</title>
  <style nonce="${nonce}">${raw(STYLE)}</style>
</head>
<body><main><h1>${title}</h1>${body}</main></body>
</html>`;
}
