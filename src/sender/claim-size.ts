// Rule 3: each channel has about a second of work claimed. This says how much to take from each lane for that.

import { groupBy } from "../notification/group-by.ts";
import { CONNECTIONS } from "../runtime/limits.ts";
import { MOST_TIMED_OUT } from "./connections.ts";
import type { Lane } from "./lane.ts";

/** What a request is taken to last until one has, and at the least. */
const USUAL_LATENCY_MS = 100;
const LEAST_LATENCY_MS = 24;

export interface Workload {
  now: number;
  aheadMs: number;
  /** By `groupOf`: how long requests have lately taken, and how many are claimed and have yet to start. */
  latencyMs: Map<string, number>;
  queued: Map<string, number>;
}

/** The lanes of one channel and one kind share a part of the channel's work. Each transport counts as a channel. */
export function groupOf({ channel, kind }: Lane): string {
  return `${channel.name ?? channel.type} ${kind}`;
}

/** How many requests to claim on each lane. `lanes` are those that could be served, the one whose time is oldest first. */
export function sizeClaims(lanes: Lane[], workload: Workload): Map<Lane, number> {
  const groups = groupBy(lanes, groupOf);
  const claims = new Map<Lane, number>();
  for (const [group, members] of groups) {
    const [{ channel, kind }] = members;
    const kinds = [...groups.values()].filter(([other]) => other.channel === channel).length;
    const usual = requestsIn(workload.aheadMs / kinds, workload.latencyMs.get(group) ?? USUAL_LATENCY_MS);
    const wanted = kind === "timed_out" ? MOST_TIMED_OUT : usual;
    const queued = workload.queued.get(group) ?? 0;
    // Many small claims would cost more calls than a few large ones.
    if (queued > wanted / 2) continue;

    const byProvider = groupBy(members, ({ provider }) => provider);
    for (const [provider, requests] of share([...byProvider.keys()], wanted, wanted - queued, workload)) {
      const parts = byProvider.get(provider) ?? [];
      const ofParts =
        parts[0] === provider
          ? [[provider, requests] as const]
          : share(parts, requests + provider.queued, requests, workload);
      for (const [lane, some] of ofParts) claims.set(lane, some);
    }
  }
  return claims;
}

/** Brings each lane in turn up to an equal part of `total`, or as much as it can use, until `free` requests are given. */
function share(lanes: Lane[], total: number, free: number, workload: Workload): Map<Lane, number> {
  const part = Math.ceil(total / lanes.length);
  const given = new Map<Lane, number>();
  let left = free;
  for (const lane of lanes) {
    const most = Math.min(part, mostFor(lane, workload));
    const requests = lane.queued > most / 2 ? 0 : Math.min(most - lane.queued, left);
    if (requests > 0) given.set(lane, requests);
    left -= Math.max(0, requests);
  }
  return given;
}

/** How many requests the lane could start within the time that is claimed for. */
function mostFor(lane: Lane, { now, aheadMs }: Workload): number {
  const { spec, latencyMs, inFlight } = lane;
  const byPace = spec.spacingMs ? Math.ceil((now + aheadMs - Math.max(now, lane.opensAt)) / spec.spacingMs) : Infinity;
  if (lane.isAnswering) return Math.min(byPace, requestsIn(aheadMs, latencyMs ?? USUAL_LATENCY_MS));
  // It may hang, so it gets little until it has answered.
  if (inFlight > 0) return 0;
  return lane.isHeld ? 1 : Math.min(byPace, Math.ceil(CONNECTIONS / lane.batchSize));
}

function requestsIn(ms: number, latencyMs: number): number {
  return Math.max(CONNECTIONS, Math.ceil((CONNECTIONS * ms) / Math.max(latencyMs, LEAST_LATENCY_MS)));
}
