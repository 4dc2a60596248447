import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import { cut } from "../../notification/text.ts";
import { constant, together } from "../../runtime/database.ts";
import type { Position } from "../../store/notifications/dead-letter-filter.ts";
import {
  countDeadLetters,
  endOfStretch,
  listCauses,
  listDeadLetters,
  type ReceiverCause,
} from "../../store/notifications/dead-letters.ts";
import { type ConsoleContext, integerQuery, mayWrite, ownPath } from "../context.ts";
import { counted, number } from "../format.ts";
import { actionLinks, deadLetterTable } from "../parts/dead-letter-table.ts";
import { ago, card, emptyState, type Html, heading, nextPage } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { tenantFilter } from "../parts/tenant-filter.ts";
import { pathTo, type Query, timelinePath } from "../paths.ts";
import { filterFor, isNarrowed, readSelection, type Selection } from "../selection.ts";
import { DEAD_BECAUSE } from "../timeline/explain.ts";

const PAGE_SIZE = 25;
/** A page looks at no more dead letters than this, however many there are. */
const STRETCH = 2000;
const CAUSES_SHOWN = 50;
const NONE = "A notification that the queue gives up on is kept here, with its cause, until you replay or discard it.";

export async function showDeadLetters(c: ConsoleContext): Promise<Response> {
  const now = Date.now();
  const selection = readSelection(c);
  const afterTime = integerQuery(c, "after_at");
  const after = afterTime === undefined ? undefined : { dead_at: afterTime, id: c.req.query("after_id") ?? "" };
  const skip = integerQuery(c, "skip") ?? 0;
  const wanted = { ...filterFor(selection, now), after };
  const through = await c.var.db.run(endOfStretch({ ids: wanted.ids, tenant: wanted.tenant, after }, STRETCH));
  const filter = { ...wanted, through };
  // The next page of the list has much the same causes, and does without them.
  const hasCauses = !after || c.req.query("causes") !== undefined;
  const [{ causes, total: causeCount }, total, letters] = await c.var.db.run(
    together(
      hasCauses ? listCauses(filter, CAUSES_SHOWN, skip) : constant({ causes: [], total: 0 }),
      hasCauses ? countDeadLetters(filter) : constant(0),
      listDeadLetters(filter, PAGE_SIZE + 1),
    ),
  );

  const from = (place: Position | undefined, more: Query = {}) =>
    pathTo("/dead-letters", { ...selection, after_at: place?.dead_at, after_id: place?.id, ...more });
  const shown = letters.slice(0, PAGE_SIZE);
  const narrowed = isNarrowed(selection) || after !== undefined;
  const isPart = Boolean(through ?? after);
  const subtitle = [
    isPart &&
      hasCauses &&
      `This page counts at most ${number(STRETCH)} of the ${after ? "older" : "latest"} dead letters. `,
    total > 0 &&
      `${counted(total, "dead letter")}, from ${counted(causeCount, "cause")}. Mend the cause first, then replay. `,
    through && html`<a href="${from(through, { causes: 1 })}">Look at older dead letters.</a> `,
    narrowed && html`<a href="${pathTo("/dead-letters")}">Back to all causes</a>`,
  ];
  // An action is on every dead letter that matches, and its preview counts them all.
  const all = (count: number) => (isPart ? "all" : `all ${number(count)}`);
  const back = mayWrite(c) ? ownPath(c) : undefined;
  const none = through ? "None among these" : narrowed ? "No such dead letters" : "No dead letters";

  const body = [
    heading(titleOf(selection), subtitle),
    (total > 0 || selection.tenant) &&
      html`<div class="toolbar">${tenantFilter("/dead-letters", selection)}
        ${back && isNarrowed(selection) && causeCount > 1 && actionLinks(selection, back, all(total), "", ` ${all(total)}`)}</div>`,
    causes.length > 0 &&
      html`<section class="card"><ul class="items">${causes.map((cause) => causeItem(cause, selection, { back, all, isPart }, now))}</ul>
        ${causeCount > skip + causes.length && nextPage(from(after, { causes: 1, skip: skip + CAUSES_SHOWN }), "More causes")}</section>`,
    shown.length > 0
      ? card(after ? "Older" : "Latest", [
          deadLetterTable(shown, now, back),
          letters.length > PAGE_SIZE && nextPage(from(shown.at(-1)), "Older dead letters"),
        ])
      : html`<div class="card">${emptyState(none, through ? lookFurther(selection) : NONE)}</div>`,
  ];
  return show(c, { title: "Dead letters", section: "Dead letters", body });
}

interface Offering {
  /** Where an action leads back to. A viewer has none. */
  back: string | undefined;
  all(count: number): string;
  /** Other dead letters than those that were counted may have the cause too. */
  isPart: boolean;
}

/** The command has no limit on how many dead letters it looks through. */
function lookFurther({ reason, error_code, lane, tenant }: Selection): Html {
  const flags = Object.entries({ reason, "error-code": error_code, lane, tenant }).flatMap(([name, value]) =>
    value === undefined ? [] : ` --${name} '${value.replaceAll("'", "'\\''")}'`,
  );
  return html`An older dead letter may match. To look through them all, run <code>duebell dead${flags}</code>`;
}

function titleOf({ lane, tenant }: Selection): string {
  return `Dead letters${lane ? ` on ${lane}` : ""}${tenant ? ` of ${tenant}` : ""}`;
}

function causeItem(cause: ReceiverCause, { tenant }: Selection, { back, all, isPart }: Offering, now: number): Html {
  const { reason, error_code, lane, receiver, url, series_id, count, last_dead_at, last_error } = cause;
  const selection = { reason, error_code: error_code ?? undefined, lane: lane ?? "", receiver, tenant };
  const onLane = lane && html` on <a href="${pathTo("/dead-letters", { lane, tenant })}"><code>${lane}</code></a>`;
  const series =
    series_id &&
    html`<p>The latest was left by the series <a href="${timelinePath(series_id)}">${series_id}</a>. A series that runs
      leaves a new dead letter at each occurrence, until you mend, pause or delete the series.</p>`;
  const name = error_code ?? reason;
  return html`<li>
    <strong class="count">${number(count)}${isPart && "+"}</strong>
    <div>
      <h2><a href="${pathTo("/dead-letters", selection)}">${name}</a></h2>
      <small>${DEAD_BECAUSE[reason]} (${reason})${onLane} · latest ${ago(last_dead_at, now)}</small>
      ${url && html`<p>To <code>${cut(url, 200)}</code></p>`}
      ${last_error && html`<p><code>${cut(last_error, 300)}</code></p>`}
      <p><strong>Cure:</strong> ${cureFor(error_code, reason)}</p>
      ${series}
    </div>
    ${back && actionLinks(selection, back, `${all(count)}: ${name}, ${reason}${lane ? `, on ${url ?? lane}` : ""}`)}
  </li>`;
}
