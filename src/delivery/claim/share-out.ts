// How many rows the next claim takes from each list and line: each in turn, about as many as its lane can start soon.

import { type Place, RANKS } from "../../notification/line.ts";
import type { Lane } from "../lanes/lane.ts";
import { REQUESTS_AHEAD, sendsAhead, type Workload } from "../lanes/workload.ts";

const PAGE_ROWS = 500;
/** Rows whose lanes are not known are claimed this many at a time. */
const UNROUTED_ROWS = 200;
/** Of stored text, over all lanes. It is well below what a run may hold, so that a lane that comes late finds room. */
const BYTES_AHEAD = 4_000_000;

/** A list or a line. */
export interface Source {
  /** Those of its lanes that are open. */
  lanes: Lane[];
  front: Place;
  /** The most that it has to give. */
  rows: number;
  turn: number;
  /** How far ahead of their turn its rows are claimed. */
  aheadMs: number;
  /** Whether a row needs room on all of the lanes, or on any one. */
  needs: "all" | "any";
}

export interface Share<From extends Source> {
  source: From;
  rows: number;
  /** The lanes whose turn it is. */
  lanes: Lane[];
  /** They are at least half empty, which is worth a call of its own. */
  runsLow: boolean;
}

export interface Limits {
  rows: number;
  requests: number;
}

/** Adds what it shares out to `workload`. */
export function shareOut<From extends Source>(
  sources: From[],
  workload: Workload,
  limits: Limits,
  now: number,
): Share<From>[] {
  const rivals = RANKS.map((rank) => countProviders(sources, workload, rank));
  const shares: Share<From>[] = [];
  let rowsLeft = Math.min(limits.rows, PAGE_ROWS);

  for (const source of sources.toSorted(compareTurns)) {
    if (rowsLeft <= 0) break;
    const { rank } = source.front;
    const among = rivals[rank] ?? 1;
    const requests = Math.ceil(Math.min(REQUESTS_AHEAD, limits.requests) / among);
    const roomOn = (lane: Lane) => {
      const isLoaded = workload.sends(lane.provider, rank) > 0 && workload.bytes(lane.provider) >= BYTES_AHEAD / among;
      const wanted = lane.path.map((one) => sendsAhead(one, source.aheadMs, now, requests));
      const free = lane.path.map((one, index) => (wanted[index] ?? 0) - workload.sends(one, rank));
      const rows = isLoaded || !workload.takesProvider(lane.provider, rank) ? 0 : Math.min(...free);
      return { lane, rows, halfEmpty: rows >= Math.min(...wanted) / 2 };
    };

    const rooms = source.lanes.map(roomOn).sort((a, b) => a.rows - b.rows);
    const room = (source.needs === "all" ? rooms[0] : rooms.at(-1)) ?? { rows: UNROUTED_ROWS, halfEmpty: true };
    const rows = Math.min(
      room.rows,
      source.rows,
      rowsLeft,
      Math.ceil((limits.rows * Math.max(1, rooms.length)) / among),
    );
    if (rows <= 0) continue;

    const lanes = rooms.filter((one) => one.rows >= rows).map(({ lane }) => lane);
    for (const lane of lanes) workload.add(lane, rank, rows);
    shares.push({ source, rows, lanes, runsLow: room.halfEmpty });
    rowsLeft -= rows;
  }
  return shares;
}

/** The most urgent first; then whichever has waited longest for a turn, in this run or before it; then the oldest. */
function compareTurns(a: Source, b: Source): number {
  const triedAt = ({ lanes: [lane] }: Source) => lane?.state.tried_at ?? 0;
  return a.front.rank - b.front.rank || a.turn - b.turn || triedAt(a) - triedAt(b) || a.front.at - b.front.at;
}

/** How many providers have rows that are at least this urgent, and so share what can be claimed. */
function countProviders(sources: Source[], workload: Workload, rank: number): number {
  const waiting = sources.flatMap(({ front, lanes }) => (front.rank <= rank ? lanes : []));
  return Math.max(1, new Set([...waiting.map(({ provider }) => provider), ...workload.providers(rank)]).size);
}
