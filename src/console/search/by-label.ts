// The results for an id, a tag, a user or a tenant, which indexes hold.

import { html } from "hono/html";
import { constant, together } from "../../runtime/database.ts";
import type { Label } from "../../store/notifications/labels.ts";
import {
  findId,
  findLabelledRecords,
  findLabelledRows,
  type Match,
  type Recorded,
  readMatches,
} from "../../store/notifications/search.ts";
import { type ConsoleContext, integerQuery } from "../context.ts";
import { capitalized } from "../format.ts";
import { type Content, card, nextPage } from "../parts/elements.ts";
import { LABEL_NAMES, LABELS, notificationTable } from "../parts/lists.ts";
import { searchPath } from "../paths.ts";
import { tagCard, tenantCard } from "./summaries.ts";

export const PAGE_SIZE = 50;
/** A series has many records, and takes one line. */
const RECORDS_A_PAGE = 500;

/** The same text may be one tenant's name and another tenant's user, so each label has lists of its own. */
export async function searchByLabel(c: ConsoleContext, text: string) {
  const { by, skip } = c.req.query();
  // `skip` is for a later page of the results for an address.
  const labels = skip ? [] : LABELS.filter((label) => label === (by ?? label));
  const [id, found] = await Promise.all([
    c.var.db.run(by === undefined ? findId(text) : constant(undefined)),
    Promise.all(labels.map((label) => cardsFor(c, label, text))),
  ]);
  return { id, cards: found.flat().filter(Boolean) };
}

/** A later page of one list leaves out the other. */
async function cardsFor(c: ConsoleContext, label: Label, text: string): Promise<Content[]> {
  const { db } = c.var;
  const { after, before_id = "" } = c.req.query();
  const beforeAt = integerQuery(c, "before_at");
  const before = beforeAt === undefined ? undefined : { attempted_at: beforeAt, id: before_id };
  const [rowIds, records] = await db.run(
    together(
      before ? constant<string[]>([]) : findLabelledRows(label, text, after ?? "", PAGE_SIZE + 1),
      after ? constant<Recorded[]>([]) : findLabelledRecords(label, text, before, RECORDS_A_PAGE),
    ),
  );
  const { recordedIds, last } = pageOf(records);
  const [pending, recorded] = await db.run(together(readMatches(rowIds.slice(0, PAGE_SIZE)), readMatches(recordedIds)));
  const finished = recorded.filter((match) => isFinishedBefore(match, before));

  const now = Date.now();
  const isKnown = rowIds.length + records.length > 0;
  const whose = `${capitalized(LABEL_NAMES[label])} ${text}`;
  return [
    label === "tenant" && (await tenantCard(c, text, isKnown, now)),
    label === "tag" && isKnown && !after && !before && (await tagCard(c, text)),
    pending.length > 0 &&
      card(
        `${whose}: pending, and dead letters`,
        [
          await notificationTable(c, pending, now),
          rowIds.length > PAGE_SIZE && nextPage(searchPath(text, label, { after: pending.at(-1)?.id })),
        ],
        html`<small>In order of id</small>`,
      ),
    (finished.length > 0 || last !== undefined) &&
      card(
        `${whose}: finished`,
        [
          finished.length > 0 && (await notificationTable(c, finished, now)),
          last && nextPage(searchPath(text, label, { before_at: last.attempted_at, before_id: last.id }), "Older"),
        ],
        html`<small>Newest first</small>`,
      ),
  ];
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
