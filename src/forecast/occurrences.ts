import { expiryOf, readTiming } from "../notification/timing.ts";
import type { Forecast } from "./play.ts";

/** A series that expires outside its window at every occurrence would be searched for ever. */
const MOST_LOOKED_AT = 100;

/**
 * When a series is next sent, a few times over. An occurrence outside its window goes when that opens, and stands for
 * those that pass meanwhile. None for a one-shot, or a series that cannot be read.
 */
export function nextOccurrences({ row, end }: Forecast, count: number, now: number): number[] {
  if (end?.kind === "ended" || (end?.kind === "dead" && end.reason === "invalid")) return [];
  const { series, window } = readTiming(row);
  const times: number[] = [];
  const firstOpening = window.opening(Math.max(row.occurrence_at, now));
  let next = series && (firstOpening > now ? row.occurrence_at : series.after(now));
  for (let looked = 0; series && next !== null && times.length < count && looked < MOST_LOOKED_AT; looked++) {
    const at = window.opening(Math.max(next, now));
    const isInTime = at <= expiryOf({ ...row, replayed: 0, occurrence_at: next });
    if (isInTime) times.push(at);
    next = series.after(isInTime ? at : next);
  }
  return times;
}
