import { STATUSES } from "../monitoring/health/finding.ts";
import type { Health } from "../monitoring/health/read-health.ts";
import { SECOND } from "../schedule/time.ts";
import type { Totals } from "../store/monitoring/totals.ts";
import { COUNT_LIMIT } from "../store/monitoring/waiting.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** A null is left out: Prometheus has no other way of saying "never". */
type Sample = [labels: Record<string, string>, value: number | null];

/** Labels come from the code alone, never from rows, so their number is bounded. */
export function formatMetrics({ status, counts, jobs, reasons, ...health }: Health, totals: Totals): string {
  const capped = `It stops at ${COUNT_LIMIT}.`;
  const unwell = new Set(reasons.filter(({ code }) => code.startsWith("job_")).map(({ subject }) => subject));
  return [
    metric(
      "health",
      "1 for the present status.",
      STATUSES.map((one) => [{ status: one }, Number(one === status)]),
    ),
    metric("last_tick_timestamp_seconds", "When a scheduled tick last completed.", seconds(health.last_tick_at)),
    metric("oldest_due_seconds", "How long the oldest due notification has waited.", seconds(health.oldest_due_ms)),
    metric("due_notifications", `Notifications that are due. ${capped}`, counts.due),
    metric("waiting_notifications", `Notifications that are queued or held on a lane. ${capped}`, counts.waiting),
    metric("dead_letters", `Dead letters. ${capped}`, counts.dead_letters),
    metric("held_lanes", `Lanes that are held. ${capped}`, counts.holds),
    metric("claimed_total", "Occurrences that were tried, or dealt with by a rule.", totals.claimed),
    metric(
      "sends_total",
      "Sends, by outcome.",
      (["delivered", "failed", "deferred"] as const).map((outcome) => [{ outcome }, totals[outcome]]),
    ),
    metric("dead_lettered_total", "Occurrences that became dead letters.", totals.dead_lettered),
    metric("lateness_seconds_total", "The time from occurrence to delivery, summed.", seconds(totals.lateness_sum_ms)),
    metric(
      "job_healthy",
      "0 while a job is failing or overdue.",
      jobs.map(({ name }) => [{ name }, Number(!unwell.has(name))]),
    ),
    metric(
      "job_last_success_timestamp_seconds",
      "When a job last succeeded.",
      jobs.map(({ name, last_success_at }) => [{ name }, seconds(last_success_at)]),
    ),
  ].join("");
}

function metric(name: string, help: string, given: Sample[] | number | null): string {
  const samples: Sample[] = Array.isArray(given) ? given : [[{}, given]];
  const lines = [
    `# HELP duebell_${name} ${help}`,
    `# TYPE duebell_${name} ${name.endsWith("_total") ? "counter" : "gauge"}`,
    ...samples.flatMap(([labels, value]) => (value === null ? [] : `duebell_${name}${formatLabels(labels)} ${value}`)),
  ];
  return `${lines.join("\n")}\n`;
}

function formatLabels(labels: Record<string, string>): string {
  const pairs = Object.entries(labels).map(
    ([name, value]) => `${name}="${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`,
  );
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

function seconds(ms: number | null): number | null {
  return ms === null ? null : ms / SECOND;
}
