import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import { together } from "../../runtime/database.ts";
import { latestRecords, search, upNext } from "../../store/notifications/search.ts";
import type { ConsoleContext } from "../context.ts";
import { card, emptyState, heading, nextPage } from "../parts/elements.ts";
import { type Page, show } from "../parts/layout.ts";
import { notificationTable, rowTable } from "../parts/lists.ts";
import { pathTo, timelinePath } from "../paths.ts";

const PAGE_SIZE = 50;
const BROWSED = 10;
const WHAT_IS_FOUND = `Give a whole id, tag or user_id, in the same case. An id or a user also finds what was already
  delivered, until its records are pruned. A tag finds only pending notifications and dead letters.`;

export async function showSearch(c: ConsoleContext): Promise<Response> {
  const { q: typed = "", after = "" } = c.req.query();
  if (typed === "") return show(c, await browsePage(c));

  // Spaces at either end are usually an accident of pasting, but an id may have them.
  const find = (text: string) => c.var.db.run(search(text, after, PAGE_SIZE + 1));
  const exact = await find(typed);
  const text = exact.length > 0 ? typed : typed.trim();
  const matches = text === typed ? exact : await find(text);
  if (after === "" && matches.length === 1 && matches[0]?.id === text) return c.redirect(timelinePath(text), 303);

  const shown = matches.slice(0, PAGE_SIZE);
  const results =
    shown.length === 0
      ? emptyState("Nothing has that id, tag or user", WHAT_IS_FOUND)
      : [
          notificationTable(shown, Date.now()),
          matches.length > PAGE_SIZE && nextPage(pathTo("/search", { q: text, after: shown.at(-1)?.id })),
        ];
  const body = [
    heading(
      `Results for “${cut(text, 255)}”`,
      shown.length > 0 && "In order of id. A tag does not find delivered one-shots.",
    ),
    html`<section class="card">${results}</section>`,
  ];
  return show(c, { title: "Search", section: "Notifications", query: text, body });
}

async function browsePage(c: ConsoleContext): Promise<Page> {
  const now = Date.now();
  const [rows, records] = await c.var.db.run(together(upNext(BROWSED), latestRecords(BROWSED)));
  const sends = records.map((record) => ({ id: record.notification_id, record }));
  const body = [
    heading("Notifications", "Search by id, tag or user to see why one did not arrive, and what happens next."),
    card(
      "Up next",
      rows.length > 0
        ? rowTable(rows, now)
        : emptyState("Nothing is scheduled", "Insert a row into notifications, or POST one to /v1/notifications."),
    ),
    card(
      "Latest sends",
      sends.length > 0
        ? notificationTable(sends, now)
        : emptyState("Nothing has been sent", "Every attempt leaves a record here, whatever its outcome."),
    ),
  ];
  return { title: "Notifications", section: "Notifications", body };
}
