import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import type { Action } from "../../operations/actions.ts";
import { type ConsoleContext, operate } from "../context.ts";
import { number } from "../format.ts";
import { ago, type Content, card, emptyState, type Html, heading, nextPage, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { timelineLink } from "../parts/lists.ts";
import { pathTo } from "../paths.ts";

const PAGE_SIZE = 50;

export async function showActions(c: ConsoleContext): Promise<Response> {
  const { actions, next_cursor } = await operate(c, "actions", [{ limit: PAGE_SIZE, cursor: c.req.query("cursor") }]);
  const list =
    actions.length > 0
      ? [
          actionTable(actions, Date.now()),
          next_cursor && nextPage(pathTo("/actions", { cursor: next_cursor }), "Older"),
        ]
      : emptyState(
          "No actions on record",
          "Scheduling is not listed, and nor is what your own code does with the client.",
        );
  const body = [
    heading("Actions", "Who has changed what, through the console, HTTP or the command line."),
    card("Newest first", list),
  ];
  return show(c, { title: "Actions", section: "Actions", body });
}

export function actionTable(actions: Action[], now: number): Html {
  const lines = actions.map(({ at, actor, operation, selected, changed }) => [
    html`<strong>${operation}</strong><small>by ${actor}</small>`,
    Object.entries(selected).map(([name, value]) => html`<span class="label">${shown(name, value)}</span> `),
    changed === null ? "Not known" : number(changed),
    ago(at.getTime(), now),
  ]);
  return table(["Action", "Selected", "Rows changed", "When"], lines);
}

function shown(name: string, value: unknown): Content {
  if (name === "erased") return "only an erased user's";
  return [name, " ", name === "id" ? timelineLink(String(value)) : cut([value].flat().join(", ") || "none", 200)];
}
