import { CONNECTIONS } from "../../runtime/limits.ts";
import { mustLeaveLastConnection, shareNeeded } from "./connections.ts";
import type { Lane } from "./lane.ts";

export interface Traffic {
  /** The provider's lane of each request that holds a connection. */
  inFlight: Lane[];
  /** The lanes that have sends queued. */
  waiting: Lane[];
  /** Near the end of a run only lanes that are answering start, so that a timeout does not run into the next tick. */
  isEnding: boolean;
}

/** Gives the test of whether a request on a lane may take a free connection now. */
export function mayStart({ inFlight, waiting, isEnding }: Traffic, now: number): (lane: Lane) => boolean {
  const needed = isEnding ? CONNECTIONS : shareNeeded(inFlight.map((lane) => lane.connectionShare(now)));
  const pacedLaneWaits = waiting.some(({ provider }) => provider.spec.spacingMs && provider.inFlight.length === 0);
  return ({ path, provider }) =>
    path.every((lane) => lane.canStart(now)) &&
    provider.connectionShare(now) >= needed &&
    !mustLeaveLastConnection(provider.latencyMs(now), inFlight.length, pacedLaneWaits && !provider.spec.spacingMs);
}
