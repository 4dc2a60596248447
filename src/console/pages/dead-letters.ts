import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import { cut } from "../../notification/text.ts";
import { constant, together } from "../../runtime/database.ts";
import { type Cause, groupDeadLetters, listDeadLetters } from "../../store/notifications/dead-letters.ts";
import { type ConsoleContext, integerQuery, ownPath } from "../context.ts";
import { counted, number } from "../format.ts";
import { actionLinks, deadLetterTable } from "../parts/dead-letter-table.ts";
import { ago, card, emptyState, type Html, heading, nextPage } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { filterFor, readSelection } from "../selection.ts";
import { DEAD_BECAUSE } from "../timeline/explain.ts";

const PAGE_SIZE = 25;
const NONE = "A notification that the queue gives up on is kept here, with its cause, until you replay or discard it.";

export async function showDeadLetters(c: ConsoleContext): Promise<Response> {
  const now = Date.now();
  const selection = readSelection(c);
  const filter = filterFor(selection, now);
  const afterTime = integerQuery(c, "after_at");
  const after = afterTime === undefined ? undefined : { dead_at: afterTime, id: c.req.query("after_id") ?? "" };
  // Grouping reads every dead letter, so later pages do without it.
  const [causes, letters] = await c.var.db.run(
    together(
      after ? constant<Cause[]>([]) : groupDeadLetters(filter, true),
      listDeadLetters(filter, PAGE_SIZE + 1, after),
    ),
  );

  const shown = letters.slice(0, PAGE_SIZE);
  const last = shown.at(-1);
  const older = pathTo("/dead-letters", { ...selection, after_at: last?.dead_at, after_id: last?.id });
  const total = causes.reduce((sum, { count }) => sum + count, 0);
  const narrowed = selection.reason !== undefined || after !== undefined;
  const subtitle = narrowed
    ? html`<a href="${pathTo("/dead-letters")}">Back to all causes</a>`
    : total > 0 &&
      `${counted(total, "dead letter")}, from ${counted(causes.length, "cause")}. Mend the cause first, then replay.`;

  const body = [
    heading("Dead letters", subtitle),
    causes.length > 0 && html`<ul class="card items">${causes.map((cause) => causeItem(cause, ownPath(c), now))}</ul>`,
    last
      ? card(after ? "Older" : "Latest", [
          deadLetterTable(shown, now, ownPath(c)),
          letters.length > PAGE_SIZE && nextPage(older, "Older dead letters"),
        ])
      : html`<div class="card">${emptyState(narrowed ? "No such dead letters" : "No dead letters", NONE)}</div>`,
  ];
  return show(c, { title: "Dead letters", section: "Dead letters", body });
}

function causeItem(cause: Cause, back: string, now: number): Html {
  const { reason, error_code, lane, series_id, count, last_dead_at, last_error } = cause;
  const selection = { reason, error_code: error_code ?? undefined, lane: lane ?? "" };
  const series =
    series_id &&
    html`<p>The latest was left by the series <a href="${timelinePath(series_id)}">${series_id}</a>. A series that runs
      leaves one at each occurrence, until you mend, pause or delete it.</p>`;
  const name = error_code ?? reason;
  return html`<li>
    <strong class="count">${number(count)}</strong>
    <div>
      <h2><a href="${pathTo("/dead-letters", selection)}">${name}</a></h2>
      <small>${DEAD_BECAUSE[reason]} (${reason})${lane && html` on <code>${lane}</code>`} · latest ${ago(last_dead_at, now)}</small>
      ${last_error && html`<p><code>${cut(last_error, 300)}</code></p>`}
      <p><strong>Cure:</strong> ${cureFor(error_code, reason)}</p>
      ${series}
    </div>
    ${actionLinks(selection, back, `all ${number(count)}: ${name}, ${reason}${lane ? `, on ${lane}` : ""}`)}
  </li>`;
}
