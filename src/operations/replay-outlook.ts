import { readWindow } from "../notification/timing.ts";
import { parseZone } from "../schedule/zone.ts";
import type { AlikeDeadLetters } from "../store/notifications/change-dead-letters.ts";

/** What a replay would lead to. A dead letter can be counted as expired and as one of the other two. */
export interface ReplayOutlook {
  matched: number;
  /** Past their expiry. A replay sends them all the same. */
  expired: number;
  /** They go only once they, or their tenant, are resumed. */
  paused: number;
  outside_window: number;
  /** When the first and the last of those windows open. */
  openings: [first: number, last: number] | undefined;
}

export function replayOutlook(groups: AlikeDeadLetters[], nextTickAt: number): ReplayOutlook {
  const sum = (some: AlikeDeadLetters[], field: "count" | "expired") => some.reduce((all, one) => all + one[field], 0);
  const withOpenings = groups.map((group) => ({ ...group, opening: openingOf(group, nextTickAt) }));
  const closed = withOpenings.filter(({ paused, opening }) => !paused && opening > nextTickAt);
  const openings = closed.map(({ opening }) => opening);
  return {
    matched: sum(groups, "count"),
    expired: sum(groups, "expired"),
    paused: sum(
      groups.filter(({ paused }) => paused),
      "count",
    ),
    outside_window: sum(closed, "count"),
    openings: closed.length > 0 ? [Math.min(...openings), Math.max(...openings)] : undefined,
  };
}

/** A window that cannot be read keeps nothing waiting: the next tick makes its row a dead letter again. */
function openingOf(group: AlikeDeadLetters, time: number): number {
  try {
    return readWindow(group, parseZone(group.timezone ?? "UTC")).opening(time);
  } catch {
    return time;
  }
}
