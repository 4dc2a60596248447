import { html } from "hono/html";
import { type ChannelOptions, createChannels } from "../../channels/registry.ts";
import { readDestinations } from "../../delivery/rules/destinations.ts";
import type { Row } from "../../notification/row.ts";
import { cut } from "../../notification/text.ts";
import { startRun } from "../../runtime/run.ts";
import { LEFTOVERS_SHOWN, readHistory } from "../../store/notifications/history.ts";
import { type ConsoleContext, integerQuery, Refusal } from "../context.ts";
import { actionLinks } from "../parts/dead-letter-table.ts";
import { type Content, card, type Html, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { rowTable, searchLink } from "../parts/lists.ts";
import { destinationsCard, detailsCard, recordsCard } from "../timeline/cards.ts";
import { type Explanation, explainGone, explainRow } from "../timeline/explain.ts";
import { asClaimed } from "../timeline/forecast.ts";
import { releaseButton } from "./holds.ts";

export async function showTimeline(c: ConsoleContext, options: ChannelOptions): Promise<Response> {
  const id = c.req.query("id") ?? "";
  const now = Date.now();
  const history = await c.var.db.run(readHistory(id, now));
  const { row, leftovers, hold } = history;
  const [latest] = history.records;
  if (!row && !latest && leftovers.length === 0) {
    const advice =
      "It was never inserted, was deleted before any send, or was delivered longer ago than `RETENTION_DAYS`.";
    throw new Refusal(404, "Nothing is known under that id", advice);
  }

  // The explanation goes by the latest records, whichever are shown.
  const before = integerQuery(c, "before");
  const { records } = before === undefined ? history : await c.var.db.run(readHistory(id, now, before));
  const lists = [
    leftovers.length > 0 &&
      card(
        leftovers.length > LEFTOVERS_SHOWN ? `Latest ${LEFTOVERS_SHOWN} leftovers` : "Leftovers",
        rowTable(leftovers.slice(0, LEFTOVERS_SHOWN), now),
        html`<small>What earlier occurrences still owe</small>`,
      ),
    recordsCard(id, records, now),
  ];
  const page = (body: Content) => show(c, { title: cut(id, 60), section: "Notifications", body });

  if (!row) {
    const labels = [
      latest?.tag && ["Tag ", searchLink(latest.tag), " "],
      latest?.user_id && ["User ", searchLink(latest.user_id)],
    ];
    return page([heading(id, labels), verdict(explainGone(history, now)), lists]);
  }

  const destinations = await readDestinations(asClaimed(row, now), createChannels(startRun(c.env, now), options));
  const actions =
    row.next_fire_at === null ? actionLinks({ id }, id, "primary") : hold && releaseButton(hold.lane, c.var.formToken);
  return page([
    heading(cut(row.title, 300), html`<code>${id}</code>`),
    verdict(explainRow(row, history, destinations, now), row, actions),
    html`<div class="columns uneven">
      <div class="stack">${destinationsCard(row, destinations, history.records)}${lists}</div>${detailsCard(row)}
    </div>`,
  ]);
}

function verdict({ tone, state, why, next, cure }: Explanation, row?: Row, actions?: Content): Html {
  return html`<section class="verdict ${tone}">
    <h2>${state}</h2>
    <p>${why}</p>
    ${row?.last_error && html`<p><strong>Last error:</strong> <code>${row.last_error}</code></p>`}
    <p><strong>What happens next:</strong> ${next}</p>
    ${cure && html`<p><strong>Cure:</strong> ${cure}</p>`}
    ${actions}
  </section>`;
}
