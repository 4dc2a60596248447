import { html } from "hono/html";
import type { Health } from "../../monitoring/health/read-health.ts";
import { cureFor } from "../../notification/cures.ts";
import { releaseHold } from "../../store/monitoring/release-hold.ts";
import type { ConsoleContext } from "../context.ts";
import { number } from "../format.ts";
import { ago, card, emptyState, type Html, postButton } from "../parts/elements.ts";
import { pathTo } from "../paths.ts";

export async function release(c: ConsoleContext): Promise<Response> {
  await c.var.db.run(releaseHold(c.req.query("lane") ?? ""));
  return c.redirect(pathTo("", { released: 1 }), 303);
}

/** It needs no preview: a lane that is still failing is simply held again. */
export function releaseButton(lane: string, formToken: string): Html {
  const label = html`Release hold<span class="unseen"> on ${lane}</span>`;
  return html`<div class="actions">${postButton(pathTo("/holds/release", { lane }), formToken, label)}</div>`;
}

export function holdsCard({ holds, counts }: Health, formToken: string, now: number): Html {
  if (holds.length === 0) {
    const advice = "A lane that keeps failing is held, so that its sends wait without using up their retries.";
    return card("Holds", emptyState("No lane is held", advice));
  }
  const items = holds.map(
    ({ lane, error_code, held_since }) => html`<li>
      <div>
        <h3>${lane}</h3>
        <small><code>${error_code}</code> · held ${ago(held_since, now)}</small>
        <p>${cureFor(error_code)}</p>
      </div>
      ${releaseButton(lane, formToken)}
    </li>`,
  );
  const more = counts.holds > holds.length && html`<small>The newest ${number(holds.length)}</small>`;
  return card("Holds", html`<ul class="items">${items}</ul>`, more);
}
