import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import { replayOutlook } from "../../operations/replay-outlook.ts";
import { constant, together } from "../../runtime/database.ts";
import { nextTickAfter } from "../../schedule/time.ts";
import { type AlikeDeadLetters, surveyDeadLetters } from "../../store/notifications/change-dead-letters.ts";
import {
  countWithOtherCause,
  listCauses,
  listDeadLetters,
  type ReceiverCause,
} from "../../store/notifications/dead-letters.ts";
import { readTickOffset } from "../../store/ticks.ts";
import { actionPath } from "../actions.ts";
import { type ConsoleContext, ownPath } from "../context.ts";
import { counted, number, utc } from "../format.ts";
import { deadLetterTable } from "../parts/dead-letter-table.ts";
import { type Content, card, emptyState, type Html, heading, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { addQuery } from "../paths.ts";
import { filterFor, filterToDiscard, type Selection } from "../selection.ts";

const PREVIEWED = 20;

const ACTIONS = {
  replay: { verb: "Replay", toFilter: filterFor, describe: describeReplay },
  discard: { verb: "Discard", toFilter: filterToDiscard, describe: describeDiscard },
};

export async function showPreview(c: ConsoleContext, action: keyof typeof ACTIONS, selection: Selection, back: string) {
  const { verb, toFilter, describe } = ACTIONS[action];
  const now = Date.now();
  const filter = toFilter(selection, now);
  const [groups, letters, { causes, total }, keptCount, offsetMs] = await c.var.db.run(
    together(
      surveyDeadLetters(filter, now),
      listDeadLetters(filter, PREVIEWED),
      listCauses(filter, PREVIEWED),
      filter.aloneInCause ? countWithOtherCause(filterFor(selection, now)) : constant(0),
      readTickOffset(),
    ),
  );
  const kept =
    keptCount > 0 &&
    html`<strong>${counted(keptCount, "dead letter")} with this cause also failed at another destination, or had its destinations edited</strong>, and
      will stay. <a href="${addQuery(ownPath(c), { with_other_cause: 1 })}">Discard those too</a>`;
  const [newest] = letters;
  if (!newest) {
    const advice = kept || html`It has been replayed or discarded since. <a href="${back}">See what is left.</a>`;
    const body = [heading(verb), html`<div class="card">${emptyState(`Nothing to ${action}`, advice)}</div>`];
    return show(c, { title: verb, section: "Dead letters", body });
  }

  const count = sumOf(groups, "count");
  const label = `${verb} ${counted(count, "dead letter")}`;
  // What dies or is edited after this moment was not previewed, and so is left alone.
  const updated_until = Math.max(...groups.map(({ updated_at }) => updated_at));
  const confirm = actionPath(`/dead-letters/${action}`, {
    ...selection,
    until: newest.dead_at + 1,
    updated_until,
    back,
  });
  const effects = [...describe(groups, nextTickAfter(now, offsetMs), ownPath(c)), kept];
  const body = [
    question(c, {
      title: `${label}?`,
      effects,
      confirm: { label, action: confirm, isFinal: action === "discard" },
      back,
    }),
    count > 1 &&
      card(
        total > causes.length ? `The commonest ${causes.length} of ${number(total)} causes` : "Causes",
        causesTable(causes),
      ),
    card(
      count > letters.length ? `The latest ${letters.length} of ${number(count)}` : "Preview",
      deadLetterTable(letters, now),
      html`<small>Nothing has changed yet</small>`,
    ),
  ];
  return show(c, { title: label, section: "Dead letters", body });
}

function describeReplay(groups: AlikeDeadLetters[], nextTickAt: number, path: string): Content[] {
  const { matched, expired, paused, outside_window, openings } = replayOutlook(groups, nextTickAt);
  const prompt = matched - paused - outside_window;
  const invalid = groups.reduce((sum, { reason, count }) => sum + (reason === "invalid" ? count : 0), 0);
  const others = sumOf(groups, "with_other_cause");
  const are = (count: number) => `${number(count)} ${count === 1 ? "is" : "are"}`;
  const [first, last] = openings ?? [];
  const opens = first && last && (first === last ? `at ${utc(first)}` : `between ${utc(first)} and ${utc(last)}`);
  const withoutExpired = html`<a href="${addQuery(path, { skip_expired: 1 })}">Leave out the expired</a>`;
  return [
    prompt > 0 &&
      `${are(prompt)} tried from the next tick on. If a lane is held or busy, its sends wait until the lane can take them.`,
    paused > 0 &&
      html`<strong>${are(paused)} paused</strong>, and will go only once resumed. That includes any whose tenant has a standing pause.`,
    outside_window > 0 &&
      html`<strong>${are(outside_window)} outside the send window</strong>, and will go when it opens, ${opens}.`,
    expired > 0 &&
      html`<strong>${are(expired)} past expiry</strong>, and will be sent all the same. ${expired < matched && withoutExpired}`,
    invalid > 0 &&
      html`<strong>${are(invalid)} invalid</strong>: unless you have mended the row, it is a dead letter again at once.`,
    others > 0 &&
      `${number(others)} also failed at another destination, or had a destination edited, and will be tried there too.`,
    "Each gets a fresh set of retries. A destination that has already accepted is not sent to again.",
  ];
}

function describeDiscard(groups: AlikeDeadLetters[]): Content[] {
  const [leftovers, others] = [sumOf(groups, "pending_leftovers"), sumOf(groups, "with_other_cause")];
  return [
    `What is discarded is deleted for good, and never sent. Discarding a leftover leaves its series running, but a series
      that is itself a dead letter ends here.`,
    others > 0 &&
      html`<strong>${number(others)} also failed at another destination, or had a destination edited</strong>. That destination will not get the message either.`,
    leftovers > 0 &&
      html`<strong>This also cancels ${counted(leftovers, "pending leftover")}</strong> of the series that you discard.`,
  ];
}

function sumOf(groups: AlikeDeadLetters[], figure: "count" | "pending_leftovers" | "with_other_cause"): number {
  return groups.reduce((sum, group) => sum + group[figure], 0);
}

function causesTable(causes: ReceiverCause[]): Html {
  const lines = causes.map(({ lane, url, error_code, reason, count }) => [
    [lane ?? "No lane", url && html`<small>${cut(url, 120)}</small>`],
    html`<code>${error_code}</code><small>${reason}</small>`,
    number(count),
  ]);
  return table(["Lane", "Error", "Dead letters"], lines);
}
