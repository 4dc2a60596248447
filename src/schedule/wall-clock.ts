import { DAY } from "./time.ts";
import type { Zone } from "./zone.ts";

/** A set of wall times, given as "the first one strictly after this". It knows nothing of zones. */
export type NextWall = (after: number) => number | null;

/** No zone changes its offset twice within this span, nor by as much. */
const STEADY_SPAN = 2 * DAY;

/**
 * The first instant after `after` when every wall time happens exactly once: a skipped one moved forward by the gap,
 * a repeated one on its first pass.
 */
export function nextByWallClock(nextWall: NextWall, zone: Zone, after: number): number | null {
  // Just after a gap, times that were moved out of it are still to come, though the clock has passed them.
  const unchangedClock = after + offsetAt(zone, after - DAY);
  const from = zone.toInstant(unchangedClock) === after ? unchangedClock : zone.toWall(after);

  let earliest: number | null = null;
  for (let wall = nextWall(from); wall !== null; wall = nextWall(wall)) {
    const instant = zone.toInstant(wall);
    if (instant <= after) continue;
    earliest = Math.min(earliest ?? instant, instant);
    // A moved time can be overtaken by a later one: 02:45 becomes 03:45, which follows 03:15.
    if (wall >= zone.toWall(earliest)) break;
  }
  return earliest;
}

/**
 * The first instant after `after` at which the clock really shows one of the wall times: a skipped one never
 * happens, a repeated one happens twice.
 */
export function nextByRealTime(nextWall: NextWall, zone: Zone, after: number): number | null {
  let cursor = after;
  for (;;) {
    const offset = offsetAt(zone, cursor + 1);
    const wall = nextWall(cursor + offset);
    if (wall === null) return null;

    const instant = wall - offset;
    const horizon = Math.min(instant, cursor + STEADY_SPAN);
    if (offsetAt(zone, horizon) !== offset) cursor = lastWithSameOffset(zone, cursor + 1, horizon);
    else if (instant > horizon) cursor = instant - STEADY_SPAN;
    else return instant;
  }
}

/** Bisects for the last instant before the one change of offset that lies between `from` and `to`. */
function lastWithSameOffset(zone: Zone, from: number, to: number): number {
  const offset = offsetAt(zone, from);
  let [same, changed] = [from, to];
  while (changed - same > 1) {
    const middle = Math.round((same + changed) / 2);
    if (offsetAt(zone, middle) === offset) same = middle;
    else changed = middle;
  }
  return same;
}

function offsetAt(zone: Zone, instant: number): number {
  return zone.toWall(instant) - instant;
}
