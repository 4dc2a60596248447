import { compareRows, type Place } from "../../notification/line.ts";
import type { Lane, Probe } from "../lanes/lane.ts";
import { Workload } from "../lanes/workload.ts";
import type { Destination, Route } from "../rules/destinations.ts";
import type { Occurrence } from "../rules/occurrence.ts";

/** A batch's body is stored as one D1 value, and escaping can make text several times longer. */
const MAX_BATCH_BYTES = 250_000;

/** One occurrence on its way to one destination. */
export interface Send {
  occurrence: Occurrence;
  destination: Destination;
  route: Route;
  /** Its narrowest lane. */
  lane: Lane;
  probe?: Probe;
  /** It goes by itself: see `goesAlone`. So does each send of a batch that was refused, or that failed twice. */
  alone?: boolean;
  /** The key that it was just tried under, if the provider answered that another body has it. */
  takenKey?: string;
  /** It has had its one second try after a short 429. */
  throttled?: boolean;
}

/** The sends of one request. They share a lane, and so a credential. */
export type Batch = [Send, ...Send[]];

/** The sends that are waiting for a connection: on each lane by priority and then age, and the lanes in turn. */
export class SendQueue {
  readonly #byLane = new Map<Lane, Send[]>();

  get isEmpty(): boolean {
    return this.#byLane.size === 0;
  }

  get sends(): Send[] {
    return [...this.#byLane.values()].flat();
  }

  get lanes(): Lane[] {
    return [...this.#byLane.keys()];
  }

  get size(): number {
    return [...this.#byLane.values()].reduce((sum, sends) => sum + sends.length, 0);
  }

  workload(now: number): Workload {
    const workload = new Workload(now);
    for (const send of this.sends) workload.add(send.lane, placeOf(send).rank, 1, send.occurrence.row.bytes);
    return workload;
  }

  add(send: Send): void {
    const sends = this.#byLane.get(send.lane) ?? [];
    sends.splice(
      sends.findLastIndex((other) => compareRows(other.occurrence.row, send.occurrence.row) <= 0) + 1,
      0,
      send,
    );
    this.#byLane.set(send.lane, sends);
  }

  /** Takes the next request from the lane that has the fewest in flight, of those that `mayStart` allows. */
  next(mayStart: (first: Send) => boolean): Batch | undefined {
    let best: Batch | undefined;
    for (const sends of (this.#byLane as Map<Lane, Batch>).values()) {
      if (mayStart(sends[0]) && (!best || compareTurns(sends[0], best[0]) < 0)) best = sends;
    }
    if (!best) return undefined;
    const batch = takeBatch(best);
    if (best.length === 0) this.#byLane.delete(batch[0].lane);
    return batch;
  }

  /** Takes out the sends that `matches`. */
  remove(matches: (send: Send) => boolean): Send[] {
    const removed = new Set(this.sends.filter(matches));
    for (const lane of new Set([...removed].map(({ lane }) => lane))) {
      const kept = this.#byLane.get(lane)?.filter((send) => !removed.has(send)) ?? [];
      if (kept.length > 0) this.#byLane.set(lane, kept);
      else this.#byLane.delete(lane);
    }
    return [...removed];
  }

  /** When pacing next lets a lane go. */
  nextOpening(now: number): number {
    const openings = [...this.#byLane.keys()].map((lane) => Math.max(lane.opensAt(now), lane.provider.opensAt(now)));
    return Math.min(...openings.filter((opening) => opening > now));
  }
}

export function placeOf({ occurrence: { row } }: Pick<Send, "occurrence">): Place {
  return { rank: row.rank ?? 0, at: row.occurrence_at };
}

function compareTurns(a: Send, b: Send): number {
  return (
    a.lane.provider.inFlight.length - b.lane.provider.inFlight.length ||
    placeOf(a).rank - placeOf(b).rank ||
    a.lane.provider.state.tried_at - b.lane.provider.state.tried_at ||
    a.lane.state.tried_at - b.lane.state.tried_at
  );
}

/**
 * Text that has to go when its item is cancelled, or its row expires, takes its stored request with it. So it is not
 * put in a batch.
 */
export function goesAlone({ route, occurrence: { row } }: Pick<Send, "route" | "occurrence">): boolean {
  const mayLoseText = row.items !== undefined || (row.on_expiry === "discard" && row.expires_after_ms !== null);
  return mayLoseText || (route.channel.goesAlone?.(route.entry) ?? false);
}

/** Removes the first send, and as many later ones as can share its request. */
function takeBatch(sends: Send[]): Batch {
  const batch = sends.splice(0, 1) as Batch;
  const [first] = batch;
  let bytes = first.occurrence.row.bytes;
  for (let index = 0; !first.alone && batch.length < first.lane.batchSize && index < sends.length; ) {
    const next = sends[index] as Send;
    if (next.alone) {
      index += 1;
      continue;
    }
    bytes += next.occurrence.row.bytes;
    if (bytes > MAX_BATCH_BYTES) break;
    batch.push(...sends.splice(index, 1));
  }
  return batch;
}
