import { html } from "hono/html";
import { replayOutlook } from "../../monitoring/replay-outlook.ts";
import { together } from "../../runtime/database.ts";
import { nextTickAfter } from "../../schedule/time.ts";
import { type AlikeDeadLetters, surveyDeadLetters } from "../../store/notifications/change-dead-letters.ts";
import { listDeadLetters } from "../../store/notifications/dead-letters.ts";
import { readTickOffset } from "../../store/queue/ticks.ts";
import { actionPath } from "../actions.ts";
import { type ConsoleContext, ownPath } from "../context.ts";
import { counted, number, utc } from "../format.ts";
import { deadLetterTable } from "../parts/dead-letter-table.ts";
import { type Content, card, emptyState, type Html, heading, postButton, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { addQuery } from "../paths.ts";
import { filterFor, type Selection } from "../selection.ts";

const PREVIEWED = 20;

const ACTIONS = {
  replay: { verb: "Replay", tone: "info", style: "primary", describe: describeReplay },
  discard: { verb: "Discard", tone: "bad", style: "danger", describe: describeDiscard },
};

export async function showPreview(c: ConsoleContext, action: keyof typeof ACTIONS, selection: Selection, back: string) {
  const { verb, tone, style, describe } = ACTIONS[action];
  const now = Date.now();
  const filter = filterFor(selection, now);
  const [groups, letters, offsetMs] = await c.var.db.run(
    together(surveyDeadLetters(filter, now), listDeadLetters(filter, PREVIEWED), readTickOffset()),
  );
  const [newest] = letters;
  if (!newest) {
    const advice = html`It has been replayed or discarded since. <a href="${back}">See what is left.</a>`;
    const body = [heading(verb), html`<div class="card">${emptyState(`Nothing to ${action}`, advice)}</div>`];
    return show(c, { title: verb, section: "Dead letters", body });
  }

  const count = groups.reduce((sum, group) => sum + group.count, 0);
  const label = `${verb} ${counted(count, "dead letter")}`;
  // What dies after this moment was not previewed, and so is left alone.
  const confirm = actionPath(`/dead-letters/${action}`, { ...selection, until: newest.dead_at + 1, back });
  const paragraphs = describe(groups, nextTickAfter(now, offsetMs), ownPath(c)).map(
    (text) => text && html`<p>${text}</p>`,
  );
  const body = [
    html`<section class="verdict ${tone}">
      <h1>${label}?</h1>
      ${paragraphs}
      <div class="actions">${postButton(confirm, c.var.formToken, label, style)}<a class="button" href="${back}">Cancel</a></div>
    </section>`,
    count > 1 && card("Causes", causesTable(groups)),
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
  const are = (count: number) => `${number(count)} ${count === 1 ? "is" : "are"}`;
  const [first, last] = openings ?? [];
  const opens = first && last && (first === last ? `at ${utc(first)}` : `between ${utc(first)} and ${utc(last)}`);
  const withoutExpired = html`<a href="${addQuery(path, { skip_expired: 1 })}">Leave out the expired</a>`;
  return [
    prompt > 0 && `${are(prompt)} tried from the next tick on, or if a lane is held or busy, when it has room.`,
    paused > 0 && html`<strong>${are(paused)} paused</strong>, and will go only once resumed.`,
    outside_window > 0 &&
      html`<strong>${are(outside_window)} outside the send window</strong>, and will go when it opens, ${opens}.`,
    expired > 0 &&
      html`<strong>${are(expired)} past expiry</strong>, and will be sent all the same. ${expired < matched && withoutExpired}`,
    invalid > 0 &&
      html`<strong>${are(invalid)} invalid</strong>: unless you have mended the row, it is a dead letter again at once.`,
    "Each gets a fresh set of retries. A destination that has already accepted is not sent to again.",
  ];
}

function describeDiscard(groups: AlikeDeadLetters[]): Content[] {
  const leftovers = groups.reduce((sum, group) => sum + group.pending_leftovers, 0);
  return [
    `What is discarded is deleted for good, and never sent. Discarding a leftover leaves its series running, but a series
      that is itself a dead letter ends here.`,
    leftovers > 0 &&
      html`<strong>This also cancels ${counted(leftovers, "pending leftover")}</strong> of such a series.`,
  ];
}

function causesTable(groups: AlikeDeadLetters[]): Html {
  const causes = new Map<string, AlikeDeadLetters>();
  for (const group of groups) {
    const key = JSON.stringify([group.reason, group.error_code, group.lane]);
    causes.set(key, { ...group, count: group.count + (causes.get(key)?.count ?? 0) });
  }
  const lines = [...causes.values()].map(({ lane, error_code, reason, count }) => [
    lane ?? "No lane",
    html`<code>${error_code}</code><small>${reason}</small>`,
    number(count),
  ]);
  return table(["Lane", "Error", "Dead letters"], lines);
}
