import { InvalidInput } from "../../input/invalid-input.ts";
import type { JobOptions } from "../../jobs/runner/run-job.ts";
import { withTimeout } from "../../runtime/clock.ts";
import { openDatabase } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import { describeError } from "../../runtime/log.ts";
import { readSettings } from "../../runtime/settings.ts";
import { SECOND } from "../../schedule/time.ts";
import { type Finding, statusOf } from "./finding.ts";
import { type Health, readHealth, readStatus } from "./read-health.ts";

const D1_TIMEOUT_MS = 10 * SECOND;

export type HealthReport = Pick<Health, "status" | "reasons"> & Partial<Health>;

/** Health as a monitor needs it: with an answer even when D1 or a setting is broken. */
export async function checkHealth(env: Env, options: JobOptions, now: number, detailed = true): Promise<HealthReport> {
  const read = detailed ? readHealth : readStatus;
  const recorded = await withTimeout(D1_TIMEOUT_MS, () =>
    read(openDatabase(env, options), options.jobs ?? [], now),
  ).catch((error) => ({ reasons: [unreadable(error)] }));
  const reasons = [...checkSettings(env), ...recorded.reasons];
  return { ...recorded, status: statusOf(reasons), reasons };
}

function unreadable(error: unknown): Finding {
  return { code: "database_unreadable", message: `D1 cannot be read: ${describeError(error)}` };
}

/** A setting that every send needs fails a tick before it can record anything. */
export function checkSettings(env: Env): Finding[] {
  try {
    return [...readSettings(env).problems].map(([subject, message]) => ({
      code: "setting_unusable",
      subject,
      message,
    }));
  } catch (error) {
    const { field, message } = InvalidInput.from(error, "settings");
    return [{ code: "invalid_setting", subject: field, message }];
  }
}
