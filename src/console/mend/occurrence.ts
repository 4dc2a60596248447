// Skipping, moving and restoring one occurrence. GET asks, and POST to the same address carries it out.

import { Hono } from "hono";
import { html } from "hono/html";
import { InvalidInput } from "../../input/invalid-input.ts";
import { cut } from "../../notification/text.ts";
import { actionPath } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, formFields, operate } from "../context.ts";
import { show } from "../parts/layout.ts";
import { timelinePath } from "../paths.ts";
import { actOnRow, requireRow, rowActionPath } from "./current-row.ts";

const WORDS = {
  skip: {
    label: "Skip",
    effect:
      "This occurrence is not sent, and nor are its follow-ups. It still counts towards the rule's COUNT. You can restore it until it is due.",
    done: "Skipped.",
  },
  move: {
    label: "Move",
    effect:
      "This occurrence is sent at the new time, which must lie between the previous occurrence and the next. No other occurrence moves.",
    done: "Moved.",
  },
  restore: { label: "Restore", effect: "This occurrence is sent at its original time.", done: "Restored." },
};

type Action = keyof typeof WORDS;

export function occurrenceRoutes() {
  const routes = new Hono<ConsoleEnv>();
  for (const action of Object.keys(WORDS) as Action[]) {
    routes.get(`/${action}`, (c) => showForm(c, action));
    routes.post(`/${action}`, (c) => carryOut(c, action));
  }
  return routes;
}

async function carryOut(c: ConsoleContext, action: Action): Promise<Response> {
  const { occurrence = "" } = c.req.query();
  const { to = "" } = await formFields(c);
  try {
    return await actOnRow(c, async (row) => {
      const changed = await (action === "move"
        ? operate(c, action, [row.id, occurrence, to], row)
        : operate(c, action, [row.id, occurrence], row));
      return changed ? { tone: "good", text: WORDS[action].done } : undefined;
    });
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const subject = { to: "The new time", occurrence: "The occurrence" }[error.field] ?? `${error.field}:`;
    return showForm(c, action, { to, mistake: `${subject} ${error.problem}.` });
  }
}

async function showForm(c: ConsoleContext, action: Action, refused?: { to: string; mistake: string }) {
  const row = await requireRow(c);
  const { id, occurrence = "", version } = c.req.query();
  const { label, effect } = WORDS[action];
  const name = cut(occurrence, 40).replace("T", " ");
  const path = refused
    ? actionPath(`/notification/${action}`, { id, occurrence, version })
    : await rowActionPath(action, row, { occurrence });
  const body = [
    refused && html`<p class="notice bad" role="alert">Nothing was done. ${refused.mistake}</p>`,
    html`<form class="verdict info" method="post" action="${path}">
      <input type="hidden" name="form_token" value="${c.var.formToken}">
      <h1>${label} “${cut(row.title, 120)}” at ${name}?</h1>
      <p>${effect}</p>
      ${
        action === "move" &&
        html`<div class="fields"><label>New time, in ${row.timezone}
          <input name="to" value="${refused?.to ?? name}" autofocus autocapitalize="off" spellcheck="false"></label></div>`
      }
      <div class="actions">
        <button class="button primary">${label}</button>
        <a class="button" href="${timelinePath(row.id)}">Go back</a>
      </div>
    </form>`,
  ];
  return show(c, { title: label, section: "Notifications", body }, refused ? 400 : 200);
}
