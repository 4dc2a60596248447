import { byteLength } from "../notification/json.ts";

interface Tick {
  /** The scheduled minute, as ISO 8601. */
  tick: string;
  /** Null on a tick that was started by hand. */
  cron: string | null;
}

export interface DrainSummary {
  claimed: number;
  dead_lettered: number;
  delivered: number;
  failed: number;
  deferred: number;
  events_delivered: number;
  failures_by_code: Record<string, number>;
  truncated: boolean;
  duration_ms: number;
  d1_queries: number;
  rows_read: number;
  rows_written: number;
  lines_suppressed: number;
}

/** What started a drain that is not a tick's own. */
export type DrainSource = "queue" | "request" | "poll";

/** A row that has no tag or no tenant leaves that field out. */
interface Row {
  notification_id: string;
  tag?: string;
  tenant?: string;
}

interface Send extends Row {
  delivery_key: string | null;
  channel: string | null;
}

/** Every event that duebell logs. No field may hold a secret, a message's text or a full address. */
export interface Events {
  "tick.completed": Tick & DrainSummary & { oldest_due_ms: number; waiting: number; oldest_waiting_ms: number };
  "tick.skipped": Tick & { reason: "disabled" | "duplicate" | "overlap"; detail: string };
  "tick.failed": Tick & { reason: string };
  "drain.completed": DrainSummary & { source: DrainSource };
  "drain.failed": { source: DrainSource; reason: string };
  "doorbell.failed": { reason: string };
  "delivery.succeeded": Send;
  "delivery.failed": Send & { error_code: string };
  "delivery.deduplicated": Send;
  "delivery.repeat_possible": Send & { reason: string };
  "notification.dead_lettered": Send & { error_code: string; reason: string };
  "occurrence.skipped": Row & { occurrence_at: string; reason: string };
  "occurrences.collapsed": Row & { occurrence_at: string; until: string };
  "destination.held": { lane: string; tenant?: string; error_code: string };
  "destination.released": { lane: string; tenant?: string; error_code: string | null };
  "setting.invalid": { name: string; reason: string };
  "secret.weak": { name: string; reason: string };
  "job.completed": {
    job: string;
    period: string;
    outcome: "ok" | "degraded";
    detail: string | null;
    more: boolean;
    duration_ms: number;
    counters: Record<string, number>;
  };
  "job.failed": {
    job: string;
    period: string | null;
    reason: string;
    attempt: number;
    retry_at: string | null;
    counters?: Record<string, number>;
  };
  "job.periods_collapsed": { job: string; period: string; until: string };
  "alerts.failed": { reason: string };
  "heartbeat.failed": { signal: string; reason: string };
  "request.failed": { method: string; route: string; reason: string };
}

/** The platform keeps 256 KB of an invocation's logs and drops the end, so events that come one a row are capped. */
const CATALOGUE: Record<keyof Events, { level: "info" | "warn" | "error"; cap?: number }> = {
  "tick.completed": { level: "info" },
  "tick.skipped": { level: "info" },
  "tick.failed": { level: "error" },
  "drain.completed": { level: "info" },
  "drain.failed": { level: "error" },
  "doorbell.failed": { level: "warn" },
  "delivery.succeeded": { level: "info", cap: 250 },
  "delivery.failed": { level: "warn", cap: 50 },
  "delivery.deduplicated": { level: "info", cap: 20 },
  "delivery.repeat_possible": { level: "warn", cap: 20 },
  "notification.dead_lettered": { level: "warn", cap: 50 },
  "occurrence.skipped": { level: "info", cap: 20 },
  "occurrences.collapsed": { level: "info", cap: 20 },
  "destination.held": { level: "warn", cap: 20 },
  "destination.released": { level: "info", cap: 20 },
  "setting.invalid": { level: "error" },
  "secret.weak": { level: "warn", cap: 5 },
  "job.completed": { level: "info" },
  "job.failed": { level: "error" },
  "job.periods_collapsed": { level: "info" },
  "alerts.failed": { level: "error" },
  "heartbeat.failed": { level: "warn" },
  "request.failed": { level: "error" },
};

/** Ids and labels can be long, so the capped events of each level also have this much between them. */
const BYTES_PER_LEVEL = 100_000;

export class Log {
  suppressed = 0;
  readonly #counts = new Map<keyof Events, number>();
  readonly #bytes = { info: 0, warn: 0, error: 0 };

  write<Event extends keyof Events>(event: Event, fields: Events[Event]): void {
    const { level, cap = Infinity } = CATALOGUE[event];
    const count = (this.#counts.get(event) ?? 0) + 1;
    this.#counts.set(event, count);
    if (count <= cap && cap < Infinity) this.#bytes[level] += byteLength(JSON.stringify({ event, ...fields }));
    if (count > cap || (cap < Infinity && this.#bytes[level] > BYTES_PER_LEVEL)) this.suppressed += 1;
    else console[level]({ event, ...fields });
  }
}

export function describeError(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).slice(0, 300);
}

/** The runtime's message can quote the URL, which for an incoming webhook or a heartbeat is a secret. */
export function describeFetchError(error: unknown): string {
  return describeError(error).replace(/https?:\/\/\S+/g, "<url>");
}
