import { Hono } from "hono";
import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import type { Hold } from "../../operations/lanes.ts";
import type { Page } from "../../operations/output.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, mayWrite, operate } from "../context.ts";
import { capped } from "../format.ts";
import { ago, type Content, card, emptyState, type Html, heading, nextPage, postButton } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { HOME, pathTo } from "../paths.ts";

export const HOLDS_SHOWN = 25;
const RELEASED = "Released. The next tick sends what was waiting, and holds the lane again if it still fails.";

export async function showHolds(c: ConsoleContext): Promise<Response> {
  const page = await operate(c, "holds", [{ limit: HOLDS_SHOWN, cursor: c.req.query("cursor") }]);
  const body = [heading("Held lanes", "Newest first."), holdsCard(c, page, Date.now())];
  return show(c, { title: "Held lanes", section: "Overview", body });
}

export function releaseRoutes() {
  const laneOf = (c: ConsoleContext) => c.req.query("lane") ?? "";
  return new Hono<ConsoleEnv>()
    .get("/release", (c) => {
      const body = html`<section class="verdict info">
        <h1>Release the hold on ${laneOf(c)}?</h1>
        <p>Nothing has changed yet.</p>
        ${releaseButton(c, laneOf(c))}
      </section>`;
      return show(c, { title: "Release a hold", section: "Overview", body });
    })
    .post("/release", (c) =>
      actOnce(c, HOME, async () =>
        (await operate(c, "release", [laneOf(c)]))
          ? { tone: "good", text: RELEASED }
          : { tone: "warn", text: "Nothing changed: that lane is not held." },
      ),
    );
}

/** It needs no preview: a lane that is still failing is simply held again. */
export function releaseButton(c: ConsoleContext, lane: string): Content {
  if (!mayWrite(c)) return undefined;
  const label = html`Release hold<span class="unseen"> on ${lane}</span>`;
  return html`<div class="actions">${postButton(actionPath("/holds/release", { lane }), c.var.formToken, label)}</div>`;
}

export function holdsCard(c: ConsoleContext, { holds, next_cursor }: { holds: Hold[] } & Page, now: number): Html {
  if (holds.length === 0) {
    const advice = "A lane that keeps failing is held, so that its sends wait without using up their retries.";
    return card("Holds", emptyState(c.req.query("cursor") ? "No more lanes are held" : "No lane is held", advice));
  }
  const items = holds.map(
    ({ lane, error_code, refusal, held_since, waiting }) => html`<li>
      <div>
        <h3>${lane}</h3>
        <small><code>${error_code}</code> · held ${ago(held_since.getTime(), now)} ·
          <a href="${pathTo("/waiting", { lane })}">${capped(waiting)} waiting<span class="unseen"> on ${lane}</span></a></small>
        ${refusal && refusal !== error_code && html`<p><code>${refusal}</code></p>`}
        <p>${cureFor(error_code)}</p>
      </div>
      ${releaseButton(c, lane)}
    </li>`,
  );
  return card("Holds", [
    html`<ul class="items">${items}</ul>`,
    next_cursor && nextPage(pathTo("/holds", { cursor: next_cursor }), "Older holds"),
  ]);
}
