// How many rows the next claim takes from each line: a pure function.
//
//   1. Each provider offers its most urgent lines that have room.
//   2. What is left of the run's rows and calls is shared among the providers, each as far as it could use it before the
//      run ends. So a quick lane cannot use up a slow one's part.
//   3. A provider takes no more of that than it has room for now.
//   4. On each of its lanes, tenants take those rows in turn, one at a time.
//
// A provider is a widest lane: Resend, a Slack token, a webhook host, or one tenant's webhooks to a host. Providers share
// in three steps: their pools, then the hosts in each pool, then the providers of each host. A pool is the providers of
// one kind that have the same cap on connections. So ten thousand hosts, or the hosts that hang, count as one beside
// e-mail, and a host's thousand tenants count as one beside another host.

import { CONNECTIONS } from "../../runtime/limits.ts";
import { connectionCap } from "../lanes/connections.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Line } from "./lines.ts";
import { groupBy, share, shareInGroups, sumOf } from "./share.ts";

/** The most that is kept ready for one pool. Less would mean more claims. */
const READY = { requests: 100, sends: 400, bytes: 2_000_000 };

/** A row that is to be sent as a probe of `of`, which is the line's lane or its provider's. */
export interface Probe {
  line: Line;
  of: Lane;
}

export interface Situation {
  /** The lines whose lanes are open, those that have waited longest for a turn first. */
  lines: Line[];
  probes: Probe[];
  /** The sends that are claimed and have not started. */
  ready: { line: Line; bytes: number }[];
  /** What the run has left. */
  rows: number;
  calls: number;
  remainingMs: number;
  /** How far ahead of their turn rows are claimed. */
  aheadMs: number;
  /** The tenant whose turn came last on this lane, at this priority. */
  lastTenant(lane: Lane, rank: number): string | null;
  now: number;
}

export interface Turns {
  /** In the order in which they get their first row. */
  fronts: Map<Line, number>;
  probes: Probe[];
  /** For each lane that gets rows, the line whose turn comes last. */
  lastTurns: Map<Lane, Line>;
  /** Some pool would at least double what it has ready. */
  isWorthACall: boolean;
}

/** What a provider asks for. `sends` is lowered step by step to what it gets. */
interface Demand {
  lane: Lane;
  rank: number;
  lines: Line[];
  probe?: Probe;
  sends: number;
}

export function takeTurns(situation: Situation): Turns {
  const { lines, probes, ready, now } = situation;
  const readyOn = countReady(ready);
  const roomOn = (lane: Lane, rank: number) => room(lane, situation) - readyOn(lane, rank);
  const demands = [
    ...[...groupBy(lines, ({ lane }) => lane.provider)].map(([lane, own]) => demandOf(lane, own, roomOn, situation)),
    ...probes.map((probe): Demand => ({ lane: probe.of, rank: probe.line.rank, lines: [], probe, sends: 1 })),
  ];
  const poolOf = (lane: Lane) => `${connectionCap(lane, now)} ${lane.name.split(/[:#]/, 1)}`;
  const byUrgency = demands.sort((a, b) => a.rank - b.rank);
  const pools = [...groupBy(byUrgency, ({ lane, rank }) => `${rank} ${poolOf(lane)}`).values()];

  // With no rows left, the lines that are offered have rows that count already.
  const counting = pools.map((pool) => pool.filter(({ lane }) => lane.countsAgainstTickLimit));
  if (situation.rows > 0) divide(situation.rows, counting, () => 1);
  const callsForReady = ready.reduce((sum, { line }) => sum + callsPerSend(line.lane), 0);
  divide(Math.floor(situation.calls - callsForReady), pools, callsPerSend);

  const turns: Turns = { fronts: new Map(), probes: [], lastTurns: new Map(), isWorthACall: false };
  const readyByPool = groupBy(ready, ({ line }) => poolOf(line.lane.provider));
  for (const pool of pools) {
    const [{ lane, rank }] = pool as [Demand];
    const ahead = readyByPool.get(poolOf(lane))?.filter(({ line }) => line.rank <= rank) ?? [];
    const isFull = ahead.reduce((sum, { bytes }) => sum + bytes, 0) >= READY.bytes;
    const aheadByHost = groupBy(ahead, ({ line }) => line.lane.host);
    const parts = shareInGroups(
      isFull ? 0 : Math.min(READY.requests * lane.batchSize, READY.sends) - ahead.length,
      byHost(pool),
      ({ lane, sends, probe }) => ({
        had: readyOn(lane, rank),
        wants: Math.max(0, Math.min(sends, probe ? 1 : roomOn(lane, rank))),
      }),
      ([first]) => aheadByHost.get(first?.lane.host ?? "")?.length ?? 0,
    );
    const given = parts.map(([demand, rows]) => handOut(demand, rows, roomOn, situation, turns));
    const total = given.reduce((sum, rows) => sum + rows, 0);
    turns.isWorthACall ||= total > 0 && total >= ahead.length;
  }
  return turns;
}

/** How many sends a lane should have ready. A credential has no limit but its provider's. */
function room(lane: Lane, { aheadMs, now }: Situation): number {
  if (lane.spec.credentialOnly) return Infinity;
  const isKnown = lane.hasAnswered || lane.spec.spacingMs !== undefined;
  return Math.min(lane.sendsIn(aheadMs, now), isKnown ? Infinity : CONNECTIONS * lane.batchSize);
}

type RoomOn = (lane: Lane, rank: number) => number;

function demandOf(lane: Lane, own: Line[], roomOn: RoomOn, { remainingMs, now }: Situation): Demand {
  const withRoom = own.filter((line) => roomOn(line.lane, line.rank) > 0);
  const rank = (withRoom.length > 0 ? withRoom : own).reduce((least, line) => Math.min(least, line.rank), Infinity);
  const byOwnLanes = [...new Set(own.map((line) => line.lane))].reduce(
    (sum, one) => sum + one.sendsIn(remainingMs, now),
    0,
  );
  const sends = Math.min(lane.sendsIn(remainingMs, now), byOwnLanes, (lane.spec.mostPerRun ?? Infinity) - lane.taken);
  return { lane, rank, lines: withRoom.filter((line) => line.rank === rank), sends };
}

function byHost(pool: Demand[]): Demand[][] {
  return [...groupBy(pool, ({ lane }) => lane.host).values()];
}

/** Lowers each demand to its part of something scarce, of which each of its sends uses `cost`. */
function divide(total: number, pools: Demand[][], cost: (lane: Lane) => number): void {
  const claimOf = ({ lane, sends }: Demand) => ({
    had: Math.ceil(lane.taken * cost(lane)),
    wants: Math.ceil(sends * cost(lane)),
  });
  const ofPools = pools.map((pool) => sumOf(pool.map(claimOf)));
  for (const [index, ofPool] of share(total, ofPools).entries()) {
    for (const [demand, part] of shareInGroups(ofPool, byHost(pools[index] ?? []), claimOf)) {
      demand.sends = Math.min(demand.sends, Math.ceil(part / cost(demand.lane)));
    }
  }
}

/** Adds up to `rows` of a demand's rows to `turns`, and answers how many. */
function handOut(demand: Demand, rows: number, roomOn: RoomOn, { lastTenant }: Situation, turns: Turns): number {
  const { rank, probe } = demand;
  if (rows <= 0) return 0;
  if (probe) {
    turns.probes.push(probe);
    return 1;
  }
  // A credential's lane has no limit of its own, so its tenants take turns on its provider's.
  const byLane = groupBy(demand.lines, ({ lane }) => (lane.spec.credentialOnly ? lane.provider : lane));
  const lanes = [...byLane].sort(([a], [b]) => a.state.tried_at - b.state.tried_at);
  const parts = share(
    rows,
    lanes.map(([lane]) => ({ had: 0, wants: roomOn(lane, rank) })),
  );
  for (const [index, [lane, lines]] of lanes.entries()) {
    for (const line of goRound(lines, lastTenant(lane, rank), parts[index] ?? 0)) {
      turns.fronts.set(line, (turns.fronts.get(line) ?? 0) + 1);
      turns.lastTurns.set(lane, line);
    }
  }
  return parts.reduce((sum, part) => sum + part, 0);
}

/** The line of each of the next `rows` turns. Tenants go by name, from the one after `last`, and a tenant's lines alternate. */
function goRound(lines: Line[], last: string | null, rows: number): Line[] {
  const comesLater = (tenant: string) => Number(last !== null && tenant <= last);
  const tenants = [...groupBy(lines, ({ tenant }) => tenant)]
    .sort(([a], [b]) => comesLater(a) - comesLater(b) || (a < b ? -1 : 1))
    .map(([, own]) => own);
  return Array.from({ length: rows }, (_, turn) => {
    const own = tenants[turn % tenants.length] as Line[];
    return own[Math.floor(turn / tenants.length) % own.length] as Line;
  });
}

/** Only sends of the same or a higher priority count against a row's room. */
function countReady(ready: Situation["ready"]): RoomOn {
  const counts = new Map<Lane, number[]>();
  for (const { line } of ready) {
    for (const lane of line.lane.path) {
      const byRank = counts.get(lane) ?? [0, 0, 0];
      counts.set(
        lane,
        byRank.map((count, rank) => count + Number(line.rank <= rank)),
      );
    }
  }
  return (lane, rank) => counts.get(lane)?.[rank] ?? 0;
}

function callsPerSend({ callsPerRequest, batchSize }: Lane): number {
  return callsPerRequest / batchSize;
}
