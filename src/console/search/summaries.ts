// What stands above the results for a tag or a tenant.

import { html } from "hono/html";
import { readStats } from "../../store/notifications/stats.ts";
import { listPausedTenants } from "../../store/tenants.ts";
import { type ConsoleContext, mayWrite } from "../context.ts";
import { capitalized, number } from "../format.ts";
import { ago, type Content, card, type Html } from "../parts/elements.ts";
import { pathTo } from "../paths.ts";

/** A tag may be on everything that an app sends, and anybody's search must not keep the database busy for long. */
const MOST_COUNTED = 100_000;

export async function tagCard(c: ConsoleContext, tag: string): Promise<Html> {
  const { stats, isPartial } = await c.var.db.run(readStats({ tag }, MOST_COUNTED));
  const counts = Object.entries(stats).map(
    ([name, count]) => html`<div><dt>${capitalized(name)}</dt><dd>${number(count)}${isPartial && "+"}</dd></div>`,
  );
  const note = isPartial
    ? html`Counting stopped at ${number(MOST_COUNTED)}. <code>duebell stats</code> counts them all`
    : "Pruned records are not counted";
  return card(`The tag ${tag}`, html`<dl class="counts">${counts}</dl>`, html`<small>${note}</small>`);
}

/** A tenant that is paused is shown even if it has nothing else. */
export async function tenantCard(c: ConsoleContext, tenant: string, isKnown: boolean, now: number): Promise<Content> {
  const [paused] = await c.var.db.run(listPausedTenants(1, { only: tenant }));
  if (!isKnown && !paused) return undefined;
  const link = (page: string, label: string) => html`<a class="button" href="${pathTo(page, { tenant })}">${label}</a>`;
  const state = paused?.resuming
    ? "Resuming this tenant stopped part of the way through, and some of its notifications still wait. Resume it again."
    : paused &&
      html`This tenant is paused, and none of its notifications is sent. The pause began ${ago(paused.paused_at, now)}.`;
  return card(
    `The tenant ${tenant}`,
    state && html`<p class="notice warn">${state}</p>`,
    html`<div class="actions">${link("/dead-letters", "Dead letters")}${link("/waiting", "Waiting")}
      ${link("/suppressions", "Suppressions")}
      ${mayWrite(c) && (paused ? link("/tenant/resume", "Resume…") : link("/tenant/pause", "Pause…"))}</div>`,
  );
}
