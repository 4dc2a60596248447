import { html } from "hono/html";
import { toIso } from "../../schedule/time.ts";
import { zoneNamed } from "../../schedule/zone.ts";
import { local, relative, utc } from "../format.ts";

/** Markup that is safe to send: `html` escapes every value that is not itself `Html`. */
export type Html = ReturnType<typeof html>;
export type Content = Html | string | number | null | undefined | false | Content[];
export type Tone = "good" | "warn" | "bad" | "info" | "quiet";

export function badge(tone: Tone, label: string): Html {
  return html`<span class="badge ${tone}">${label}</span>`;
}

export function ago(time: number, now: number): Html {
  return html`<time datetime="${toIso(time)}" title="${utc(time)}">${relative(time, now)}</time>`;
}

export function timestamp(time: number): Html {
  return html`<time datetime="${toIso(time)}">${utc(time)}</time>`;
}

/** Shows times on the clocks of a row's zone. */
export function timesIn(zoneName: string | null | undefined): (time: number) => Html {
  const zone = zoneNamed(zoneName);
  if (!zone) return timestamp;
  return (time) => html`<time datetime="${toIso(time)}" title="${utc(time)}">${local(time, zone)} ${zone.name}</time>`;
}

/** Our own sentences, in which backticks mark code. */
export function prose(text: string): Content {
  return text.split("`").map((part, index) => (index % 2 === 1 ? html`<code>${part}</code>` : part));
}

export function card(title: Content, body: Content, aside?: Content): Html {
  return html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;
}

export function emptyState(headline: string, advice: Content): Html {
  return html`<div class="empty"><strong>${headline}</strong><p>${advice}</p></div>`;
}

/** Each cell carries its heading, which a phone shows beside it in place of the header row. */
export function table(headings: string[], rows: Content[][], style = ""): Html {
  const cell = (content: Content, column: number) =>
    html`<td data-label="${headings[column]}"><div>${content}</div></td>`;
  return html`<table class="${style}">
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows.map((cells) => html`<tr>${cells.map(cell)}</tr>`)}</tbody>
  </table>`;
}

/** Leaves out the terms that have no value. */
export function facts(entries: Record<string, Content>): Html {
  const known = Object.entries(entries).filter(([, value]) => value);
  return html`<dl class="facts">${known.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;
}

export function postButton(action: string, formToken: string, label: Content, style = ""): Html {
  return html`<form method="post" action="${action}">
    <input type="hidden" name="form_token" value="${formToken}"><button class="button ${style}">${label}</button>
  </form>`;
}

export function heading(title: Content, subtitle?: Content): Html {
  return html`<div class="heading"><h1>${title}</h1>${subtitle && html`<p class="muted">${subtitle}</p>`}</div>`;
}

export function nextPage(path: string, label = "Next page"): Html {
  return html`<footer><a href="${path}" rel="next">${label}</a></footer>`;
}
