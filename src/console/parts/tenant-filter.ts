import { html } from "hono/html";
import { pathTo } from "../paths.ts";
import type { Html } from "./elements.ts";

/** Narrows a list to one tenant, and keeps the rest of what it was narrowed to. */
export function tenantFilter<Narrowing extends { tenant?: string }>(
  page: string,
  { tenant, ...kept }: Narrowing,
): Html {
  const hidden = Object.entries(kept).map(
    ([name, value]) => value !== undefined && html`<input type="hidden" name="${name}" value="${value}">`,
  );
  return html`<form class="actions" action="${pathTo(page)}">${hidden}
    <input name="tenant" value="${tenant}" aria-label="Tenant" placeholder="Every tenant" autocapitalize="off" spellcheck="false">
    <button class="button">Filter</button>
  </form>`;
}
