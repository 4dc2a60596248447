import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import { together } from "../../runtime/database.ts";
import {
  latestRecorded,
  MOST_SCANNED,
  readMatches,
  search,
  searchWidely,
  upNext,
} from "../../store/notifications/search.ts";
import type { ConsoleContext } from "../context.ts";
import { number } from "../format.ts";
import { card, emptyState, heading, nextPage } from "../parts/elements.ts";
import { type Page, show } from "../parts/layout.ts";
import { notificationTable } from "../parts/lists.ts";
import { pathTo, timelinePath } from "../paths.ts";

const PAGE_SIZE = 50;
const BROWSED = 10;
/** An e-mail address, a URL or its host, a Slack channel, or a phone number. */
const LIKE_AN_ADDRESS = /@|^https?:|^[a-z\d.-]+\.[a-z]{2,}(\/|$)|^#|^[CDGUW][A-Z\d]+$|^\+\d/;
const WHAT_IS_FOUND = `Give a whole id, tag or user_id, in the same case. An id or a user also finds what was already
  delivered, until its records are pruned. A tag finds only pending notifications and dead letters, unless you use the link above.`;
const SCANNED = `Addresses, and the tags of what is finished, were looked for in up to ${number(MOST_SCANNED)} rows and
  the latest ${number(MOST_SCANNED)} records.`;

export async function showSearch(c: ConsoleContext): Promise<Response> {
  const { q: typed = "", after = "", wide } = c.req.query();
  if (typed === "") return show(c, await browsePage(c));

  // Spaces at either end are usually an accident of pasting, but an id may have them.
  const { db } = c.var;
  const exact = await db.run(search(typed, after, PAGE_SIZE + 1));
  const text = exact.length > 0 ? typed : typed.trim();
  const indexed = text === typed ? exact : await db.run(search(text, after, PAGE_SIZE + 1));
  if (after === "" && !wide && indexed.length === 1 && indexed[0] === text) return c.redirect(timelinePath(text), 303);

  const isWide = text !== "" && (Boolean(wide) || LIKE_AN_ADDRESS.test(text));
  const ids = isWide ? await db.run(searchWidely(addressIn(text), after, PAGE_SIZE + 1)) : indexed;
  const shown = await db.run(readMatches(ids.slice(0, PAGE_SIZE)));
  const results =
    shown.length === 0
      ? emptyState(
          isWide ? "Nothing has that id, tag, user or address" : "Nothing has that id, tag or user",
          !isWide && WHAT_IS_FOUND,
        )
      : [
          await notificationTable(c, shown, Date.now()),
          ids.length > PAGE_SIZE && nextPage(pathTo("/search", { q: text, wide, after: shown.at(-1)?.id })),
        ];
  const widen = html`<a href="${pathTo("/search", { q: text, wide: 1 })}">Look in addresses and finished notifications too</a>`;
  const body = [
    heading(`Results for “${cut(text, 255)}”`, [shown.length > 0 && "In order of id. ", isWide ? SCANNED : widen]),
    html`<section class="card">${results}</section>`,
  ];
  return show(c, { title: "Search", section: "Notifications", query: text, body });
}

/** An address may be pasted with its name, as in `Ada <ada@example.com>`. */
function addressIn(text: string): string {
  return /<([^<>]+@[^<>]+)>$/.exec(text)?.[1] ?? text;
}

async function browsePage(c: ConsoleContext): Promise<Page> {
  const { db } = c.var;
  const now = Date.now();
  const [nextIds, sentIds] = await db.run(together(upNext(BROWSED), latestRecorded(BROWSED)));
  const [next, sent] = await db.run(together(readMatches(nextIds), readMatches(sentIds)));
  const body = [
    heading("Notifications", [
      "Search by id, tag, user or address to see why one did not arrive, and what happens next. ",
      html`<a href="${pathTo("/waiting")}">See what waits for a lane.</a>`,
    ]),
    card(
      "Up next",
      next.length > 0
        ? await notificationTable(c, next, now)
        : emptyState("Nothing is scheduled", "Insert a row into notifications, or POST one to /v1/notifications."),
    ),
    card(
      "Latest sends",
      sent.length > 0
        ? await notificationTable(c, sent, now)
        : emptyState("Nothing has been sent", "Every attempt leaves a record here, whatever its outcome."),
    ),
  ];
  return { title: "Notifications", section: "Notifications", body };
}
