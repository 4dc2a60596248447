import { html } from "hono/html";
import type { JobOptions } from "../../jobs/runner/run-job.ts";
import { checkHealth, type HealthReport } from "../../monitoring/health/check-health.ts";
import type { Status } from "../../monitoring/health/finding.ts";
import type { Health } from "../../monitoring/health/read-health.ts";
import { cut } from "../../notification/text.ts";
import type { Page } from "../../operations/output.ts";
import type { PausedTenant } from "../../operations/tenants.ts";
import { activityByPeriod, type Period } from "../../store/monitoring/activity-periods.ts";
import type { JobRecord } from "../../store/monitoring/vitals.ts";
import { COUNT_LIMIT } from "../../store/monitoring/waiting.ts";
import { type ConsoleContext, operate } from "../context.ts";
import { capped, number, shortDuration } from "../format.ts";
import { activityCard, chooseRange, meanLateness, type Range, sumOf } from "../parts/activity.ts";
import {
  ago,
  badge,
  type Content,
  card,
  emptyState,
  type Html,
  nextPage,
  type Tone,
  table,
} from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { searchLink } from "../parts/lists.ts";
import { pathTo } from "../paths.ts";
import { HOLDS_SHOWN, holdsCard } from "./holds.ts";

const VERDICTS: Record<Status, [Tone, string]> = {
  ok: ["good", "Healthy"],
  degraded: ["warn", "Degraded"],
  stalled: ["bad", "Stalled"],
  unknown: ["quiet", "Health unknown"],
};
const REASONS_SHOWN = 6;
const TENANTS_SHOWN = 10;

export async function showOverview(c: ConsoleContext, options: JobOptions): Promise<Response> {
  const now = Date.now();
  const range = chooseRange(c.req.query("range"));
  const [health, periods, held, paused] = await Promise.all([
    checkHealth(c.env, options, now),
    c.var.db.run(activityByPeriod(now, range.length, range.count)),
    operate(c, "holds", [{ limit: HOLDS_SHOWN }]),
    operate(c, "pausedTenants", [{ limit: TENANTS_SHOWN, cursor: c.req.query("cursor") }]),
  ]);
  const exceptions = [
    held.holds.some(({ tenant }) => tenant) && "Some tenants' own lanes are held, which does not count against health.",
    paused.tenants.length > 0 && "Some tenants are paused, and none of their notifications is sent.",
  ].filter((line) => line !== false);
  const body = [
    verdict(health, exceptions, now),
    paused.tenants.length > 0 && pausedCard(paused, now),
    hasDetails(health) && [
      figures(health, periods, range),
      activityCard(periods, range),
      html`<div class="columns">${holdsCard(c, held, now)}${jobsCard(health, now)}</div>`,
    ],
  ];
  return show(c, { title: "Overview", section: "Overview", body });
}

/** When D1 cannot be read, a report has only its reasons. */
function hasDetails(report: HealthReport): report is Health {
  return report.counts !== undefined;
}

/** `exceptions` say what is kept waiting although the queue is healthy. */
function verdict({ status, reasons, last_tick_at, counts }: HealthReport, exceptions: string[], now: number): Html {
  const [tone, headline] = VERDICTS[status];
  const lines = reasons.slice(0, REASONS_SHOWN).map(({ message }) => message);
  if (reasons.length > REASONS_SHOWN) lines.push("There is more under Holds and Jobs, below.");
  const isClear = exceptions.length === 0 && !counts?.waiting;
  if (reasons.length === 0)
    lines.push(`Ticks are running${isClear ? ", and nothing that is due is being kept waiting" : ""}.`);
  lines.push(...exceptions);
  return html`<section class="verdict ${tone}">
    <header><h1>${headline}</h1>${last_tick_at && html`<small>Last tick ${ago(last_tick_at, now)}</small>`}</header>
    <ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>
  </section>`;
}

function figures({ counts, oldest_due_ms }: Health, periods: Period[], range: Range): Html {
  const total = sumOf(periods);
  const figure = (name: string, value: string, note: Content) =>
    html`<div class="card"><dt>${name}</dt><dd><strong>${value}</strong><small>${note}</small></dd></div>`;
  const lateness = total.delivered > 0 ? `, ${shortDuration(meanLateness(total))} late on average` : "";
  const review = html`<a href="${pathTo("/dead-letters")}">See causes and cures</a>`;
  const oldest = `The oldest is ${shortDuration(oldest_due_ms)} late`;
  const inLine = html`<a href="${pathTo("/waiting")}">${capped(counts.waiting)} waiting for a lane</a>. ${oldest}`;
  const backlog = counts.waiting > 0 ? inLine : counts.due > 0 ? oldest : "No backlog";
  return html`<dl class="figures">
    ${figure("Delivered", number(total.delivered), `Last ${range.name}${lateness}`)}
    ${figure("Failed attempts", number(total.failed), `Last ${range.name}`)}
    ${figure("Due or waiting", capped(Math.min(counts.due + counts.waiting, COUNT_LIMIT)), backlog)}
    ${figure("Dead letters", capped(counts.dead_letters), counts.dead_letters > 0 ? review : "None to replay or discard")}
  </dl>`;
}

function pausedCard({ tenants, next_cursor }: { tenants: PausedTenant[] } & Page, now: number): Html {
  const lines = tenants.map(({ tenant, paused_at, resuming }) => [
    searchLink(tenant, "tenant"),
    resuming ? badge("warn", "Only partly resumed") : ["Paused ", ago(paused_at.getTime(), now)],
  ]);
  return card("Paused tenants", [
    table(["Tenant", "State"], lines),
    next_cursor && nextPage(pathTo("", { cursor: next_cursor })),
  ]);
}

function jobsCard({ jobs, reasons }: Health, now: number): Html {
  if (jobs.length === 0) {
    return card("Jobs", emptyState("No jobs", "Scheduled work that you pass to createWorker as jobs appears here."));
  }
  const state = ({ name, outcome }: JobRecord) => {
    if (outcome === "failed") return badge("bad", "Failing");
    if (reasons.some(({ code, subject }) => code === "job_overdue" && subject === name))
      return badge("warn", "Overdue");
    if (outcome === "degraded") return badge("warn", "Degraded");
    return outcome === "ok" ? badge("good", "OK") : badge("quiet", "Not run yet");
  };
  const lines = jobs.map((job) => [
    html`<strong>${job.name}</strong>${job.detail && html`<small>${cut(job.detail, 200)}</small>`}`,
    state(job),
    job.last_started_at === null ? "Never" : ago(job.last_started_at, now),
    job.due_at && ago(job.due_at, now),
  ]);
  return card("Jobs", table(["Job", "State", "Last run", "Next"], lines));
}
