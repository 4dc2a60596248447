// What ticks will do with a pending row, up to its next send. Nothing is decided here: it plays the tick's own `plan`
// forward, and asks the tick's own lanes and wait limit, so that the two cannot disagree.

import type { Lane } from "../../delivery/lanes/lane.ts";
import { isFailing } from "../../delivery/lanes/state.ts";
import type { Destination } from "../../delivery/rules/destinations.ts";
import type { Occurrence } from "../../delivery/rules/occurrence.ts";
import { owedBy, plan } from "../../delivery/rules/plan.ts";
import { waitLimit } from "../../delivery/rules/wait-limit.ts";
import type { ClaimedRow, DeadReason, Row } from "../../notification/row.ts";
import { readTiming } from "../../notification/timing.ts";
import { nextTickAfter } from "../../schedule/time.ts";

/** A new series finds its first occurrence, waits for its window, and is then sent or expires. */
const MOST_STEPS = 5;

export interface Surroundings {
  destinations: Destination[];
  /** The lane of each valid destination, by the destination's id, with its stored state. */
  lanes: Map<string, Lane>;
  maxWaitMs: number;
  /** How far into each minute a tick starts. */
  tickOffsetMs: number;
  now: number;
}

/** `at` is the time of a tick, and `row` is the row as that tick will claim it. */
export type Forecast = { at: number; row: ClaimedRow } & (
  | { kind: "send"; waitsForWindow: boolean; held?: Held }
  | { kind: "dead"; reason: DeadReason; message: string | null }
  | { kind: "ended" }
  | { kind: "discarded" }
);

/** A destination that is sent to only once its lane works again. */
export interface Held {
  lane: Lane;
  /** Other destinations do not wait for it. */
  othersGo: boolean;
  /** What happens, and when at the earliest, if the lane stays as it is. */
  givenUp: { at: number; by: "expiry" | "wait_limit" };
}

/** For a paused row, it tells what would follow if the row were resumed now. */
export function forecastFor(stored: Row, surroundings: Surroundings): Forecast {
  const { destinations, tickOffsetMs, now } = surroundings;
  const resumed_at = stored.paused && stored.recurrence !== null ? now : stored.resumed_at;
  let current = { ...stored, resumed_at };
  // A row in line has no time of its own: it goes when its turn comes.
  let from = stored.lines === null ? (stored.next_fire_at ?? now) : now;
  let waitsForWindow = false;

  for (let step = 1; ; step++) {
    const at = nextTickAfter(Math.max(now, Math.floor(from) - 1), tickOffsetMs);
    const row = asClaimed(current, now);
    const planned = plan(row, destinations, { now: at, scheduledTime: at, startedAt: at, defaultBackoff: [] });
    if (planned.action === "gather") return { kind: "send", at, row, waitsForWindow };
    if (planned.action === "send") {
      const { opensAt, held } = checkLanes(planned.occurrence, at, surroundings);
      if (opensAt <= at || step >= MOST_STEPS) return { kind: "send", at, row, waitsForWindow, held };
      from = Math.min(opensAt, planned.occurrence.expiresAt + 1);
      waitsForWindow = false;
      continue;
    }

    const state = planned.transition.leftover?.state ?? planned.transition.state;
    if (planned.skipped === "expired") return { kind: "discarded", at, row };
    if (state === null) return { kind: "ended", at, row };
    if (state.dead_reason) return { kind: "dead", at, row, reason: state.dead_reason, message: state.last_error };
    waitsForWindow = state.wait_reason === "window";
    current = { ...current, ...state, resumed_at: null };
    from = Math.max(at, state.next_fire_at ?? at);
  }
}

/** When the first lane opens that the occurrence still needs, and any hold that is in its way. */
function checkLanes(occurrence: Occurrence, at: number, { lanes, maxWaitMs }: Surroundings) {
  const { expiresAt, waitingSince: since, window } = occurrence;
  const paths = owedBy(occurrence)
    .flatMap(({ id }) => lanes.get(id) ?? [])
    .map(({ path }) => path);
  const working = paths.filter((path) => !path.some(({ state }) => isFailing(state)));
  const pauseEnds = working.map((path) =>
    Math.max(...path.map((lane) => (lane.isPaused(at) ? lane.state.not_before : at))),
  );
  const opensAt = working.length > 0 ? Math.min(...pauseEnds) : at;

  const lane = paths.flat().findLast(({ state }) => isFailing(state));
  if (!lane) return { opensAt };
  const limit = waitLimit({ since, window, lane: lane.state, maxWaitMs });
  const givenUp: Held["givenUp"] =
    expiresAt < limit ? { at: expiresAt, by: "expiry" } : { at: limit, by: "wait_limit" };
  return { opensAt, held: { lane, othersGo: working.length > 0, givenUp } };
}

/** A series' next few occurrences after `now`. None for a one-shot, or a series that cannot be read. */
export function nextOccurrences(forecast: Forecast, count: number, now: number): number[] {
  if (forecast.kind === "ended" || (forecast.kind === "dead" && forecast.reason === "invalid")) return [];
  const { series } = readTiming(forecast.row);
  const { occurrence_at } = forecast.row;
  const times: number[] = [];
  let next = series && (occurrence_at > now ? occurrence_at : series.after(now));
  for (; series && next !== null && times.length < count; next = series.after(next)) times.push(next);
  return times;
}

/** The row as a claim would hand it to a tick. */
export function asClaimed(row: Row, now: number): ClaimedRow {
  const next_fire_at = row.next_fire_at ?? now;
  const occurrence_at = row.occurrence_at ?? Math.floor(next_fire_at);
  return { ...row, next_fire_at, occurrence_at, claim_token: "", markers: "[]", marked_at: null, bytes: 0 };
}
