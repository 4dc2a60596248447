import { html } from "hono/html";
import { type ChannelOptions, createChannels } from "../../delivery/channels.ts";
import { Lanes } from "../../delivery/lanes/lanes.ts";
import { isHeld } from "../../delivery/lanes/state.ts";
import { readDestinations } from "../../delivery/rules/destinations.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { cureFor } from "../../notification/cures.ts";
import { endingOf } from "../../notification/ending.ts";
import type { Row } from "../../notification/row.ts";
import { otherSpelling } from "../../notification/spellings.ts";
import { cut } from "../../notification/text.ts";
import { together } from "../../runtime/database.ts";
import { startRun } from "../../runtime/run.ts";
import { type History, LEFTOVERS_SHOWN, readHistory } from "../../store/notifications/history.ts";
import { search } from "../../store/notifications/search.ts";
import { readTickOffset } from "../../store/queue/ticks.ts";
import { type ConsoleContext, integerQuery, ownPath, Refusal } from "../context.ts";
import { actionLinks } from "../parts/dead-letter-table.ts";
import { type Content, card, type Html, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { searchLink, statusTable } from "../parts/lists.ts";
import { STATE_NAMES } from "../parts/states.ts";
import { timelinePath } from "../paths.ts";
import { destinationsCard, detailsCard, occurrencesCard, recordsCard } from "../timeline/cards.ts";
import { explainEnding, explainRow } from "../timeline/explain.ts";
import { asClaimed, forecastFor, nextOccurrences, type Surroundings } from "../timeline/forecast.ts";
import { foretell } from "../timeline/foretell.ts";
import { explainFreeItem, findFirstOfGroup, timelineLink } from "../timeline/item.ts";
import { releaseButton } from "./holds.ts";

const OCCURRENCES_SHOWN = 5;

export async function showTimeline(c: ConsoleContext, options: ChannelOptions): Promise<Response> {
  const id = c.req.query("id") ?? "";
  const now = Date.now();
  const history = await c.var.db.run(readHistory(id));
  const { pending, leftovers, items } = history;
  if (!pending && history.records.length + leftovers.length === 0) {
    const other = otherSpelling(id);
    if (other && (await c.var.db.run(search(other, "", 10))).includes(other))
      return c.redirect(timelinePath(other), 303);
    const advice = "It was never inserted, its user was erased, or it ended longer ago than `RETENTION_DAYS`.";
    throw new Refusal(404, "Nothing is known under that id", advice);
  }

  // The explanation goes by the latest records, whichever are shown.
  const before = integerQuery(c, "before");
  const { records } = before === undefined ? history : await c.var.db.run(readHistory(id, before));
  const lists = [
    items.length > 0 && card("Items", statusTable(items, now), html`<small>Its message is made of these</small>`),
    leftovers.length > 0 &&
      card(
        leftovers.length > LEFTOVERS_SHOWN ? `Latest ${LEFTOVERS_SHOWN} leftovers` : "Leftovers",
        statusTable(leftovers.slice(0, LEFTOVERS_SHOWN), now),
        html`<small>What earlier occurrences still owe</small>`,
      ),
    recordsCard(id, records, now),
  ];
  const page = (body: Content) => show(c, { title: cut(id, 60), section: "Notifications", body });
  if (!pending) return page([ended(id, history, now), lists]);

  const { row, status } = pending;
  const title = heading(cut(row.title, 300), html`<code>${id}</code>`);
  if (row.digest_id !== null) {
    const taken = html`<p>The digest ${timelineLink(row.digest_id)} has taken this item. Its page says what happens next.</p>`;
    return page([
      title,
      verdict(status.state, taken),
      html`<div class="columns uneven"><div class="stack">${lists}</div>${detailsCard(row)}</div>`,
    ]);
  }
  const isFreeItem = row.digest !== null && row.next_fire_at !== null && !row.paused;
  const first = isFreeItem ? await findFirstOfGroup(c.var.db, row) : undefined;
  const surroundings = await readSurroundings(c, row, options, now);
  const forecast = forecastFor({ ...row, next_fire_at: first?.next_fire_at ?? row.next_fire_at }, surroundings);
  const isDead = status.state === "dead";
  const lane = !isDead && forecast.kind === "send" ? forecast.held?.lane : undefined;
  const hold = lane && isHeld(lane.state) ? lane : undefined;
  const occurrences = isDead ? [] : nextOccurrences(forecast, OCCURRENCES_SHOWN, now);
  const cure = isDead
    ? cureFor(row.error_code, row.dead_reason ?? "permanent")
    : hold && cureFor(hold.state.error_code);
  return page([
    title,
    verdict(status.state, [
      isFreeItem && html`<p>${explainFreeItem(row, first)}</p>`,
      html`<p>${explainRow(row, status, forecast, now)}</p>`,
      labelled("Last error", row.last_error && html`<code>${row.last_error}</code>`),
      labelled("Its lane's error", hold?.state.refusal && html`<code>${hold.state.refusal}</code>`),
      labelled("What happens next", foretell(row, status, forecast, now)),
      labelled("Cure", cure),
      isDead ? actionLinks({ id }, ownPath(c), id, "primary") : hold && releaseButton(hold.name, c.var.formToken),
    ]),
    html`<div class="columns uneven">
      <div class="stack">${destinationsCard(row, surroundings.destinations, history.records)}
        ${occurrences.length > 0 && occurrencesCard(occurrences, row)}${lists}</div>${detailsCard(row)}
    </div>`,
  ]);
}

function ended(id: string, { records, leftovers }: History, now: number): Content {
  const ending = endingOf(records, leftovers.length > 0);
  const { tag, user_id } = records.find((record) => record.tag ?? record.user_id) ?? leftovers[0] ?? {};
  const next = leftovers.length > 0 ? "Each leftover below has a timeline of its own." : "Nothing more is sent.";
  return [
    heading(id, [tag && ["Tag ", searchLink(tag), " "], user_id && ["User ", searchLink(user_id)]]),
    verdict(ending.kind, [html`<p>${explainEnding(ending, now)}</p>`, labelled("What happens next", next)]),
  ];
}

/** Reads a row's destinations and their lanes as a tick would, but takes no lease. */
async function readSurroundings(
  c: ConsoleContext,
  row: Row,
  options: ChannelOptions,
  now: number,
): Promise<Surroundings> {
  const run = startRun(c.env, options, now);
  const channels = createChannels(run, options);
  const destinations = await readDestinations(asClaimed(row, now), channels);
  const known = new Lanes(run, channels, { name: "console", runId: "" });
  const lanes = new Map(
    destinations.flatMap(({ id, route }) =>
      route instanceof InvalidInput ? [] : [[id, known.get(route.lane)] as const],
    ),
  );
  const [tickOffsetMs] = await c.var.db.run(together(readTickOffset(), known.read([...lanes.values()])));
  return { destinations, lanes, maxWaitMs: run.settings.maxWaitMs, tickOffsetMs, now };
}

function verdict(state: keyof typeof STATE_NAMES, body: Content): Html {
  const [tone, name] = STATE_NAMES[state];
  return html`<section class="verdict ${tone}"><h2>${name}</h2> ${body}</section>`;
}

function labelled(label: string, content: Content): Content {
  return content && html` <p><strong>${label}:</strong> ${content}</p> `;
}
