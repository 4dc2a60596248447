import { isOwnRow } from "../notification/own-rows.ts";
import type { DrainSummary } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import type { Counts } from "../store/monitoring/activity.ts";
import type { Subject } from "../store/records.ts";

/** What a run has done. But for `sends`, `planned` and `events_delivered`, its counts are of notifications alone. */
export class Tally implements Counts {
  dead_lettered = 0;
  delivered = 0;
  failed = 0;
  deferred = 0;
  lateness_sum_ms = 0;
  lateness_max_ms = 0;
  /** A budget, or a lane's pace, left work that another invocation could take on now. */
  truncated = false;
  /** How many sends count against `TICK_LIMIT`. */
  sends = 0;
  /** How many rows the planner has written. */
  planned = 0;
  /** Outcome events and alerts. */
  events_delivered = 0;
  /** The sends that have failed since the run last delivered one. */
  failures_in_a_row = 0;
  last_error_code: string | null = null;
  readonly #failuresByCode = new Map<string, number>();
  readonly #occurrences = new Set<string>();

  /** How many occurrences it has tried to send, or has dealt with by a rule. */
  get claimed(): number {
    return this.#occurrences.size;
  }

  countOccurrence(subject: Subject): void {
    if (!isOwnRow(subject)) this.#occurrences.add(`${subject.occurrence_at} ${subject.notification_id}`);
  }

  countDelivery(latenessMs: number): void {
    this.delivered += 1;
    this.failures_in_a_row = 0;
    this.lateness_sum_ms += latenessMs;
    this.lateness_max_ms = Math.max(this.lateness_max_ms, latenessMs);
  }

  /** A failure on a lane that is one tenant's alone says nothing of the queue's health. */
  countFailure(code: string, isTenantsOwn: boolean): void {
    this.failed += 1;
    this.#failuresByCode.set(code, (this.#failuresByCode.get(code) ?? 0) + 1);
    if (!isTenantsOwn) this.countAgainstHealth(code);
  }

  countAgainstHealth(code: string | null): void {
    this.failures_in_a_row += 1;
    this.last_error_code = code;
  }

  summarize({ clock, db, log }: Run): DrainSummary {
    const { claimed, dead_lettered, delivered, failed, deferred, truncated } = this;
    return {
      claimed,
      dead_lettered,
      delivered,
      failed,
      deferred,
      events_delivered: this.events_delivered,
      failures_by_code: Object.fromEntries(this.#failuresByCode),
      truncated,
      duration_ms: clock.now() - clock.startedAt,
      ...db.usage,
      lines_suppressed: log.suppressed,
    };
  }
}
