import { html, raw } from "hono/html";
import { bareAddress } from "../notification/mailbox.ts";
import { cut } from "../notification/text.ts";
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
button:focus-visible { outline: 3px solid light-dark(#1c1f26, #fff); outline-offset: 2px; }
@media (max-width: 30rem) { button { width: 100%; } }`;

type Markup = ReturnType<typeof html>;

export interface UnsubscribePage {
  title: string;
  body: Markup;
}

/** How the page names a sender: by the name in its `from`, or else by its domain. It is short, since a link carries it. */
export function senderName(from: string | undefined = ""): string {
  const name = /^\s*"?(.*?)"?\s*</.exec(from)?.[1];
  return cut(name || bareAddress(from).replace(/.*@/, ""), 40);
}

/** Enough for its owner to recognise it, and no more, since the e-mail may have been forwarded. */
export function maskAddress(address: string): string {
  return address.replace(/^(.*)@/, (_, name: string) => `${name.slice(0, name.length > 4 ? 2 : 1)}•••@`);
}

function mails({ topic, sender, address }: Link): Markup {
  return html`e-mails about <strong>${topic}</strong>${sender && html` from <strong>${sender}</strong>`} at ${maskAddress(address)}`;
}

const UNDO = html`<form method="post"><input type="hidden" name="undo" value="1"><button class="quiet">Undo</button></form>`;

/** A form with no action posts to the page's own address, whatever path `PUBLIC_URL` has. */
export const PAGES = {
  ask: (link: Link) => ({
    title: "Unsubscribe?",
    body: html`<p>You will get no more ${mails(link)}. Other e-mails are not affected.</p>
      <form method="post"><button>Unsubscribe</button></form>`,
  }),
  done: (link: Link) => ({
    title: "You are unsubscribed",
    body: html`<p>You will get no more ${mails(link)}. You can close this page.</p>${UNDO}`,
  }),
  already: (link: Link) => ({
    title: "You are already unsubscribed",
    body: html`<p>You get no ${mails(link)}. There is nothing more to do.</p>${UNDO}`,
  }),
  undone: (link: Link) => ({
    title: "That is undone",
    body: html`<p>You are no longer unsubscribed from ${mails(link)}.</p>
      <form method="post"><button class="quiet">Unsubscribe</button></form>`,
  }),
  stillStopped: (link: Link) => ({
    title: "These e-mails stay stopped",
    body: html`<p>The ${mails(link)} are also stopped for another reason. To get them again, please ask their sender.</p>`,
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
} satisfies Record<string, (link: Link) => UnsubscribePage>;

export function renderPage({ title, body }: UnsubscribePage, nonce: string | undefined): Markup {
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
