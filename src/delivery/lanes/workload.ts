import { RANKS } from "../../notification/line.ts";
import { SECOND } from "../../schedule/time.ts";
import type { Lane } from "./lane.ts";

/** Rows are claimed from a line this long before their turn, which leaves time for the next claim. */
export const SOON_MS = 2 * SECOND;
/** The most requests that are kept ready, over all lanes. Fewer would mean more claims. */
export const REQUESTS_AHEAD = 100;
/** The most sends that are kept ready on a lane that batches them. */
const SENDS_AHEAD = 400;
/** A serial lane's later sends wait for that lane itself, and take up none of its provider's room. */
const SERIAL_SENDS_COUNTED = 2;

/** How many sends to keep ready on a lane: what it can start in `ms`, up to its part of all the `requests`. */
export function sendsAhead(lane: Lane, ms: number, now: number, requests = REQUESTS_AHEAD): number {
  return Math.min(lane.sendsIn(ms, now), requests * lane.batchSize, SENDS_AHEAD);
}

/** A count of the sends that are ready on each lane. A row is only ever kept out by sends that are as urgent. */
export class Workload {
  /** For each rank, the sends of that rank or a more urgent one. */
  readonly #sends = new Map<Lane, number[]>();
  readonly #bytes = new Map<Lane, number>();
  /** How many providers have sends, by rank and cap on connections. */
  readonly #groups = new Map<string, number>();
  readonly #now: number;

  constructor(now: number) {
    this.#now = now;
  }

  add(lane: Lane, rank: number, sends: number, bytes = 0): void {
    const { provider } = lane;
    for (const level of RANKS.slice(rank)) {
      if (this.sends(provider, level) === 0)
        this.#groups.set(this.#groupOf(provider, level), this.#groupSize(provider, level) + 1);
      const room = lane.spec.serial ? Math.max(0, SERIAL_SENDS_COUNTED - this.sends(lane, level)) : sends;
      if (provider !== lane) this.#count(provider, level, Math.min(sends, room));
      this.#count(lane, level, sends);
    }
    this.#bytes.set(provider, this.bytes(provider) + bytes);
  }

  sends(lane: Lane, rank: number): number {
    return this.#sends.get(lane)?.[rank] ?? 0;
  }

  bytes(provider: Lane): number {
    return this.#bytes.get(provider) ?? 0;
  }

  providers(rank: number): Lane[] {
    return [...this.#bytes.keys()].filter((provider) => this.sends(provider, rank) > 0);
  }

  /**
   * With thousands of hosts, even one row each would fill the run, so only so many have sends ready at a time. They
   * are counted apart by their cap on connections, or hosts that hang would keep out those that answer.
   */
  takesProvider(provider: Lane, rank: number): boolean {
    return this.sends(provider, rank) > 0 || this.#groupSize(provider, rank) < REQUESTS_AHEAD;
  }

  #groupOf(provider: Lane, rank: number): string {
    return `${rank} ${provider.connectionCap(this.#now)}`;
  }

  #groupSize(provider: Lane, rank: number): number {
    return this.#groups.get(this.#groupOf(provider, rank)) ?? 0;
  }

  #count(lane: Lane, rank: number, sends: number): void {
    const counts = this.#sends.get(lane) ?? [];
    counts[rank] = (counts[rank] ?? 0) + sends;
    this.#sends.set(lane, counts);
  }
}
