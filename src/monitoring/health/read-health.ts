import type { Job } from "../../jobs/job.ts";
import { type Database, together } from "../../runtime/database.ts";
import { countDue } from "../../store/due.ts";
import { countHolds, type Hold, type JobRecord, readVitals } from "../../store/monitoring/vitals.ts";
import { COUNT_LIMIT, countWaiting } from "../../store/monitoring/waiting.ts";
import { countDeadNotifications } from "../../store/notifications/dead-letters.ts";
import { assess, completedTicks } from "./assess.ts";
import { type Finding, type Status, statusOf } from "./finding.ts";

export interface Health {
  status: Status;
  reasons: Finding[];
  /** When the latest scheduled tick that completed did so. */
  last_tick_at: number | null;
  /** How long the longest-waiting row, due or in line, has waited. */
  oldest_due_ms: number;
  /** Each stops at `COUNT_LIMIT`. */
  counts: { due: number; waiting: number; dead_letters: number; holds: number };
  /** The newest few. */
  holds: Hold[];
  jobs: JobRecord[];
}

const NOT_YET_SEEN = {
  due_at: null,
  last_started_at: null,
  last_completed_at: null,
  last_success_at: null,
  outcome: null,
  detail: null,
};

/** Anybody may ask for this, so it reads under a hundred rows whatever the tables hold. */
export async function readStatus(db: Database, jobs: Job[], now: number): Promise<Pick<Health, "reasons">> {
  const names = jobs.map(({ name }) => name);
  return { reasons: assess(await db.run(readVitals(names, now)), now) };
}

/** One D1 call, which writes nothing. */
export async function readHealth(db: Database, jobs: Job[], now: number): Promise<Health> {
  const names = jobs.map(({ name }) => name);
  const [vitals, due, waiting, dead_letters, holds] = await db.run(
    together(
      readVitals(names, now),
      countDue(now, COUNT_LIMIT),
      countWaiting(),
      countDeadNotifications(COUNT_LIMIT),
      countHolds(COUNT_LIMIT),
    ),
  );
  const reasons = assess(vitals, now);
  return {
    status: statusOf(reasons),
    reasons,
    last_tick_at: completedTicks(vitals)[0]?.finished_at ?? null,
    oldest_due_ms: Math.floor(
      now -
        Math.min(
          now,
          ...vitals.oldestDue.map(({ next_fire_at }) => next_fire_at),
          (waiting > 0 && completedTicks(vitals)[0]?.waiting_since) || now,
        ),
    ),
    counts: { due, waiting, dead_letters, holds },
    holds: vitals.holds,
    jobs: [...vitals.jobs, ...vitals.unrecordedJobs.map((name) => ({ name, ...NOT_YET_SEEN }))],
  };
}
