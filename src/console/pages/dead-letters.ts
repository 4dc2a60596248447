import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import { cut } from "../../notification/text.ts";
import { constant, together } from "../../runtime/database.ts";
import {
  countDeadLetters,
  listCauses,
  listDeadLetters,
  type ReceiverCause,
} from "../../store/notifications/dead-letters.ts";
import { type ConsoleContext, integerQuery, ownPath } from "../context.ts";
import { counted, number } from "../format.ts";
import { actionLinks, deadLetterTable } from "../parts/dead-letter-table.ts";
import { ago, card, emptyState, type Html, heading, nextPage } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { tenantFilter } from "../parts/tenant-filter.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { filterFor, isNarrowed, readSelection, type Selection } from "../selection.ts";
import { DEAD_BECAUSE } from "../timeline/explain.ts";

const PAGE_SIZE = 25;
const CAUSES_SHOWN = 50;
const NONE = "A notification that the queue gives up on is kept here, with its cause, until you replay or discard it.";

export async function showDeadLetters(c: ConsoleContext): Promise<Response> {
  const now = Date.now();
  const selection = readSelection(c);
  const filter = filterFor(selection, now);
  const afterTime = integerQuery(c, "after_at");
  const after = afterTime === undefined ? undefined : { dead_at: afterTime, id: c.req.query("after_id") ?? "" };
  const skip = integerQuery(c, "skip") ?? 0;
  // Grouping and counting read every dead letter, so later pages do without.
  const [{ causes, total: causeCount }, total, letters] = await c.var.db.run(
    together(
      after ? constant({ causes: [], total: 0 }) : listCauses(filter, CAUSES_SHOWN, skip),
      after ? constant(0) : countDeadLetters(filter),
      listDeadLetters(filter, PAGE_SIZE + 1, after),
    ),
  );

  const shown = letters.slice(0, PAGE_SIZE);
  const last = shown.at(-1);
  const older = pathTo("/dead-letters", { ...selection, after_at: last?.dead_at, after_id: last?.id });
  const moreCauses = pathTo("/dead-letters", { ...selection, skip: skip + CAUSES_SHOWN });
  const narrowed = isNarrowed(selection) || after !== undefined;
  const subtitle = [
    total > 0 &&
      `${counted(total, "dead letter")}, from ${counted(causeCount, "cause")}. Mend the cause first, then replay. `,
    narrowed && html`<a href="${pathTo("/dead-letters")}">Back to all causes</a>`,
  ];

  const body = [
    heading(titleOf(selection), subtitle),
    (total > 0 || selection.tenant) &&
      html`<div class="toolbar">${tenantFilter("/dead-letters", selection)}
        ${isNarrowed(selection) && causeCount > 1 && actionLinks(selection, ownPath(c), `all ${number(total)}`, "", ` all ${number(total)}`)}</div>`,
    causes.length > 0 &&
      html`<section class="card"><ul class="items">${causes.map((cause) => causeItem(cause, selection, ownPath(c), now))}</ul>
        ${causeCount > skip + causes.length && nextPage(moreCauses, "More causes")}</section>`,
    last
      ? card(after ? "Older" : "Latest", [
          deadLetterTable(shown, now, ownPath(c)),
          letters.length > PAGE_SIZE && nextPage(older, "Older dead letters"),
        ])
      : html`<div class="card">${emptyState(narrowed ? "No such dead letters" : "No dead letters", NONE)}</div>`,
  ];
  return show(c, { title: "Dead letters", section: "Dead letters", body });
}

function titleOf({ lane, tenant }: Selection): string {
  return `Dead letters${lane ? ` on ${lane}` : ""}${tenant ? ` of ${tenant}` : ""}`;
}

function causeItem(cause: ReceiverCause, { tenant }: Selection, back: string, now: number): Html {
  const { reason, error_code, lane, receiver, url, series_id, count, last_dead_at, last_error } = cause;
  const selection = { reason, error_code: error_code ?? undefined, lane: lane ?? "", receiver, tenant };
  const onLane = lane && html` on <a href="${pathTo("/dead-letters", { lane, tenant })}"><code>${lane}</code></a>`;
  const series =
    series_id &&
    html`<p>The latest was left by the series <a href="${timelinePath(series_id)}">${series_id}</a>. A series that runs
      leaves one at each occurrence, until you mend, pause or delete it.</p>`;
  const name = error_code ?? reason;
  return html`<li>
    <strong class="count">${number(count)}</strong>
    <div>
      <h2><a href="${pathTo("/dead-letters", selection)}">${name}</a></h2>
      <small>${DEAD_BECAUSE[reason]} (${reason})${onLane} · latest ${ago(last_dead_at, now)}</small>
      ${url && html`<p>To <code>${cut(url, 200)}</code></p>`}
      ${last_error && html`<p><code>${cut(last_error, 300)}</code></p>`}
      <p><strong>Cure:</strong> ${cureFor(error_code, reason)}</p>
      ${series}
    </div>
    ${actionLinks(selection, back, `all ${number(count)}: ${name}, ${reason}${lane ? `, on ${url ?? lane}` : ""}`)}
  </li>`;
}
