// Follows a row from run to run until its occurrence has ended, by asking `decide` again and again. In place of the
// sender, every request is taken to be accepted, unless it is known beforehand that it would not be made. A lane that is
// held stays so.

import type { DeadReason } from "../notification/row.ts";
import { isHeld, isSettled, type LaneState } from "../notification/send.ts";
import { decide } from "../planner/decide.ts";
import { OVER_LIMIT } from "../planner/limits.ts";
import type { DueRow, Moment, Send } from "../planner/occurrence.ts";
import { type Decision, deadStateOf } from "../planner/state.ts";
import { nextTickAfter } from "../schedule/time.ts";
import { type Destination, fallbackMsOf } from "../sends/destinations.ts";
import { STAY_MS } from "../sends/scope.ts";
import type { Obstacle } from "./obstacles.ts";

/** Enough to call a few fallbacks, and to wait behind a hold while a short window opens and closes sixty times. */
const MOST_STEPS = 140;

/** What becomes of one destination, at the run of `at`. */
export type Fate = { at: number; note?: string | null } & (
  | {
      kind: "sent" /** It is a fallback for one that waits, and goes only if that still does. */;
      ifStillWaiting: boolean;
    }
  | { kind: "skipped" | "failed"; code: string }
  | { kind: "had_it" }
  /** For a lane that is failing or, with none, for a setting to be mended. */
  | { kind: "waits"; lane: string | undefined /** Set if it is held by now. */; hold?: LaneState }
);

/** How the occurrence ends. If a destination waits, that is so only if it still does. */
export type End = { at: number } & (
  | { kind: "dead"; reason: DeadReason; message: string | null }
  | { kind: "done" | "gathered" | "ended" | "discarded" | "skipped" | "limited" }
);

export interface Forecast {
  /** As the last run that was played would read it. */
  row: DueRow;
  destinations: Destination[];
  /** By the destination's id. One has none if it cannot be told, or if the occurrence ends before its turn. */
  fates: Map<string, Fate>;
  end?: End;
  waitsForWindow: boolean;
}

export interface Surroundings {
  moment: Moment;
  /** The first run at `time` or later. */
  runAt(time: number): number;
  /** The stored lanes that a destination's send goes through, its own first. */
  lanesOf(destination: Destination): Send["lanes"];
  obstacleTo(row: DueRow, send: Send, at: number): Promise<Obstacle | undefined>;
}

export function timetable(now: number, tickOffsetMs: number, polls: boolean): Surroundings["runAt"] {
  return (time) => (polls ? Math.max(now, time) : nextTickAfter(Math.max(now, Math.floor(time) - 1), tickOffsetMs));
}

export async function play(given: DueRow, stored: Send[], around: Surroundings): Promise<Forecast> {
  const { runAt } = around;
  let row = given;
  const forecast: Forecast = { row, destinations: row.destinations, fates: new Map(), waitsForWindow: false };
  let sends = stored.map((send) => ({ ...send, is_claimed: 0 }));
  let at = runAt(sends.some(({ state }) => state === "waiting") ? 0 : (row.review_at ?? row.next_fire_at));
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const decided = decide(row, sends, { ...around.moment, now: at, scheduledTime: at, startedAt: at });
    const decision = followLeftover(decided, sends);
    noteDecision(forecast, decision, at);
    forecast.end = endOf(row, decision, at);
    const { state } = decision;
    if (forecast.end || !state) break;
    row = after(row, decision);
    if (row.recurrence === forecast.row.recurrence) forecast.row = row;
    forecast.waitsForWindow ||= state.wait_reason === "window" && forecast.fates.size === 0;

    sends = [];
    const times = [state.review_at ?? row.next_fire_at];
    for (const send of decision.sends) {
      const { next, lookAt } = send.state === "waiting" ? await playSend(send, forecast, around, at) : { next: send };
      sends.push(next);
      times.push(lookAt ?? Infinity);
    }
    const soonest = Math.min(...times);
    at = soonest <= at ? at : runAt(soonest);
  }
  return forecast;
}

/** If a series moves on, what it still owes is played as a one-shot. */
function followLeftover(decision: Decision, before: Send[]): Decision {
  const { leftover } = decision;
  return leftover
    ? { ...decision, state: leftover.state, sends: [...before.filter(isSettled), ...leftover.sends] }
    : decision;
}

/** What the sender would do with a send that is in line, and when that gives the planner something to look at. */
async function playSend(
  given: Send,
  { row, fates }: Forecast,
  around: Surroundings,
  at: number,
): Promise<{ next: Send; lookAt?: number }> {
  const destination = row.destinations.find(({ id }) => id === given.destination_id) as Destination;
  const { id } = destination;
  const send = { ...given, lanes: given.lanes.length > 0 ? given.lanes : around.lanesOf(destination) };
  const note = (fate: Fate) => void (fates.has(id) || fates.set(id, fate));
  const hold = send.lanes.findLast(isHeld);
  if (hold) {
    note({ kind: "waits", at, lane: hold.lane, hold, note: hold.refusal });
    return { next: send };
  }
  const opensAt = Math.max(0, ...send.lanes.map(({ not_before }) => not_before));
  if (opensAt > at + STAY_MS) return { next: send, lookAt: Math.max(opensAt - STAY_MS, at + 1) };

  const obstacle = await around.obstacleTo(row, send, at);
  if (obstacle?.kind === "waits") {
    // The refusal would hold its lane from then on.
    note({ kind: "waits", at, lane: obstacle.lane, note: obstacle.note });
    const refused = { ...obstacle.state, held_since: at, lane: obstacle.lane ?? "" };
    return { next: { ...send, lanes: [refused] } };
  }
  const ended = { ...send, ended_at: at };
  if (obstacle && obstacle.kind !== "left_out") {
    note({ ...obstacle, at });
    const failure = obstacle.kind === "failed" ? "permanent" : null;
    const end = { state: obstacle.kind, error_code: obstacle.code, error: obstacle.note ?? null, failure } as const;
    return { next: { ...ended, ...end }, lookAt: at };
  }
  const ifStillWaiting =
    fallbackMsOf(destination) !== undefined && [...fates.values()].some(({ kind }) => kind === "waits");
  note({ kind: "sent", at, ifStillWaiting, note: [send.note, obstacle?.note].filter(Boolean).join("; ") || undefined });
  return { next: { ...ended, state: "delivered" }, lookAt: at };
}

function noteDecision({ row, fates }: Forecast, { records, sends, event }: Decision, at: number): void {
  for (const { id } of row.destinations.filter((one) => !fates.has(one.id))) {
    const record = records.find(({ destination }) => destination?.id === id);
    const hasHadIt =
      sends.some((send) => send.destination_id === id && send.state === "delivered") ||
      event?.fates.some((fate) => fate.id === id && fate.outcome === "delivered");
    if (hasHadIt) fates.set(id, { kind: "had_it", at });
    else if (record) fates.set(id, { kind: record.outcome, at, code: record.code, note: record.detail });
  }
}

function endOf(row: DueRow, decision: Decision, at: number): End | undefined {
  const { state, records, joinsDigest, expiredItems, event } = decision;
  if (joinsDigest) return { kind: "gathered", at };
  const dead = deadStateOf(decision);
  if (dead?.dead_reason) return { kind: "dead", at, reason: dead.dead_reason, message: dead.last_error };
  const rule = records.find(({ destination }) => !destination)?.code;
  if (rule === "expired" || rule === "ended") return { kind: rule === "ended" ? "ended" : "discarded", at };
  if (expiredItems && expiredItems.length === row.items?.length) {
    const isKept = row.items.some(({ on_expiry }) => on_expiry !== "discard");
    return isKept ? { kind: "dead", at, reason: "expired", message: null } : { kind: "discarded", at };
  }
  if (rule === OVER_LIMIT) return { kind: "limited", at };
  if (rule === "skipped" && state === null) return { kind: "skipped", at };
  if (event) return { kind: "done", at };
  return state === null ? { kind: rule === "paused" ? "ended" : "done", at } : undefined;
}

/** The row as the planner would next read it. Its markers are known only for the occurrence that it was read at. */
function after(row: DueRow, { state, leftover, expiredItems }: Decision): DueRow {
  const next_fire_at = state?.next_fire_at ?? row.next_fire_at;
  const occurrence_at = state?.occurrence_at ?? next_fire_at;
  return {
    ...row,
    ...state,
    ...(leftover && { recurrence: null, follow_ups: null }),
    next_fire_at,
    occurrence_at,
    has_begun: Number(state?.occurrence_at != null),
    ...(occurrence_at !== row.occurrence_at && { markers: {}, marked_at: null, postponed_until: null }),
    items: row.items?.filter(({ id }) => !expiredItems?.includes(id)),
  };
}
