// A form that arrives after its session has ended is not carried out. What was typed in it is kept in the page, to be sent
// once more.

import { html } from "hono/html";
import { type ConsoleContext, formFields } from "../context.ts";
import type { Html } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { addQuery } from "../paths.ts";

export type Typed = Record<string, string | undefined>;

/** Undefined unless this request is a form that had more than a button. */
export async function typedFields(c: ConsoleContext): Promise<Typed | undefined> {
  const { form_token: _, ...typed } = c.req.method === "POST" ? await formFields(c) : { form_token: "" };
  return Object.keys(typed).length > 0 ? typed : undefined;
}

interface Kept {
  title: string;
  advice: string;
  action: string;
  typed: Typed;
}

export function showKept(c: ConsoleContext, kept: Kept, status: 200 | 403) {
  return show(c, { title: kept.title, body: html`<div class="gate">${keptForm(c, kept)}</div>` }, status);
}

export function keptForm(c: ConsoleContext, { title, advice, action, typed }: Kept): Html {
  const fields = Object.entries({ ...typed, form_token: c.get("formToken") }).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`,
  );
  return html`<form class="card" method="post" action="${addQuery(action, { once: crypto.randomUUID() })}">
    <h1>${title}</h1>
    <p>${advice} What you typed has been kept.</p>
    ${fields}<button class="button primary">Send the form again</button>
  </form>`;
}
