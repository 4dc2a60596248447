import { groupBy } from "../notification/group-by.ts";
import type { Addressed } from "./address.ts";
import type { Batch } from "./batch.ts";
import { groupOf } from "./claim-size.ts";
import type { Lane } from "./lane.ts";

/** The sends of one request, from their claim until it starts. */
export interface Request {
  lane: Lane;
  sends: Batch;
  /** If it has not started by then, its sends go back. */
  claimEndsAt: number;
  /** Undefined while its secrets and content are being looked up. */
  addressed?: Addressed;
}

/** The requests that are claimed and have yet to start: the most urgent first, and then in the order of their claims. */
export class Queue {
  #requests: Request[] = [];

  get isEmpty(): boolean {
    return this.#requests.length === 0;
  }

  get bytes(): number {
    return this.#requests.reduce((sum, { sends }) => sends.reduce((more, { bytes }) => more + bytes, sum), 0);
  }

  add(request: Request): void {
    const { rank } = request.sends[0];
    this.#requests.splice(this.#requests.findLastIndex(({ sends }) => sends[0].rank <= rank) + 1, 0, request);
    for (const lane of request.lane.path) lane.queued += 1;
  }

  /** The first request of each lane that could start. On a lane that keeps its order, none may pass another. */
  firstOfEachLane(): Map<Lane, Request> {
    const firsts = new Map<Lane, Request>();
    const blocked = new Set<Lane>();
    for (const request of this.#requests) {
      const { lane, addressed } = request;
      if (!addressed && lane.spec.serial) blocked.add(lane);
      if (addressed && !firsts.has(lane) && !blocked.has(lane)) firsts.set(lane, request);
    }
    return firsts;
  }

  remove(matches: (request: Request) => boolean): Request[] {
    const removed = this.#requests.filter(matches);
    if (removed.length > 0) this.#requests = this.#requests.filter((request) => !removed.includes(request));
    for (const { lane } of removed) for (const one of lane.path) one.queued -= 1;
    return removed;
  }

  countOf(channel: Lane["channel"]): number {
    return this.#requests.filter(({ lane }) => lane.channel === channel).length;
  }

  /** By `groupOf`. A request whose hook has outlasted its claim does not count, or it would keep all others unclaimed. */
  countByGroup(now: number): Map<string, number> {
    const groups = groupBy(
      this.#requests.filter(({ claimEndsAt }) => claimEndsAt > now),
      ({ lane }) => groupOf(lane),
    );
    return new Map([...groups].map(([group, { length }]) => [group, length]));
  }

  /** When a lane next opens for a request, or a claim ends. */
  nextChange(now: number): number {
    const times = this.#requests.map(({ lane, claimEndsAt }) => (lane.opensAt > now ? lane.opensAt : claimEndsAt + 1));
    return times.reduce((first, time) => (time > now ? Math.min(first, time) : first), Infinity);
  }
}
