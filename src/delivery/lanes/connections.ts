// How the invocation's six connections are shared. A request cannot be taken back, so a lane that hangs keeps its
// connection until the timeout. Each lane therefore has a cap: how many connections may be taken, between them, by
// lanes that are no more likely to answer than it is. Only a lane that is answering now can take the last one.

import type { Budget } from "../../runtime/budget.ts";
import { CONNECTIONS } from "../../runtime/limits.ts";
import { SECOND } from "../../schedule/time.ts";
import type { Lane } from "./lane.ts";

const SLOW_MS = 2 * SECOND;
/** A request that takes longer than this would make a paced lane miss its turn. */
const QUICK_MS = SECOND / 2;

export interface Traffic {
  /** The provider's lane of each request that holds a connection. */
  inFlight: Lane[];
  /** The lanes that have sends queued. */
  waiting: Lane[];
  budget: Pick<Budget, "remainingMs" | "durationMs">;
  timeoutMs: number;
}

/** Gives the test of whether a request on a lane may take a free connection now. */
export function mayStart({ inFlight, waiting, budget, timeoutMs }: Traffic, now: number): (lane: Lane) => boolean {
  const needed = Math.max(capAtEnd(budget, timeoutMs), capNeeded(inFlight.map((lane) => connectionCap(lane, now))));
  // A paced lane gives its connection up between requests. If a slower lane took the last one, the paced lane would
  // send at that lane's rate.
  const isLastKept =
    inFlight.length === CONNECTIONS - 1 &&
    waiting.some(({ provider }) => provider.spec.spacingMs && provider.inFlight.length === 0);

  return ({ path, provider }) =>
    path.every((lane) => lane.canStart(now)) &&
    connectionCap(provider, now) >= needed &&
    !(isLastKept && !provider.spec.spacingMs && provider.latencyMs(now) > QUICK_MS);
}

/** Near the end of a run only lanes that are answering start, so that a timeout does not run into the next tick. */
export function capAtEnd(budget: Traffic["budget"], timeoutMs: number): number {
  return budget.remainingMs < Math.min(timeoutMs / 2, budget.durationMs / 10) ? CONNECTIONS : 0;
}

export function connectionCap(lane: Lane, now: number): number {
  if (lane.isFailing || lane.state.failures > 0) return CONNECTIONS - 3;
  const isSlow = lane.latencyMs(now) >= SLOW_MS;
  if (lane.hasAnswered) return isSlow ? CONNECTIONS - 1 : CONNECTIONS;
  return lane.state.succeeded_at > 0 && !isSlow ? CONNECTIONS - 1 : CONNECTIONS - 2;
}

/**
 * The least cap that a lane must have to start a request, given the caps of those in flight. A cap is used up when that
 * many requests have it or a lower one: with 3, 3, 3 and 4 in flight, both 3 and 4 are, so a lane needs 5.
 */
export function capNeeded(inFlight: number[]): number {
  const isUsedUp = (cap: number) => inFlight.filter((other) => other <= cap).length >= cap;
  let cap = CONNECTIONS;
  while (cap > 0 && !isUsedUp(cap)) cap -= 1;
  return cap + 1;
}
