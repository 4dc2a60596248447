import { oneLine } from "../../notification/text.ts";
import { describeError } from "../../runtime/log.ts";
import type { JobOutcome } from "../job.ts";

/** How a run ended, with nothing left out. It is also what a remote job answers with. */
export interface Ending {
  outcome: JobOutcome;
  detail: string | null;
  more: boolean;
  counters: Record<string, number>;
}

const MAX_COUNTERS = 50;

export function isOutcome(value: unknown): value is JobOutcome {
  return value === "ok" || value === "degraded" || value === "failed";
}

/** Reads what a handler returned. Anything that names no outcome is `ok`. */
export function readEnding(answer: unknown, counters: unknown): Ending {
  const { outcome = "ok", detail, more } = isOutcome(answer) ? { outcome: answer } : Object(answer);
  if (!isOutcome(outcome)) return failure("the outcome must be ok, degraded or failed", counters);
  return {
    outcome,
    detail: typeof detail === "string" ? oneLine(describeError(detail)) : null,
    more: more === true && outcome !== "failed",
    counters: Object.fromEntries(Object.entries(Object(counters)).filter(isCounter).slice(0, MAX_COUNTERS)),
  };
}

export function failure(error: unknown, counters?: unknown): Ending {
  return readEnding({ outcome: "failed", detail: describeError(error) }, counters);
}

function isCounter(entry: [string, unknown]): entry is [string, number] {
  return entry[0].length <= 64 && Number.isFinite(entry[1]);
}
