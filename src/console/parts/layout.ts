import { html } from "hono/html";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Staff } from "../../api/staff.ts";
import type { ConsoleContext } from "../context.ts";
import { HOME, pathTo } from "../paths.ts";
import { type Content, type Html, postButton } from "./elements.ts";

const SECTIONS = {
  Overview: HOME,
  "Dead letters": pathTo("/dead-letters"),
  Notifications: pathTo("/search"),
  Suppressions: pathTo("/suppressions"),
  Actions: pathTo("/actions"),
};

export interface Page {
  title: string;
  section?: keyof typeof SECTIONS;
  /** What the search box holds. */
  query?: string;
  body: Content;
}

export const BRAND = html`<img src="${pathTo("/icon.svg")}" alt="" width="26" height="26">duebell`;

export function show(c: ConsoleContext, page: Page, status: ContentfulStatusCode = 200): Response | Promise<Response> {
  const staff: Staff | undefined = c.get("staff");
  const notice = c.get("notice");
  const document = html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="robots" content="noindex">
  <title>${page.title} · duebell</title>
  <link rel="icon" href="${pathTo("/icon.svg")}">
  <link rel="stylesheet" href="${pathTo("/style.css")}">
</head>
<body>
  ${staff && masthead(page, staff, c.var.formToken)}
  <main id="main">${notice && html`<p class="notice ${notice.tone}" role="status">${notice.text}</p>`}${page.body}</main>
</body>
</html>`;
  return c.html(document, status, { "cache-control": "no-store" });
}

function masthead({ section, query }: Page, { name, role }: Staff, formToken: string): Html {
  const links = Object.entries(SECTIONS).map(
    ([name, path]) => html`<a href="${path}" aria-current="${name === section ? "page" : "false"}">${name}</a>`,
  );
  return html`<a class="skip" href="#main">Skip to content</a>
  <header class="masthead"><div>
    <a class="brand" href="${HOME}">${BRAND}</a>
    <nav aria-label="Sections">${links}</nav>
    <form role="search" action="${pathTo("/search")}">
      <input type="search" name="q" value="${query}" aria-label="Search by id, tag, user, tenant or address"
        placeholder="Id, tag, user, tenant or address" autocapitalize="off" spellcheck="false">
    </form>
    ${formToken ? postButton(pathTo("/sign-out"), formToken, "Sign out", "plain") : html`<p class="visitor" title="${name}"><span>${name}</span> <small>${role}</small></p>`}
  </div></header>`;
}
