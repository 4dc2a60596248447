import { Hono } from "hono";
import { html } from "hono/html";
import { together } from "../../runtime/database.ts";
import {
  discardDeadLetters,
  groupDeadLetters,
  listDeadLetters,
  replayDeadLetters,
} from "../../store/notifications/dead-letters.ts";
import { type ConsoleContext, type ConsoleEnv, Refusal } from "../context.ts";
import { counted, number } from "../format.ts";
import { deadLetterTable } from "../parts/dead-letter-table.ts";
import { card, emptyState, heading, postButton } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { filterFor, readSelection, type Selection } from "../selection.ts";

const PREVIEWED = 20;

const ACTIONS = {
  replay: {
    verb: "Replay",
    tone: "info",
    style: "primary",
    effect: `Sending starts at the next tick, with a fresh set of retries, however late it is by now. A destination that
      has already accepted is not sent to again.`,
  },
  discard: {
    verb: "Discard",
    tone: "bad",
    style: "danger",
    effect: `What is discarded is deleted for good, and never sent. Discarding a leftover leaves its series running, but
      a series that is itself a dead letter ends here.`,
  },
};

/** GET previews an action, and POST to the same address carries it out. */
export function deadLetterActionRoutes() {
  return new Hono<ConsoleEnv>()
    .get("/replay", (c) => preview(c, "replay"))
    .get("/discard", (c) => preview(c, "discard"))
    .post("/replay", async (c) => {
      const selection = requireSelection(c);
      const { changed, remaining } = await replayDeadLetters(c.var.db, filterFor(selection), Date.now());
      if (selection.id !== undefined && changed > 0) return c.redirect(timelinePath(selection.id), 303);
      return c.redirect(pathTo("/dead-letters", { replayed: changed, remaining }), 303);
    })
    .post("/discard", async (c) => {
      const { changed, remaining } = await discardDeadLetters(c.var.db, filterFor(requireSelection(c)));
      return c.redirect(pathTo("/dead-letters", { discarded: changed, remaining }), 303);
    });
}

async function preview(c: ConsoleContext, action: keyof typeof ACTIONS): Promise<Response> {
  const { verb, tone, style, effect } = ACTIONS[action];
  const selection = requireSelection(c);
  const filter = filterFor(selection);
  const [causes, letters] = await c.var.db.run(together(groupDeadLetters(filter), listDeadLetters(filter, PREVIEWED)));
  const back = html`<a class="button" href="${pathTo("/dead-letters")}">Cancel</a>`;
  const [newest] = letters;
  if (!newest) {
    const advice = html`It has been replayed or discarded since. <a href="${pathTo("/dead-letters")}">See what is left.</a>`;
    const body = [heading(verb), html`<div class="card">${emptyState(`Nothing to ${action}`, advice)}</div>`];
    return show(c, { title: verb, section: "Dead letters", body });
  }

  const count = causes.reduce((sum, cause) => sum + cause.count, 0);
  const label = `${verb} ${counted(count, "dead letter")}`;
  // What dies after this moment was not previewed, and so is left alone.
  const confirm = pathTo(`/dead-letters/${action}`, { ...selection, until: newest.dead_at + 1 });
  const body = [
    html`<section class="verdict ${tone}">
      <h1>${label}?</h1>
      <p>${effect}</p>
      <div class="actions">${postButton(confirm, c.var.formToken, label, style)}${back}</div>
    </section>`,
    card(
      count > letters.length ? `The latest ${letters.length} of ${number(count)}` : "Preview",
      deadLetterTable(letters, Date.now()),
      html`<small>Nothing has changed yet</small>`,
    ),
  ];
  return show(c, { title: label, section: "Dead letters", body });
}

function requireSelection(c: ConsoleContext): Selection {
  const selection = readSelection(c);
  if ((selection.id ?? selection.reason) !== undefined) return selection;
  throw new Refusal(400, "No dead letter was chosen", "Choose one, or a cause, on the page of dead letters.");
}
