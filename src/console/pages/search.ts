import { html } from "hono/html";
import { readRecipient } from "../../notification/recipient.ts";
import { cut } from "../../notification/text.ts";
import { MOST_SCANNED } from "../../store/notifications/search.ts";
import type { ConsoleContext } from "../context.ts";
import { number } from "../format.ts";
import { emptyState, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { searchByAddress } from "../search/by-address.ts";
import { searchByLabel } from "../search/by-label.ts";
import { browsePage } from "./browse.ts";

/** An e-mail address, a URL or its host, a Slack channel, or a phone number. */
const LIKE_AN_ADDRESS = /@|^(https?|mailto):|^[\p{L}\d.-]+\.\p{L}{2,}(\/|$)|^#|^[CDGUW][A-Z\d]+$|^\+\d/u;
const LONGEST_ADDRESS = 2048;
const WHAT_IS_FOUND = `Give a whole id, tag, user_id or tenant. Upper and lower case must match. A delivered notification is found until its
  records are pruned.`;
const SCANNED = `Addresses were looked for in up to ${number(MOST_SCANNED)} rows and the latest ${number(MOST_SCANNED)} records.`;

export async function showSearch(c: ConsoleContext): Promise<Response> {
  const { q: typed = "", by, wide } = c.req.query();
  if (typed === "") return show(c, await browsePage(c));

  // Spaces at either end are usually an accident of pasting, but an id may have them.
  const exact = await searchByLabel(c, typed);
  const text = exact.id !== undefined || exact.cards.length > 0 ? typed : typed.trim();
  const { id, cards } = text === typed ? exact : await searchByLabel(c, text);

  const mayBeAddress = Boolean(wide) || (by === undefined && LIKE_AN_ADDRESS.test(text));
  const isWide = text !== "" && text.length <= LONGEST_ADDRESS && mayBeAddress;
  const results = [...cards, ...(isWide ? await searchByAddress(c, readRecipient(text), text) : [])];
  if (id !== undefined && !wide && results.length === 0) return c.redirect(timelinePath(id), 303);

  const widen = html`<a href="${pathTo("/search", { q: text, wide: 1 })}">Look in addresses too</a>`;
  const nothing = emptyState(
    isWide ? "Nothing has that id, tag, user, tenant or address" : "Nothing has that id, tag, user or tenant",
    !isWide && WHAT_IS_FOUND,
  );
  const body = [
    heading(`Results for “${cut(text, 255)}”`, isWide ? SCANNED : widen),
    id !== undefined &&
      html`<p class="notice info">That is the id of <a href="${timelinePath(id)}">a notification</a>.</p>`,
    results,
    id === undefined && results.length === 0 && html`<section class="card">${nothing}</section>`,
  ];
  return show(c, { title: "Search", section: "Notifications", query: text, body });
}
