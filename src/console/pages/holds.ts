import { Hono } from "hono";
import { html } from "hono/html";
import { cureFor } from "../../notification/cures.ts";
import { releaseHold } from "../../store/monitoring/release-hold.ts";
import { type HoldDetails, listHolds } from "../../store/monitoring/waiting.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, integerQuery } from "../context.ts";
import { capped } from "../format.ts";
import { ago, card, emptyState, type Html, heading, nextPage, postButton } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { HOME, pathTo } from "../paths.ts";

export const HOLDS_SHOWN = 25;
const RELEASED = "Released. The next tick sends what was waiting, and holds the lane again if it still fails.";

export function holdRoutes() {
  const laneOf = (c: ConsoleContext) => c.req.query("lane") ?? "";
  return new Hono<ConsoleEnv>()
    .get("/", async (c) => {
      const skipped = integerQuery(c, "skip") ?? 0;
      const holds = await c.var.db.run(listHolds(HOLDS_SHOWN + 1, skipped));
      const body = [heading("Held lanes", "Newest first."), holdsCard(holds, skipped, c.var.formToken, Date.now())];
      return show(c, { title: "Held lanes", section: "Overview", body });
    })
    .get("/release", (c) => {
      const body = html`<section class="verdict info">
        <h1>Release the hold on ${laneOf(c)}?</h1>
        <p>Nothing has changed yet.</p>
        ${releaseButton(laneOf(c), c.var.formToken)}
      </section>`;
      return show(c, { title: "Release a hold", section: "Overview", body });
    })
    .post("/release", (c) =>
      actOnce(c, HOME, async () =>
        (await c.var.db.run(releaseHold(laneOf(c))))
          ? { tone: "good", text: RELEASED }
          : { tone: "warn", text: "Nothing changed: that lane is not held." },
      ),
    );
}

/** It needs no preview: a lane that is still failing is simply held again. */
export function releaseButton(lane: string, formToken: string): Html {
  const label = html`Release hold<span class="unseen"> on ${lane}</span>`;
  return html`<div class="actions">${postButton(actionPath("/holds/release", { lane }), formToken, label)}</div>`;
}

/** `holds` has one more than is shown if the list goes on. */
export function holdsCard(holds: HoldDetails[], skipped: number, formToken: string, now: number): Html {
  if (holds.length === 0) {
    const advice = "A lane that keeps failing is held, so that its sends wait without using up their retries.";
    return card("Holds", emptyState(skipped > 0 ? "No more lanes are held" : "No lane is held", advice));
  }
  const items = holds.slice(0, HOLDS_SHOWN).map(
    ({ lane, error_code, refusal, held_since, waiting }) => html`<li>
      <div>
        <h3>${lane}</h3>
        <small><code>${error_code}</code> · held ${ago(held_since, now)} ·
          <a href="${pathTo("/waiting", { lane })}">${capped(waiting)} waiting<span class="unseen"> on ${lane}</span></a></small>
        ${refusal && refusal !== error_code && html`<p><code>${refusal}</code></p>`}
        <p>${cureFor(error_code)}</p>
      </div>
      ${releaseButton(lane, formToken)}
    </li>`,
  );
  return card("Holds", [
    html`<ul class="items">${items}</ul>`,
    holds.length > HOLDS_SHOWN && nextPage(pathTo("/holds", { skip: skipped + HOLDS_SHOWN }), "Older holds"),
  ]);
}
