// How the invocation's six connections are shared. A request cannot be taken back, so a lane that hangs keeps its
// connection until the timeout. Each lane therefore has a cap: how many connections may be taken, between them, by
// lanes that are no more likely to answer than it is. Only a lane that is answering now can take the last one.

import { CONNECTIONS } from "../../runtime/limits.ts";
import { SECOND } from "../../schedule/time.ts";

const SLOW_MS = 2 * SECOND;
/** A request that takes longer than this would make a paced lane miss its turn. */
const QUICK_MS = SECOND / 2;

export interface Evidence {
  /** It is held, or its latest request failed. */
  failing: boolean;
  answeredInThisRun: boolean;
  deliveredBefore: boolean;
  latencyMs: number;
}

export function connectionCap({ failing, answeredInThisRun, deliveredBefore, latencyMs }: Evidence): number {
  if (failing) return CONNECTIONS - 3;
  const slow = latencyMs >= SLOW_MS;
  if (answeredInThisRun) return slow ? CONNECTIONS - 1 : CONNECTIONS;
  return deliveredBefore && !slow ? CONNECTIONS - 1 : CONNECTIONS - 2;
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

/**
 * A paced lane gives its connection up between requests. If a slower lane took it, the paced lane would send at that
 * lane's rate, so the last connection is kept for it.
 */
export function mustLeaveLastConnection(latencyMs: number, inFlight: number, pacedLaneWaits: boolean): boolean {
  return pacedLaneWaits && inFlight === CONNECTIONS - 1 && latencyMs > QUICK_MS;
}
