// How fast a run may send on a lane: pure functions of what its answers have been in this run.

import type { LaneSpec } from "../../channels/channel.ts";
import type { Outcome } from "../../channels/outcome.ts";
import { CONNECTIONS } from "../../runtime/limits.ts";
import { MINUTE, SECOND, startOfMinute } from "../../schedule/time.ts";

/** A run waits for a pause of up to this length. A longer one closes the lane. */
export const SHORT_PAUSE_MS = 5 * SECOND;
/** A host that takes this long leaves two connections free, or a new lane would wait as long for its first. */
const VERY_SLOW_MS = 5 * SECOND;
const FIRST_EXCUSES = 20;

export interface Pace {
  /** How many requests may be in flight. It starts at one, in case the lane hangs. */
  width: number;
  /** How many 429s have come in a row. */
  throttles: number;
  /** A moving average. Undefined until a request has ended. */
  latencyMs: number | undefined;
  /** How often a probe has shown that a run of failures was the rows' own doing. */
  falseAlarms: number;
  /** How many more failures are put down to the rows, and not counted against the lane. */
  excuses: number;
}

export const FIRST_PACE: Pace = { width: 1, throttles: 0, latencyMs: undefined, falseAlarms: 0, excuses: 0 };

export function afterAnswer(pace: Pace, outcome: Outcome, durationMs: number): Pace {
  const latencyMs = (durationMs + 3 * (pace.latencyMs ?? durationMs)) / 4;
  if (outcome.kind === "deferred") return { ...pace, latencyMs, throttles: pace.throttles + (outcome.hold ? 0 : 1) };
  if (outcome.kind === "failed" && outcome.cause === "lane") return { ...pace, latencyMs, width: 1 };
  const widest = latencyMs >= VERY_SLOW_MS ? CONNECTIONS - 2 : CONNECTIONS;
  return { ...pace, latencyMs, throttles: 0, width: Math.min(widest, pace.width * 3) };
}

/** A probe has shown that the failures were the rows' own. More such rows are likely, so some further failures are not
 * counted, and twice as many each time. Otherwise every five of them would cost another round of probes. */
export function afterFalseAlarm(pace: Pace): Pace {
  return { ...pace, falseAlarms: pace.falseAlarms + 1, excuses: FIRST_EXCUSES * 2 ** pace.falseAlarms };
}

/**
 * Until when the latest 429 pauses the lane, if it does. A provider's does so at once. A host's may be about one URL
 * alone, so it takes three in a row. A lane that answers nothing else is left until the next minute.
 */
export function pauseAfterThrottle(spec: LaneSpec, { throttles }: Pace, askedMs: number, now: number) {
  const tolerance = spec.spacingMs ? 1 : 3;
  if (throttles < tolerance) return undefined;
  return Math.max(now + askedMs, throttles >= 3 * tolerance ? startOfMinute(now + SHORT_PAUSE_MS) + MINUTE : 0);
}

/** How many requests a lane could start in `ms`, with the connections to itself. Infinity if nothing is known. */
export function requestsIn(ms: number, { spacingMs = 0, serial }: LaneSpec, latencyMs: number): number {
  return Math.ceil(ms / Math.max(spacingMs, latencyMs / (serial ? 1 : CONNECTIONS)));
}
