import type { Budget } from "../../runtime/budget.ts";
import { CONNECTIONS } from "../../runtime/limits.ts";
import { capNeeded, mustLeaveLastConnection } from "./connections.ts";
import type { Lane } from "./lane.ts";

export interface Traffic {
  /** The provider's lane of each request that holds a connection. */
  inFlight: Lane[];
  /** The lanes that have sends queued. */
  waiting: Lane[];
  budget: Pick<Budget, "remainingMs" | "durationMs" | "spareCalls">;
  timeoutMs: number;
}

/** A journal entry, a fetch, and a share of the claims. */
const CALLS_PER_PACED_REQUEST = 2.5;

/** Gives the test of whether a request on a lane may take a free connection now. */
export function mayStart(traffic: Traffic, now: number): (lane: Lane) => boolean {
  const { inFlight, waiting, budget, timeoutMs } = traffic;
  // Near the end of a run only lanes that are answering start, so that a timeout does not run into the next tick.
  const isEnding = budget.remainingMs < Math.min(timeoutMs / 2, budget.durationMs / 10);
  const needed = isEnding ? CONNECTIONS : capNeeded(inFlight.map((lane) => lane.connectionCap(now)));
  const paced = waiting.filter(({ provider }) => provider.spec.spacingMs);
  const pacedLaneWaits = paced.some(({ provider }) => provider.inFlight.length === 0);
  const callsAreSpokenFor = budget.spareCalls - inFlight.length <= callsKeptFor(paced, traffic, now);
  const yieldsToPacedLanes = (provider: Lane) =>
    callsAreSpokenFor || mustLeaveLastConnection(provider.latencyMs(now), inFlight.length, pacedLaneWaits);

  return ({ path, provider }) =>
    path.every((lane) => lane.canStart(now)) &&
    provider.connectionCap(now) >= needed &&
    (provider.spec.spacingMs !== undefined || !yieldsToPacedLanes(provider));
}

/**
 * A quick host could use up the invocation's calls in seconds, and a paced lane needs its calls until the end. So it
 * keeps what it could still use, up to as many as the hosts have had.
 */
function callsKeptFor(paced: Lane[], { waiting, budget }: Traffic, now: number): number {
  const providersOf = (lanes: Lane[]) => [...new Set(lanes.map(({ provider }) => provider))];
  const sum = (lanes: Lane[], of: (lane: Lane) => number) => lanes.reduce((all, lane) => all + of(lane), 0);
  const usable = sum(providersOf(paced), (provider) => {
    const own = paced.filter((lane) => lane.provider === provider);
    const sendsIn = (lane: Lane) => lane.sendsIn(budget.remainingMs, now);
    return (CALLS_PER_PACED_REQUEST * Math.min(sendsIn(provider), sum(own, sendsIn))) / provider.batchSize;
  });
  const hosts = providersOf(waiting).filter(({ spec }) => !spec.spacingMs);
  const usedByPaced = CALLS_PER_PACED_REQUEST * sum(providersOf(paced), ({ started }) => started);
  return Math.min(usable, sum(hosts, ({ started }) => started) - usedByPaced);
}
