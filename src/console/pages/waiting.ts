import { html } from "hono/html";
import { constant, together } from "../../runtime/database.ts";
import { type LinePosition, type LineSummary, listLines, listWaiting } from "../../store/monitoring/waiting.ts";
import { type ConsoleContext, integerQuery } from "../context.ts";
import { capped } from "../format.ts";
import { ago, card, emptyState, type Html, heading, nextPage, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { statusTable } from "../parts/lists.ts";
import { stateBadge } from "../parts/states.ts";
import { tenantFilter } from "../parts/tenant-filter.ts";
import { pathTo } from "../paths.ts";

const PAGE_SIZE = 50;

/** The rows that are in line: all of them, or those that one lane holds up. */
export async function showWaiting(c: ConsoleContext): Promise<Response> {
  const now = Date.now();
  const [lane, tenant] = [c.req.query("lane"), c.var.tenant];
  const after = readPosition(c);
  const summary = after || (lane ?? tenant) !== undefined ? constant<LineSummary[]>([]) : listLines();
  const [lines, rows] = await c.var.db.run(together(summary, listWaiting({ lane, tenant }, PAGE_SIZE + 1, after)));

  const shown = rows.slice(0, PAGE_SIZE);
  const [line, rank, turn, at, key] = shown.at(-1)?.position ?? [];
  const title = `${lane === undefined ? "Waiting for a lane" : `Waiting on ${lane}`}${tenant ? `, of ${tenant}` : ""}`;
  const body = [
    heading(title, "Lane by lane, in the order in which the notifications will be sent. Waiting spends no attempt."),
    (shown.length > 0 || tenant) && tenantFilter("/waiting", { lane, tenant }),
    lines.length > 0 && card("Lanes", linesTable(lines, now)),
    card(
      "Notifications",
      shown.length > 0
        ? [
            await statusTable(c, shown, now),
            rows.length > PAGE_SIZE && nextPage(pathTo("/waiting", { lane, tenant, line, rank, turn, at, key })),
          ]
        : emptyState(
            "Nothing is waiting",
            "A notification waits here while its lane is held, busy or at its rate limit.",
          ),
    ),
  ];
  return show(c, { title, section: "Notifications", body });
}

function linesTable(lines: LineSummary[], now: number): Html {
  const rows = lines.map(({ lane, state, count, due_at }) => [
    html`<a href="${pathTo("/waiting", { lane })}">${lane}</a>`,
    stateBadge(state),
    capped(count),
    ago(due_at, now),
  ]);
  return table(["Lane", "State", "Waiting", "The next was due"], rows);
}

function readPosition(c: ConsoleContext): LinePosition | undefined {
  const { line, key = "" } = c.req.query();
  const number = (name: string) => integerQuery(c, name) ?? 0;
  return line === undefined ? undefined : [line, number("rank"), number("turn"), number("at"), key];
}
