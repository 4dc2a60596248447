import { InvalidInput } from "../../input/invalid-input.ts";
import type { Job } from "../../jobs/job.ts";
import { withTimeout } from "../../runtime/clock.ts";
import { Database } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import { describeError } from "../../runtime/log.ts";
import { requireDatabase } from "../../runtime/run.ts";
import { readSettings } from "../../runtime/settings.ts";
import { SECOND } from "../../schedule/time.ts";
import { type Finding, statusOf } from "./finding.ts";
import { type Health, readHealth } from "./read-health.ts";

const D1_TIMEOUT_MS = 10 * SECOND;

export type HealthReport = Pick<Health, "status" | "reasons"> & Partial<Health>;

/** Health as a monitor needs it: with an answer even when D1 or a setting is broken. */
export async function checkHealth(env: Env, jobs: Job[], now: number): Promise<HealthReport> {
  const recorded = await withTimeout(D1_TIMEOUT_MS, () =>
    readHealth(new Database(requireDatabase(env)), jobs, now),
  ).catch((error) => ({ reasons: [unreadable(error)] }));
  const reasons = [...checkSettings(env), ...recorded.reasons];
  return { ...recorded, status: statusOf(reasons), reasons };
}

function unreadable(error: unknown): Finding {
  return { code: "database_unreadable", message: `D1 cannot be read: ${describeError(error)}` };
}

/** A wrong setting fails a tick before it can record anything. */
function checkSettings(env: Env): Finding[] {
  try {
    readSettings(env);
    return [];
  } catch (error) {
    const { field, message } = InvalidInput.from(error, "settings");
    return [{ code: "invalid_setting", subject: field, message }];
  }
}
