// Follows a row through a dry run, from tick to tick, until its occurrence has ended.

import type { Lane } from "../delivery/lanes/lane.ts";
import { isHeld } from "../delivery/lanes/state.ts";
import { isFallback } from "../delivery/rules/fallback.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { reachedBy } from "../notification/destination-status.ts";
import { linesOf } from "../notification/line.ts";
import { type ClaimedRow, type DeadReason, deadStateOf } from "../notification/row.ts";
import { MINUTE, nextTickAfter } from "../schedule/time.ts";
import type { Destination } from "../sends/destinations.ts";
import type { SuppressionRow } from "../store/suppressions.ts";
import type { DryRun, Step } from "./dry-run.ts";

/** Enough to find a first occurrence, wait for a window and a pause, and call a few fallbacks. */
const MOST_STEPS = 12;

/** What becomes of one destination, at the tick of `at`. */
export type Fate = { at: number; note?: string | null } & (
  | {
      kind: "sent" /** It is a fallback for one that waits, and goes only if that still does. */;
      ifStillWaiting: boolean;
    }
  | { kind: "skipped" | "failed"; code: string }
  | { kind: "had_it" }
  /** For a lane that is failing or, with none, for a setting to be mended. */
  | { kind: "waits"; lane: string | undefined /** Set if it is held by now. */; hold?: Lane["state"] }
);

/** How the occurrence ends. If a destination waits, that is so only if it still does. */
export type End = { at: number } & (
  | { kind: "dead"; reason: DeadReason; message: string | null }
  | { kind: "done" | "gathered" | "ended" | "discarded" }
);

export interface Forecast {
  /** As the last tick that was played would claim it. */
  row: ClaimedRow;
  destinations: Destination[];
  /** By the destination's id. One has none if it cannot be told, or if the occurrence ends before its turn. */
  fates: Map<string, Fate>;
  end?: End;
  waitsForWindow: boolean;
}

export interface Surroundings {
  dryRun: DryRun;
  suppressions: SuppressionRow[];
  /** The first run at `time` or later. */
  runAt(time: number): number;
}

export function timetable(now: number, tickOffsetMs: number, polls: boolean): Surroundings["runAt"] {
  return (time) => (polls ? Math.max(now, time) : nextTickAfter(Math.max(now, Math.floor(time) - 1), tickOffsetMs));
}

/** It leaves the lanes as it found them. */
export async function play(row: ClaimedRow, destinations: Destination[], around: Surroundings): Promise<Forecast> {
  const { dryRun, suppressions, runAt } = around;
  const states = dryRun.lanes.all.map((lane) => [lane, lane.state] as const);
  const forecast: Forecast = { row, destinations, fates: new Map(), waitsForWindow: false };
  let at = runAt(row.lines === null ? row.next_fire_at : 0);
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const step = await dryRun.tick(at, forecast.row, destinations, suppressions);
    noteFates(forecast, step, at, dryRun);
    forecast.end = endOf(forecast.row, step, at);
    const state = step.transition?.state;
    if (forecast.end || !state || step.transition?.leftover) break;
    forecast.row = after(forecast.row, step);
    forecast.waitsForWindow ||= state.wait_reason === "window" && forecast.fates.size === 0;
    at = Math.max(at, Math.min(runAt(forecast.row.next_fire_at), nextTurn(forecast.row, at, around)));
  }
  for (const [lane, state] of states) lane.state = state;
  return forecast;
}

function noteFates({ row, destinations, fates }: Forecast, step: Step, at: number, { lanes }: DryRun): void {
  const reached = [...reachedBy(row), ...JSON.parse(row.markers)];
  const inLine = linesOf(row, (step.transition?.leftover?.state ?? step.transition?.state)?.lines);
  const someWait = [...fates.values()].some(({ kind }) => kind === "waits");
  for (const destination of destinations.filter(({ id }) => !fates.has(id))) {
    const { id, route } = destination;
    const record = step.records.find(({ destination_id }) => destination_id === id);
    const own = route instanceof InvalidInput ? undefined : inLine.find(({ lane }) => lane === route.lane);
    const failing = own && lanes.get(own.lane).path.findLast(({ isFailing }) => isFailing);
    const isCalled = !isFallback(destination) || step.transition?.state?.standings?.includes(id);

    if (step.sent.has(id))
      fates.set(id, { kind: "sent", at, note: step.sent.get(id), ifStillWaiting: someWait && isFallback(destination) });
    else if (reached.includes(id)) fates.set(id, { kind: "had_it", at });
    else if (record) {
      const kind = record.outcome === "skipped" ? "skipped" : "failed";
      fates.set(id, { kind, at, code: record.error_code ?? "", note: record.error });
    } else if ((failing && isCalled) || step.putOff.has(id))
      fates.set(id, {
        kind: "waits",
        at,
        lane: failing?.name,
        hold: failing && isHeld(failing.state) && !step.putOff.has(id) ? failing.state : undefined,
        note: step.putOff.get(id)?.message ?? failing?.state.refusal,
      });
  }
}

function endOf(row: ClaimedRow, { transition, outcome, records, isGathered }: Step, at: number): End | undefined {
  if (isGathered) return { kind: "gathered", at };
  const dead = deadStateOf(transition);
  if (dead?.dead_reason) return { kind: "dead", at, reason: dead.dead_reason, message: dead.last_error };
  const rule = records.find(({ destination_id }) => destination_id === "")?.error_code;
  if (rule === "expired" || rule === "ended") return { kind: rule === "ended" ? "ended" : "discarded", at };
  if (transition?.expiredItems && transition.expiredItems.length === row.items?.length) {
    const isKept = row.items.some(({ on_expiry }) => on_expiry !== "discard");
    return isKept ? { kind: "dead", at, reason: "expired", message: null } : { kind: "discarded", at };
  }
  if (outcome) return { kind: "done", at };
  return transition?.state === null ? { kind: rule === "paused" ? "ended" : "done", at } : undefined;
}

/** The row as the next claim would give it. Its markers are known only for the occurrence that it was read at. */
function after(row: ClaimedRow, { transition }: Step): ClaimedRow {
  const next = { ...row, ...transition?.state };
  const next_fire_at = next.next_fire_at ?? row.next_fire_at;
  const occurrence_at = next.occurrence_at ?? next_fire_at;
  return {
    ...next,
    next_fire_at,
    occurrence_at,
    ...(occurrence_at !== row.occurrence_at && { markers: "[]", marked_at: null }),
    items: row.items?.filter(({ id }) => !transition?.expiredItems?.includes(id)),
  };
}

/** The first run at which one of the row's lines is on an open lane. */
function nextTurn(row: ClaimedRow, at: number, { dryRun, runAt }: Surroundings): number {
  const openings = linesOf(row, row.lines).flatMap((key) => {
    const lane = dryRun.lanes.get(key.lane);
    const pauseEnds = Math.max(...lane.path.map(({ state }) => state.not_before));
    return [at, runAt(pauseEnds - MINUTE), runAt(pauseEnds)].find((time) => time >= at && lane.isOpen(time)) ?? [];
  });
  return Math.min(...openings);
}
