import type { SecretUse } from "../../channels/secrets.ts";
import type { Destination, Route } from "../../sends/destinations.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Line } from "../lines/lines.ts";
import { aboutRow, type Occurrence } from "../rules/occurrence.ts";

/** A batch's body is stored as one D1 value. If escaping makes it too long for that, it is split. */
const MAX_BATCH_BYTES = 1_000_000;

/** One occurrence on its way to one destination. */
export interface Send {
  occurrence: Occurrence;
  destination: Destination;
  route: Route;
  /** The line that it was taken from, whose lane is its narrowest. */
  line: Line;
  /** Counts the turns that the run has given. */
  turn: number;
  /** It goes out on a failing lane, to find out whether that fails for every row. */
  isProbe?: boolean;
  /** It goes by itself: see `goesAlone`. So does each send of a batch that was refused, or that failed twice. */
  alone?: boolean;
  /** The key that it was just tried under, if the provider answered that another body has it. */
  takenKey?: string;
  /** It has had its one second try after a short 429. */
  throttled?: boolean;
}

/** The sends of one request. They share a lane, and so a credential. */
export type Batch = [Send, ...Send[]];

/** The sends that are waiting for a connection: on each lane by priority and then turn, and the lanes in turn. */
export class SendQueue {
  readonly #byLane = new Map<Lane, Send[]>();

  /** Sends on a lane in doubt do not count. They stay queued, but only a probe can let them go. */
  get hasReady(): boolean {
    return [...(this.#byLane as Map<Lane, Batch>).values()].some(([first]) => isReady(first));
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

  add(send: Send): void {
    const { lane } = send.line;
    const sends = this.#byLane.get(lane) ?? [];
    sends.splice(sends.findLastIndex((other) => compareOnLane(other, send) <= 0) + 1, 0, send);
    this.#byLane.set(lane, sends);
  }

  /**
   * Takes the next request, of those that `mayStart` allows, for the host that has the fewest in flight. So a host's
   * many tenants together get no more connections than it would.
   */
  next(mayStart: (first: Send) => boolean, inFlight: Lane[]): Batch | undefined {
    const load = ({ line }: Send) => inFlight.filter(({ host }) => host === line.lane.host).length;
    const goesBefore = (a: Send, b: Send) => (load(a) - load(b) || compareAcrossLanes(a, b)) < 0;
    let best: Batch | undefined;
    for (const sends of (this.#byLane as Map<Lane, Batch>).values()) {
      if (isReady(sends[0]) && mayStart(sends[0]) && (!best || goesBefore(sends[0], best[0]))) best = sends;
    }
    if (!best) return undefined;
    const batch = takeBatch(best);
    if (best.length === 0) this.#byLane.delete(batch[0].line.lane);
    return batch;
  }

  /** Takes out the sends that `matches`. */
  remove(matches: (send: Send) => boolean): Send[] {
    const removed = new Set(this.sends.filter(matches));
    for (const lane of new Set([...removed].map(({ line }) => line.lane))) {
      const kept = this.#byLane.get(lane)?.filter((send) => !removed.has(send)) ?? [];
      if (kept.length > 0) this.#byLane.set(lane, kept);
      else this.#byLane.delete(lane);
    }
    return [...removed];
  }

  /** When pacing next lets a lane go. */
  nextOpening(now: number): number {
    const openings = this.lanes.map((lane) => Math.max(lane.opensAt, lane.provider.opensAt));
    return Math.min(...openings.filter((opening) => opening > now));
  }
}

export function isReady({ line, isProbe }: Pick<Send, "line" | "isProbe">): boolean {
  return isProbe === true || !line.lane.path.some(({ isFailing }) => isFailing);
}

export function secretsOf({ route: { channel, entry }, occurrence }: Send): SecretUse[] {
  return channel.secretsOf?.(entry).map((secret) => ({ ...secret, ...aboutRow(occurrence.row) })) ?? [];
}

function compareOnLane(a: Send, b: Send): number {
  return Number(b.isProbe ?? false) - Number(a.isProbe ?? false) || a.line.rank - b.line.rank || a.turn - b.turn;
}

function compareAcrossLanes(a: Send, b: Send): number {
  const [one, other] = [a.line.lane.provider, b.line.lane.provider];
  return a.line.rank - b.line.rank || one.state.tried_at - other.state.tried_at || a.turn - b.turn;
}

/** Where each repeat of a batch may reach all of its recipients again, a row that has failed is not put in another. */
export function goesAlone({ route: { channel, entry }, occurrence }: Pick<Send, "route" | "occurrence">): boolean {
  return Boolean(channel.goesAlone?.(entry) || (!channel.journal && occurrence.row.failed_at !== null));
}

/**
 * Text that has to go when its row or item does takes its stored request with it. The rest of that
 * batch may then never learn their outcome. So such rows share a batch only with each other.
 */
function mayLoseText({ occurrence: { row } }: Send): boolean {
  const hasSuchItem = row.items?.some(({ on_expiry, user_id }) => on_expiry === "discard" || user_id !== row.user_id);
  return hasSuchItem || (row.on_expiry === "discard" && row.expires_after_ms !== null);
}

/** Removes the first send, and as many later ones as can share its request. */
function takeBatch(sends: Send[]): Batch {
  const batch = sends.splice(0, 1) as Batch;
  const [first] = batch;
  let bytes = first.occurrence.row.bytes;
  const size = first.alone || first.isProbe ? 1 : first.line.lane.batchSize;
  for (let index = 0; batch.length < size && index < sends.length; ) {
    const next = sends[index] as Send;
    if (next.alone || mayLoseText(next) !== mayLoseText(first)) {
      index += 1;
      continue;
    }
    bytes += next.occurrence.row.bytes;
    if (bytes > MAX_BATCH_BYTES) break;
    batch.push(...sends.splice(index, 1));
  }
  return batch;
}
