// Rule 4: how the invocation's six connections are shared. A request cannot be taken back, so a lane that hangs keeps
// its connection until the timeout.

import { CONNECTIONS } from "../runtime/limits.ts";
import type { Lane } from "./lane.ts";

/** The connections that a channel's lanes share if they have yet to answer, and if their last request timed out. */
const MOST_UNANSWERED = CONNECTIONS - 1;
export const MOST_TIMED_OUT = 2;

/** Which of these lanes gets a free connection: on a tie, the first. `inFlight` has the lane of each request in flight. */
export function chooseLane(lanes: Iterable<Lane>, inFlight: Lane[], now: number): Lane | undefined {
  if (inFlight.length >= CONNECTIONS) return undefined;
  let best: { lane: Lane; load: number[] } | undefined;
  for (const lane of lanes) {
    if (lane.opensAt > now || !lane.path.every(takesAnother)) continue;
    const ofChannel = inFlight.filter(({ channel }) => channel === lane.channel);
    const ofKind = ofChannel.filter(({ kind }) => kind === lane.kind);
    // A lane that answered in an earlier run does not wait for those that never have.
    const alike = lane.kind === "answered" ? ofKind : ofChannel.filter(({ kind }) => kind !== "answering");
    if (lane.kind !== "answering" && alike.length >= MOST_UNANSWERED) continue;
    if (lane.kind === "timed_out" && ofKind.length >= MOST_TIMED_OUT) continue;
    const load = [ofChannel.length, ofKind.length, lane.provider.inFlight, lane.inFlight];
    if (!best || isLess(load, best.load)) best = { lane, load };
  }
  return best?.lane;
}

/** A lane has one request in flight until it answers. */
function takesAnother(lane: Lane): boolean {
  return lane.inFlight === 0 || (lane.isAnswering && !lane.spec.serial);
}

function isLess(a: number[], b: number[]): boolean {
  const index = a.findIndex((value, at) => value !== b[at]);
  return (a[index] ?? 0) < (b[index] ?? 0);
}
