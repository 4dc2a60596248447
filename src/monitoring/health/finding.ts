import { DAY, HOUR, MINUTE } from "../../schedule/time.ts";

/** From best to worst. */
export const STATUSES = ["ok", "degraded", "stalled", "unknown"] as const;
export type Status = (typeof STATUSES)[number];

/** Every reason for which health can be less than `ok`, and the status that it leads to. */
export const FINDINGS = {
  database_unreadable: "unknown",
  no_tick: "unknown",
  invalid_setting: "stalled",
  ticks_stopped: "stalled",
  ticks_failing: "stalled",
  work_stuck: "stalled",
  setting_unusable: "degraded",
  backlog_old: "degraded",
  backlog_truncated: "degraded",
  sends_failing: "degraded",
  hold: "degraded",
  job_failing: "degraded",
  job_overdue: "degraded",
} as const satisfies Record<string, Status>;

export interface Finding {
  code: keyof typeof FINDINGS;
  /** The lane, job or setting that it is about. */
  subject?: string;
  message: string;
}

export function statusOf(findings: Finding[]): Status {
  return STATUSES.findLast((status) => findings.some(({ code }) => FINDINGS[code] === status)) ?? "ok";
}

/** A length of time, for a sentence. */
export function roughly(ms: number): string {
  if (ms >= 2 * DAY) return `${Math.floor(ms / DAY)} days`;
  if (ms >= 2 * HOUR) return `${Math.floor(ms / HOUR)} hours`;
  return ms >= 2 * MINUTE ? `${Math.floor(ms / MINUTE)} minutes` : "a minute";
}
