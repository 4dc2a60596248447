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
  lastClaim: number;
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
  /** The lanes have used up half of the sends that were ready, so this claim is worth a D1 call of its own. */
  runsLow: boolean;
}

export interface Limits {
  /** What is left of the run's limit on rows, and the whole of it. */
  rows: number;
  allRows: number;
  requests: number;
  remainingMs: number;
}

/** Adds what it shares out to `workload`. */
export function shareOut<From extends Source>(
  sources: From[],
  workload: Workload,
  limits: Limits,
  now: number,
): Share<From>[] {
  const contests = RANKS.map((rank) => contestAt(rank, sources, workload, limits, now));
  const shares: Share<From>[] = [];
  let rowsLeft = Math.min(limits.rows, PAGE_ROWS);

  for (const source of sources.toSorted(compareTurns)) {
    if (rowsLeft <= 0) break;
    const contest = contests[source.front.rank] as Contest;
    const rooms = source.lanes
      .map((lane) => roomOn(lane, source, contest, workload, now))
      .sort((a, b) => a.rows - b.rows);
    const room = (source.needs === "all" ? rooms[0] : rooms.at(-1)) ?? { rows: UNROUTED_ROWS, halfEmpty: true };
    const rows = Math.min(room.rows, source.rows, rowsLeft);
    if (rows <= 0) continue;

    const lanes = rooms.filter((one) => one.rows >= rows).map(({ lane }) => lane);
    for (const lane of lanes) workload.add(lane, source.front.rank, rows);
    shares.push({ source, rows, lanes, runsLow: room.halfEmpty });
    rowsLeft -= rows;
  }
  return shares;
}

/** How the run's limits are divided among the providers that have rows of some priority, or of a higher one. */
interface Contest {
  providers: number;
  /** A provider's part of the requests that are kept ready. It does not share with those less likely to answer. */
  requestsFor(provider: Lane): number;
  /** How many lists and lines a provider has. */
  sourcesOf(provider: Lane): number;
  /** How much of the row limit a provider may take now. */
  rowsFor(provider: Lane): number;
}

/** A quick lane would use up the row limit within seconds. So each lane's part is kept, as far as it could use it. */
function contestAt(rank: number, sources: Source[], workload: Workload, limits: Limits, now: number): Contest {
  const demands = new Map<Lane, { sources: number; rows: number }>();
  for (const source of sources.filter(({ front }) => front.rank <= rank)) {
    for (const lane of source.lanes) {
      const { sources = 0, rows = 0 } = demands.get(lane.provider) ?? {};
      const usable = Math.min(source.rows, lane.sendsIn(limits.remainingMs, now));
      demands.set(lane.provider, { sources: sources + 1, rows: rows + usable });
    }
  }
  const caps = [...new Set([...demands.keys(), ...workload.providers(rank)])].map((one) => one.connectionCap(now));
  const providers = Math.max(1, caps.length);
  const rivalsAt = new Map([...new Set(caps)].map((cap) => [cap, caps.filter((other) => other >= cap).length]));
  const partLeft = (provider: Lane) => Math.max(0, Math.ceil(limits.allRows / providers) - provider.claimed);
  const keptFor = (provider: Lane) =>
    Math.min(partLeft(provider), demands.get(provider)?.rows ?? 0, provider.sendsIn(limits.remainingMs, now));
  const keptForAll = [...demands.keys()].reduce((sum, provider) => sum + keptFor(provider), 0);
  return {
    providers,
    requestsFor: (provider) =>
      Math.ceil(Math.min(REQUESTS_AHEAD, limits.requests) / (rivalsAt.get(provider.connectionCap(now)) ?? 1)),
    sourcesOf: (provider) => demands.get(provider)?.sources ?? 1,
    rowsFor: (provider) => Math.max(partLeft(provider), limits.rows - (keptForAll - keptFor(provider))),
  };
}

function roomOn(lane: Lane, { front: { rank }, aheadMs }: Source, contest: Contest, workload: Workload, now: number) {
  const { provider, batchSize } = lane;
  const hasItsMemory =
    workload.sends(provider, rank) > 0 && workload.bytes(provider) >= BYTES_AHEAD / contest.providers;
  if (hasItsMemory || !workload.takesProvider(provider, rank)) return { lane, rows: 0, halfEmpty: false };

  const wanted = (one: Lane) => sendsAhead(one, aheadMs, now, contest.requestsFor(provider));
  const free = Math.min(...lane.path.map((one) => wanted(one) - workload.sends(one, rank)));
  const partOfProvider = Math.ceil(wanted(provider) / contest.sourcesOf(provider) / batchSize) * batchSize;
  const rows = Math.min(free, partOfProvider, contest.rowsFor(provider));
  return { lane, rows, halfEmpty: free >= Math.min(...lane.path.map(wanted)) / 2 };
}

/** The most urgent first; then whichever has waited longest for a turn, in this run or before it; then the oldest. */
function compareTurns(a: Source, b: Source): number {
  const triedAt = ({ lanes: [lane] }: Source) => lane?.state.tried_at ?? 0;
  return a.front.rank - b.front.rank || a.lastClaim - b.lastClaim || triedAt(a) - triedAt(b) || a.front.at - b.front.at;
}
