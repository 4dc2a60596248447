// The results for an address: whether it is suppressed, what is pending for it, and what became of each message to it.

import { html } from "hono/html";
import type { StoredRecord } from "../../notification/ending.ts";
import { groupBy } from "../../notification/group-by.ts";
import { type EndingForRecipient, endingFor, type Recipient } from "../../notification/recipient.ts";
import { isLive } from "../../notification/suppression.ts";
import { cut } from "../../notification/text.ts";
import { together } from "../../runtime/database.ts";
import { readMatches } from "../../store/notifications/search.ts";
import {
  type AddressedRow,
  findAddressedRecords,
  findAddressedRows,
  MOST_CANDIDATES,
  readSubjects,
} from "../../store/notifications/search-addresses.ts";
import { findSuppressions, type SuppressionRow } from "../../store/suppressions.ts";
import { type ConsoleContext, integerQuery } from "../context.ts";
import { number } from "../format.ts";
import { ago, type Content, card, type Html, nextPage, table } from "../parts/elements.ts";
import { labels, notificationTable, titledLink, untitledLink } from "../parts/lists.ts";
import { stateBadge } from "../parts/states.ts";
import { pathTo } from "../paths.ts";
import { PAGE_SIZE } from "./by-label.ts";

export async function searchByAddress(c: ConsoleContext, recipient: Recipient, text: string): Promise<Html[]> {
  const { db } = c.var;
  const { after, before_at, wide } = c.req.query();
  if ((after ?? before_at) !== undefined) return [];
  const [candidates, records, suppressions] = await db.run(
    together(findAddressedRows(recipient), findAddressedRecords(recipient), findSuppressions([recipient.address])),
  );
  const { rows, messages } = sortOut(recipient, candidates, records);

  const skip = integerQuery(c, "skip") ?? 0;
  const past = messages.slice(skip, skip + PAGE_SIZE);
  const [pending, subjects] = await db.run(
    together(
      readMatches(rows.slice(skip, skip + PAGE_SIZE).map(({ id }) => id)),
      readSubjects(past.map(({ record }) => [record.notification_id, record.occurrence_at])),
    ),
  );

  const now = Date.now();
  const titles = new Map(subjects.map(({ id, occurrence_at, title }) => [keyOf(id, occurrence_at), title]));
  const lines = past.map((one) => messageLine(one, titles.get(keyOfRecord(one.record)), now));
  const more = (all: unknown[], found: unknown[]) =>
    all.length > skip + PAGE_SIZE
      ? nextPage(pathTo("/search", { q: text, wide, skip: skip + PAGE_SIZE }), "Older")
      : found.length === MOST_CANDIDATES &&
        html`<footer>The search stops at ${number(MOST_CANDIDATES)} matches.</footer>`;
  const order = html`<small>Newest first</small>`;
  const isKnown = rows.length + messages.length + suppressions.length > 0;
  return [
    isKnown && (recipient.isMailbox || suppressions.length > 0) && suppressionNotice(recipient, suppressions, now),
    pending.length > 0 &&
      card(
        "Pending for this address",
        [await notificationTable(c, pending, now, recipient), more(rows, candidates)],
        order,
      ),
    lines.length > 0 &&
      card(
        "Past messages",
        [table(["Message", "For this address", "When", "Labels"], lines), more(messages, records)],
        order,
      ),
  ].filter((one) => one !== false);
}

/** An occurrence that has a row is past only once it has ended for this recipient. */
function sortOut(recipient: Recipient, candidates: AddressedRow[], records: StoredRecord[]) {
  const theirs = records.filter(({ destination, copies }) => recipient.isIn(destination) || recipient.isIn(copies));
  const messages = new Map([...groupBy(theirs, keyOfRecord)].map(([key, told]) => [key, endingFor(recipient, told)]));

  const rows = candidates.filter((row) => {
    if (!recipient.isIn(row.addresses)) return false;
    const key = keyOf(row.notification_id, row.occurrence_at);
    const kind = messages.get(key)?.kind;
    const hasEnded = kind !== undefined && ["delivered", "bounced", "complained", "skipped"].includes(kind);
    if (!hasEnded) messages.delete(key);
    // Text that is no mailbox, such as a host, may stand for several of a row's destinations.
    return !hasEnded || row.is_series === 1 || !recipient.isMailbox;
  });
  return { rows, messages: [...messages.values()].sort((a, b) => b.record.attempted_at - a.record.attempted_at) };
}

function keyOf(id: string, occurrenceAt: number | null): string {
  return `${occurrenceAt} ${id}`;
}

function keyOfRecord({ notification_id, occurrence_at }: StoredRecord): string {
  return keyOf(notification_id, occurrence_at);
}

function messageLine({ kind, record }: EndingForRecipient, title: string | undefined, now: number): Content[] {
  const { notification_id: id, channel, destination, copies, outcome, error_code, resent_from } = record;
  const why = kind === "skipped" && outcome === "delivered" ? "suppressed" : error_code;
  return [
    [
      title === undefined ? untitledLink(id) : titledLink({ id, title }),
      channel && html`<small>${channel} ${cut(destination ?? "", 80)}</small>`,
      channel && copies && html`<small>with copies to ${cut(copies, 160)}</small>`,
      resent_from !== null && html`<small>sent again</small>`,
    ],
    [stateBadge(kind), why && html`<small>${why}</small>`],
    ago(record.attempted_at, now),
    labels(record),
  ];
}

function suppressionNotice({ address }: Recipient, suppressions: SuppressionRow[], now: number): Html {
  const live = suppressions.filter((one) => isLive(one, now));
  if (live.length === 0) return html`<p class="notice good">${address} is not suppressed.</p>`;
  return html`<p class="notice warn">${address} is <a href="${pathTo("/suppressions", { q: address })}">suppressed</a>:
    ${live.map(describeSuppression).join("; ")}.</p>`;
}

function describeSuppression({ reason, topic, tenant }: SuppressionRow): string {
  return `${reason}, for ${topic || "everything"}${tenant && ` from ${tenant}`}`;
}
