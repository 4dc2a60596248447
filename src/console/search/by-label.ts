// The results for an id, a tag, a user or a tenant, which indexes hold.

import { html } from "hono/html";
import { constant, together } from "../../runtime/database.ts";
import {
  findId,
  findLabelledRecords,
  findLabelledRows,
  isTenant,
  type Match,
  type Recorded,
  readMatches,
} from "../../store/notifications/search.ts";
import { type ConsoleContext, integerQuery } from "../context.ts";
import { card, type Html, nextPage } from "../parts/elements.ts";
import { notificationTable } from "../parts/lists.ts";
import { pathTo } from "../paths.ts";

export const PAGE_SIZE = 50;
/** A series has many records, and takes one line. */
const RECORDS_A_PAGE = 500;

/** A later page of one list leaves out the other. */
export async function searchByLabel(c: ConsoleContext, text: string, wide: boolean) {
  const { db } = c.var;
  const { after, before_id = "", skip } = c.req.query();
  const beforeAt = integerQuery(c, "before_at");
  const before = beforeAt === undefined ? undefined : { attempted_at: beforeAt, id: before_id };
  const [id, tenant, rowIds, records] = await db.run(
    together(
      findId(text),
      isTenant(text),
      before || skip ? constant<string[]>([]) : findLabelledRows(text, after ?? "", PAGE_SIZE + 1),
      after || skip ? constant<Recorded[]>([]) : findLabelledRecords(text, wide, before, RECORDS_A_PAGE),
    ),
  );
  const { recordedIds, last } = pageOf(records);
  const [pending, recorded] = await db.run(together(readMatches(rowIds.slice(0, PAGE_SIZE)), readMatches(recordedIds)));
  const finished = recorded.filter((match) => isFinishedBefore(match, before));

  const now = Date.now();
  const later = (query: object) => pathTo("/search", { q: text, wide: wide ? 1 : null, ...query });
  const cards = [
    tenant && tenantCard(text),
    pending.length > 0 &&
      card(
        "Pending, and dead letters",
        [
          await notificationTable(c, pending, now),
          rowIds.length > PAGE_SIZE && nextPage(later({ after: pending.at(-1)?.id })),
        ],
        html`<small>In order of id</small>`,
      ),
    (finished.length > 0 || last !== undefined) &&
      card(
        "Finished",
        [
          finished.length > 0 && (await notificationTable(c, finished, now)),
          last && nextPage(later({ before_at: last.attempted_at, before_id: last.id }), "Older"),
        ],
        html`<small>Newest first</small>`,
      ),
  ];
  return { id, cards: cards.filter((one) => one !== false) };
}

/** `last` is the last record that the page covers, if there may be more. */
function pageOf(records: Recorded[]): { recordedIds: string[]; last: Recorded | undefined } {
  const ids = [...new Set(records.map(({ id }) => id))];
  const firstLeftOut = records.findIndex(({ id }) => id === ids[PAGE_SIZE]);
  const last = firstLeftOut > 0 ? records[firstLeftOut - 1] : records[RECORDS_A_PAGE - 1];
  return { recordedIds: ids.slice(0, PAGE_SIZE), last };
}

/** One with a later record was on an earlier page. */
function isFinishedBefore(match: Match, before: Recorded | undefined): boolean {
  if (!("ending" in match)) return false;
  return (
    !before ||
    match.latest_at < before.attempted_at ||
    (match.latest_at === before.attempted_at && match.id < before.id)
  );
}

function tenantCard(tenant: string): Html {
  const link = (page: string, label: string) => html`<a class="button" href="${pathTo(page, { tenant })}">${label}</a>`;
  return card(
    `The tenant ${tenant}`,
    false,
    html`<div class="actions">${link("/dead-letters", "Dead letters")}${link("/waiting", "Waiting")}
      ${link("/suppressions", "Suppressions")}${link("/tenant/pause", "Pause all…")}${link("/tenant/resume", "Resume all…")}</div>`,
  );
}
