import type { Destination } from "../../delivery/rules/destinations.ts";
import { plan } from "../../delivery/rules/plan.ts";
import type { ClaimedRow, DeadReason, Row } from "../../notification/row.ts";

/** A new series finds its first occurrence, waits for its window, and is then sent or expires. */
const MOST_STEPS = 4;

export type Forecast =
  | { kind: "send"; at: number; waitsForWindow: boolean }
  | { kind: "dead"; at: number; reason: DeadReason; message: string | null }
  | { kind: "ended" };

/** What ticks will do with a pending row, up to its next send. It asks the tick's own `plan`, so the two agree. */
export function forecastFor(row: Row, destinations: Destination[], now: number): Forecast {
  let current = row;
  let waitsForWindow = false;
  for (let step = 1; ; step++) {
    const at = Math.max(now, current.next_fire_at ?? now);
    const planned = plan(asClaimed(current, now), destinations, { now: at, scheduledTime: at, defaultBackoff: [] });
    if (planned.action === "send" || step === MOST_STEPS) return { kind: "send", at, waitsForWindow };

    const state = planned.transition.leftover?.state ?? planned.transition.state;
    if (state === null) return { kind: "ended" };
    if (state.dead_reason) return { kind: "dead", at, reason: state.dead_reason, message: state.last_error };
    waitsForWindow = state.occurrence_at !== null;
    current = { ...current, ...state, resumed_at: null };
  }
}

/** The row as a claim would hand it to a tick. */
export function asClaimed(row: Row, now: number): ClaimedRow {
  const next_fire_at = row.next_fire_at ?? now;
  const occurrence_at = row.occurrence_at ?? Math.floor(next_fire_at);
  return { ...row, next_fire_at, occurrence_at, claim_token: "", untimed: 0, markers: "[]", marked_at: null, bytes: 0 };
}
