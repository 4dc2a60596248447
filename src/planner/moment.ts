import type { Run } from "../runtime/run.ts";
import type { Moment } from "./occurrence.ts";

export function momentOf({ clock, scheduledTime, settings }: Run, tellsApp: boolean): Moment {
  const { backoff, maxWaitMs, pollIntervalMs } = settings;
  const polls = pollIntervalMs !== undefined;
  return { now: clock.now(), scheduledTime, startedAt: clock.startedAt, polls, backoff, maxWaitMs, tellsApp };
}
