import { html } from "hono/html";
import type { RowForecast } from "../../forecast/forecast.ts";
import { cureFor } from "../../notification/cures.ts";
import { endingOf } from "../../notification/ending.ts";
import type { Row } from "../../notification/row.ts";
import { cut } from "../../notification/text.ts";
import { withDates } from "../../operations/output.ts";
import { listActionsOn } from "../../store/actions.ts";
import { type History, LEFTOVERS_SHOWN, readHistory } from "../../store/notifications/history.ts";
import { findId, readMatches } from "../../store/notifications/search.ts";
import type { Status } from "../../store/notifications/status.ts";
import { type ConsoleContext, integerQuery, mayWrite, ownPath, Refusal } from "../context.ts";
import { rowActionLinks } from "../mend/row-actions.ts";
import { actionLinks } from "../parts/dead-letter-table.ts";
import { type Content, card, type Html, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { labels, notificationTable, searchLink, statusTable, timelineLink } from "../parts/lists.ts";
import { STATE_NAMES } from "../parts/states.ts";
import { timelinePath } from "../paths.ts";
import { copiesCard, detailsCard, recordsCard } from "../timeline/cards.ts";
import { destinationsCard } from "../timeline/destinations.ts";
import { explainEnding, explainRow } from "../timeline/explain.ts";
import { firstWait, foretell } from "../timeline/foretell.ts";
import { occurrencesCard } from "../timeline/occurrences.ts";
import { type Outlook, readOutlook } from "../timeline/outlook.ts";
import { actionTable } from "./actions.ts";
import { releaseButton } from "./holds.ts";

const ACTIONS_SHOWN = 10;

export async function showTimeline(c: ConsoleContext): Promise<Response> {
  const id = c.req.query("id") ?? "";
  const now = Date.now();
  const history = await c.var.db.run(readHistory(id));
  const { pending, leftovers, resends, items } = history;
  if (!pending && history.records.length + leftovers.length + resends.length + history.copies.length === 0) {
    const other = await c.var.db.run(findId(id));
    if (other !== undefined && other !== id) return c.redirect(timelinePath(other), 303);
    const advice =
      "The notification was never inserted, or its user was erased, or it ended longer ago than `RETENTION_DAYS`.";
    throw new Refusal(404, "Nothing is known under that id", advice);
  }

  // The explanation goes by the latest records, whichever are shown.
  const before = integerQuery(c, "before");
  const { records, copies } = before === undefined ? history : await c.var.db.run(readHistory(id, before));
  const zone = pending?.row.timezone ?? history.records.find((record) => record.zone)?.zone;
  const carried = pending ? [] : await c.var.db.run(readMatches(history.carried));
  const selectable = pending?.row ?? history.records.find((record) => record.tag ?? record.user_id ?? record.tenant);
  const actions = await c.var.db.run(listActionsOn({ ...selectable, id }, ACTIONS_SHOWN));
  const lists = [
    carried.length > 0 &&
      card(
        "Items",
        await notificationTable(c, carried, now),
        html`<small>This digest was made from these items</small>`,
      ),
    items.length > 0 &&
      card("Items", await statusTable(c, items, now), html`<small>This digest is made from these items</small>`),
    leftovers.length > 0 &&
      card(
        leftovers.length > LEFTOVERS_SHOWN ? `Latest ${LEFTOVERS_SHOWN} leftovers` : "Leftovers",
        await statusTable(c, leftovers.slice(0, LEFTOVERS_SHOWN), now),
        html`<small>What is still unsent from earlier occurrences</small>`,
      ),
    resends.length > 0 && card("To be sent again", await statusTable(c, resends, now)),
    recordsCard(id, records, zone, now),
    copies.length > 0 && copiesCard(id, copies, zone, mayWrite(c)),
    actions.length > 0 &&
      card(
        "Actions",
        actionTable(actions.map(withDates), now),
        html`<small>On this notification, or on its tag, user or tenant</small>`,
      ),
  ];
  const page = (body: Content) => show(c, { title: cut(id, 60), section: "Notifications", body });
  if (!pending) return page([ended(id, history, now), lists]);

  const { row, status } = pending;
  const outlook = await readOutlook(c, row, now);
  return page([
    heading(cut(row.title, 300), html`<code>${id}</code>`),
    standing(c, outlook, status, now),
    html`<div class="columns uneven">
      <div class="stack">${destinationsCard(outlook, history.records, now)}
        ${occurrencesCard(outlook, mayWrite(c), now)}${lists}</div>${detailsCard(row)}
    </div>`,
  ]);
}

function standing(c: ConsoleContext, outlook: Outlook, status: Status, now: number): Html {
  const { row, carrier, forecast, pausedTenant } = outlook;
  const { state } = row;
  const wait = forecast && firstWait(forecast);
  const cure =
    state === "dead"
      ? cureFor(carrier.mended ? "edited" : carrier.error_code, carrier.dead_reason ?? "permanent")
      : wait?.hold && cureFor(wait.hold.error_code);
  const suffix = carrier === row ? "" : " its digest";
  return verdict(state, [
    row.digest !== null && html`<p>${explainItem(row, forecast)}</p>`,
    pausedTenant &&
      html`<p>Its tenant, ${searchLink(row.tenant, "tenant")}, ${pausedTenant.resuming ? "was only partly resumed" : "is paused"}.</p>`,
    row.digest_id === null && html`<p>${explainRow(row, status, forecast, now)}</p>`,
    labelled(
      carrier.mended ? "Error before the edit" : "Last error",
      carrier.last_error && html`<code>${carrier.last_error}</code>`,
    ),
    labelled("Its lane's error", wait?.hold?.refusal && html`<code>${wait.hold.refusal}</code>`),
    labelled("What happens next", foretell(row, state, forecast, now)),
    labelled("Cure", cure),
    mayWrite(c) &&
      html`<div class="actions">
      ${state === "dead" && actionLinks({ id: carrier.id }, ownPath(c), suffix.trim() || row.id, "primary", suffix)}
      ${wait?.hold && wait.lane && releaseButton(c, wait.lane)}
      ${rowActionLinks(row, now)}
    </div>`,
  ]);
}

function explainItem({ digest, digest_id }: Row, forecast: RowForecast | undefined): Html {
  if (digest_id !== null) return html`The digest ${timelineLink(digest_id)} has taken this item.`;
  const lead = html`An item of the digest <code>${digest}</code>.`;
  return forecast?.goesWith
    ? html`${lead} It goes with ${timelineLink(forecast.goesWith)}, the earliest item with the same key, topic and destinations.`
    : html`${lead} When it is due, every item with the same key, topic and destinations goes with it.`;
}

function ended(id: string, { records, leftovers, resends }: History, now: number): Content {
  if (records.length + leftovers.length === 0) return heading(id, "It was sent, and its records have been pruned.");
  const ending = endingOf(records, leftovers.length > 0);
  const labelledBy = records.find((record) => record.tag ?? record.user_id ?? record.tenant) ?? leftovers[0] ?? {};
  const next =
    leftovers.length > 0
      ? "Each leftover below has a timeline of its own."
      : resends.length > 0
        ? "A copy of it is to be sent again: see below."
        : "Nothing more is sent.";
  return [
    heading(id, labels(labelledBy)),
    verdict(ending.kind, [html`<p>${explainEnding(ending, now)}</p>`, labelled("What happens next", next)]),
  ];
}

function verdict(state: keyof typeof STATE_NAMES, body: Content): Html {
  const [tone, name] = STATE_NAMES[state];
  return html`<section class="verdict ${tone}"><h2>${name}</h2> ${body}</section>`;
}

function labelled(label: string, content: Content): Content {
  return content && html` <p><strong>${label}:</strong> ${content}</p> `;
}
