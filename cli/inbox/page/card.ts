import { html } from "hono/html";

export type Markup = ReturnType<typeof html>;

export interface Card {
  address: string;
  at: number;
  badges: unknown[];
  content: unknown[];
}

/** By its `id`, the page's script tells a new card from one that it has. */
export function renderCard(id: string, { address, at, badges, content }: Card): Markup {
  const time = new Date(at);
  return html`<article id="${id}">
    <header>
      <b>${address}</b>${badges}
      <time datetime="${time.toISOString()}">${time.toLocaleTimeString("en-GB")}</time>
    </header>
    ${content}
  </article>`;
}

export function badge(label: string, tone = ""): Markup {
  return html`<span class="badge ${tone}">${label}</span>`;
}

/** An address that a browser would run, such as `javascript:`, stays text. */
export function link(url: string | undefined, label: unknown, style = ""): Markup {
  return url && /^(https?|mailto):/i.test(url)
    ? html`<a class="${style}" href="${url}" target="_blank" rel="noreferrer">${label}</a>`
    : html`<span class="${style}">${label}</span>`;
}
