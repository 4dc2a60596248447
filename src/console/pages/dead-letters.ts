import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import { cut } from "../../notification/text.ts";
import { constant, together } from "../../runtime/database.ts";
import { type Cause, groupDeadLetters, listDeadLetters } from "../../store/notifications/dead-letters.ts";
import { type ConsoleContext, integerQuery } from "../context.ts";
import { counted, number } from "../format.ts";
import { actionLinks, deadLetterTable } from "../parts/dead-letter-table.ts";
import { ago, type Content, card, emptyState, type Html, heading, nextPage } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo } from "../paths.ts";
import { filterFor, readSelection } from "../selection.ts";
import { DEAD_BECAUSE } from "../timeline/explain.ts";

const PAGE_SIZE = 25;
const NONE = "A notification that the queue gives up on is kept here, with its cause, until you replay or discard it.";

export async function showDeadLetters(c: ConsoleContext): Promise<Response> {
  const now = Date.now();
  const selection = readSelection(c);
  const filter = filterFor(selection);
  const afterTime = integerQuery(c, "after_at");
  const after = afterTime === undefined ? undefined : { dead_at: afterTime, id: c.req.query("after_id") ?? "" };
  // Grouping reads every dead letter, so later pages do without it.
  const [causes, letters] = await c.var.db.run(
    together(after ? constant<Cause[]>([]) : groupDeadLetters(filter), listDeadLetters(filter, PAGE_SIZE + 1, after)),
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
    outcome(c),
    heading("Dead letters", subtitle),
    causes.length > 0 && html`<ul class="card items">${causes.map((cause) => causeItem(cause, now))}</ul>`,
    last
      ? card(after ? "Older" : "Latest", [
          deadLetterTable(shown, now, { actions: true }),
          letters.length > PAGE_SIZE && nextPage(older, "Older dead letters"),
        ])
      : html`<div class="card">${emptyState(narrowed ? "No such dead letters" : "No dead letters", NONE)}</div>`,
  ];
  return show(c, { title: "Dead letters", section: "Dead letters", body });
}

function causeItem({ reason, error_code, count, last_dead_at, last_error }: Cause, now: number): Html {
  const selection = { reason, error_code: error_code ?? undefined };
  const name = error_code ?? reason;
  return html`<li>
    <strong class="count">${number(count)}</strong>
    <div>
      <h2><a href="${pathTo("/dead-letters", selection)}">${name}</a></h2>
      <small>${DEAD_BECAUSE[reason]} (${reason}) · latest ${ago(last_dead_at, now)}</small>
      ${last_error && html`<p><code>${cut(last_error, 300)}</code></p>`}
      <p><strong>Cure:</strong> ${cureFor(error_code, reason)}</p>
    </div>
    ${actionLinks(selection, `all ${number(count)}: ${name}, ${reason}`)}
  </li>`;
}

/** What the action that led here did. Only numbers come from the address, so a link cannot put words on the page. */
function outcome(c: ConsoleContext): Content {
  const [replayed, discarded, remaining] = ["replayed", "discarded", "remaining"].map((name) => integerQuery(c, name));
  const changed = replayed ?? discarded;
  if (changed === undefined) return null;
  const sentences = [
    `${replayed === undefined ? "Discarded" : "Replayed"} ${counted(changed, "dead letter")}.`,
    replayed && "Sending starts at the next tick.",
    remaining && `One request could not take on the other ${number(remaining)}: do it again for those.`,
  ];
  return html`<p class="notice ${remaining ? "warn" : "good"}" role="status">${sentences.filter(Boolean).join(" ")}</p>`;
}
