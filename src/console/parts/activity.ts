import { html } from "hono/html";
import { DAY, HOUR, MINUTE, SECOND, toIso } from "../../schedule/time.ts";
import type { Period } from "../../store/monitoring/activity-periods.ts";
import { number, shortDuration, utc } from "../format.ts";
import { pathTo } from "../paths.ts";
import { card, emptyState, type Html, table, timestamp } from "./elements.ts";
import { plot, roundCeiling } from "./plot.ts";

const RANGES = [
  { key: "1h", name: "hour", each: "a minute", length: MINUTE, count: 60, labelEvery: 15 * MINUTE },
  { key: "24h", name: "24 hours", each: "in 20 minutes", length: 20 * MINUTE, count: 72, labelEvery: 6 * HOUR },
  { key: "7d", name: "7 days", each: "in 3 hours", length: 3 * HOUR, count: 56, labelEvery: 2 * DAY },
] as const;

export type Range = (typeof RANGES)[number];

export function chooseRange(key: string | undefined): Range {
  return RANGES.find((range) => range.key === key) ?? RANGES[0];
}

export function sumOf(periods: Period[]): Omit<Period, "start"> {
  const sum = (field: keyof Period) => periods.reduce((total, period) => total + period[field], 0);
  return {
    delivered: sum("delivered"),
    failed: sum("failed"),
    lateness_sum_ms: sum("lateness_sum_ms"),
    lateness_max_ms: Math.max(0, ...periods.map((period) => period.lateness_max_ms)),
  };
}

export function meanLateness({ delivered, lateness_sum_ms }: Omit<Period, "start">): number {
  return delivered === 0 ? 0 : lateness_sum_ms / delivered;
}

export function activityCard(periods: Period[], range: Range): Html {
  const tabs = html`<nav class="tabs" aria-label="Time range">${RANGES.map(
    ({ key }) => html`<a href="${pathTo("", { range: key })}" aria-current="${String(key === range.key)}">${key}</a>`,
  )}</nav>`;
  const active = periods.filter(({ delivered, failed }) => delivered + failed > 0);
  const body =
    active.length === 0
      ? emptyState(`Nothing was sent in the last ${range.name}`, "Sends appear here when their tick has finished.")
      : [sendsPlot(periods, range), latenessPlot(periods, range), asTable(active)];
  return card("Activity", body, tabs);
}

function sendsPlot(periods: Period[], range: Range): Html {
  const sends = ({ delivered, failed }: Omit<Period, "start">) =>
    `${number(delivered)} delivered, ${number(failed)} failed`;
  return plot({
    title: `Sends ${range.each}`,
    description: `Sends in the last ${range.name}: ${sends(sumOf(periods))}.`,
    height: 112,
    ceiling: roundCeiling(Math.max(...periods.map(({ delivered, failed }) => delivered + failed))),
    format: number,
    series: [
      { name: "Delivered", style: "delivered" },
      { name: "Failed", style: "failed" },
    ],
    columns: periods.map((period) => ({
      values: [period.delivered && period.delivered + period.failed, period.failed],
      tooltip: `${utc(period.start)}: ${sends(period)}`,
    })),
  });
}

function latenessPlot(periods: Period[], range: Range): Html {
  const total = sumOf(periods);
  const unit = [DAY, HOUR, MINUTE, SECOND].find((size) => total.lateness_max_ms > size) ?? 1;
  const lateness = (period: Omit<Period, "start">) =>
    `${shortDuration(meanLateness(period))} on average, ${shortDuration(period.lateness_max_ms)} at worst`;
  return plot({
    title: "Lateness of deliveries",
    description: `Lateness in the last ${range.name}: ${lateness(total)}.`,
    height: 56,
    ceiling: unit * roundCeiling(total.lateness_max_ms / unit),
    format: shortDuration,
    series: [
      { name: "Worst", style: "worst" },
      { name: "Average", style: "mean" },
    ],
    columns: periods.map((period) => ({
      values: [period.lateness_max_ms, meanLateness(period)],
      tooltip: `${utc(period.start)}: ${period.delivered > 0 ? lateness(period) : "no deliveries"}`,
      label: axisLabel(period.start, range),
    })),
  });
}

function axisLabel(time: number, { labelEvery }: Range): string | undefined {
  if (time % labelEvery !== 0) return undefined;
  return labelEvery < DAY ? toIso(time).slice(11, 16) : new Date(time).toUTCString().slice(5, 11);
}

function asTable(periods: Period[]): Html {
  const rows = periods
    .toReversed()
    .map((period) => [
      timestamp(period.start),
      number(period.delivered),
      number(period.failed),
      shortDuration(meanLateness(period)),
      shortDuration(period.lateness_max_ms),
    ]);
  return html`<details><summary>Show as a table. Times are UTC.</summary>
    ${table(["From", "Delivered", "Failed", "Average lateness", "Worst lateness"], rows)}</details>`;
}
