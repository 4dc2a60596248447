import { html } from "hono/html";
import { together } from "../../runtime/database.ts";
import { latestRecorded, readMatches, upNext } from "../../store/notifications/search.ts";
import type { ConsoleContext } from "../context.ts";
import { card, emptyState, heading } from "../parts/elements.ts";
import type { Page } from "../parts/layout.ts";
import { notificationTable } from "../parts/lists.ts";
import { pathTo } from "../paths.ts";

const BROWSED = 10;

export async function browsePage(c: ConsoleContext): Promise<Page> {
  const { db } = c.var;
  const now = Date.now();
  const [nextIds, sentIds] = await db.run(together(upNext(BROWSED), latestRecorded(BROWSED)));
  const [next, sent] = await db.run(together(readMatches(nextIds), readMatches(sentIds)));
  const body = [
    heading("Notifications", [
      "Search by id, tag, user, tenant or address to see why a notification did not arrive, and what happens next. ",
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
        : emptyState("No sends on record", "Every attempt leaves a record here, whatever its outcome."),
    ),
  ];
  return { title: "Notifications", section: "Notifications", body };
}
