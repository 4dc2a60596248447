// Which listed rows have to wait in a line. Parking costs four billed writes a row, so a row that its lane will get to
// within this run is left as it is.

import type { Lane } from "../lanes/lane.ts";
import type { Lines } from "../lines/lines.ts";
import { countRows, type DueList } from "./due-lists.ts";

export interface SortedList {
  list: DueList;
  /** Those of its lanes that have room. */
  open: Lane[];
  /** For each of the others, the lane to wait on. */
  awaited: Lane[];
}

export interface Room {
  /** How long the run lasts. */
  runMs: number;
  /** The most rows that it keeps listed. */
  rows: number;
}

export function sortLists(lists: DueList[], lines: Lines, room: Room, now: number): SortedList[] {
  const onOwnLane = countByLane(lists, ({ lanes }) => lanes);
  const exceeds = (lane: Lane, counts: Map<Lane, number>) =>
    !lane.spec.credentialOnly && (counts.get(lane) ?? 0) > lane.sendsIn(room.runMs, now);

  // Rows that wait for their own lane anyway do not fill their provider's.
  const waitsAnyway = (lane: Lane, rank: number) =>
    lines.laneToWaitOn(lane, rank, now, (one) => exceeds(one, onOwnLane)) !== undefined;
  const onProvider = countByLane(lists, ({ lanes, rank }) =>
    lanes.filter((lane) => !waitsAnyway(lane, rank)).map(({ provider }) => provider),
  );
  const crowdedOut = longestBeyond(lists, room.rows);

  return lists.map((list) => {
    const isFull = (lane: Lane) =>
      exceeds(lane, onOwnLane) || (lane === lane.provider && (crowdedOut.has(list) || exceeds(lane, onProvider)));
    const waits = list.lanes.map((lane) => lines.laneToWaitOn(lane, list.rank, now, isFull));
    return { list, open: list.lanes.filter((_, index) => !waits[index]), awaited: waits.flatMap((lane) => lane ?? []) };
  });
}

function countByLane(lists: DueList[], lanesOf: (list: DueList) => Lane[]): Map<Lane, number> {
  const counts = new Map<Lane, number>();
  for (const list of lists)
    for (const lane of lanesOf(list)) counts.set(lane, (counts.get(lane) ?? 0) + list.rows.length);
  return counts;
}

/** The longest lists, as many as must go for the rest to fit. A list of one row is never parked. */
function longestBeyond(lists: DueList[], most: number): Set<DueList> {
  const routed = lists.filter(({ lanes }) => lanes.length > 0);
  const beyond = new Set<DueList>();
  let excess = countRows(routed) - most;
  if (excess <= 0) return beyond;
  for (const list of routed.sort((a, b) => b.rows.length - a.rows.length)) {
    if (excess <= 0 || list.rows.length === 1) break;
    beyond.add(list);
    excess -= list.rows.length;
  }
  return beyond;
}
