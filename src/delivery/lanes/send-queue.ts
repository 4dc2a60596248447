import type { Deferral } from "../../notification/destination-status.ts";
import type { Run } from "../../runtime/run.ts";
import { MINUTE, SECOND, startOfMinute } from "../../schedule/time.ts";
import type { Send } from "../rules/occurrence.ts";
import { CONNECTIONS, type Gate, SLOW_MS } from "./lane.ts";

/** Enough queued requests to keep every connection busy while the next page is claimed. */
const REQUESTS_AHEAD = 4 * CONNECTIONS;
/** A batch's body is stored as one D1 value, and escaping can make text several times longer. */
const MAX_BATCH_BYTES = 250_000;
/** How many of the rows that were shed from stalled lanes come back each minute. */
const SHED_PER_MINUTE = 1000;

interface Queue {
  gates: Gate[];
  own: Gate;
  provider: Gate;
  batchSize: number;
  sends: Send[];
}

/** The sends that are waiting for a connection, by lane. It chooses which goes next, and which must wait in D1. */
export class Backlog {
  readonly #run: Run;
  readonly #defer: (send: Send, deferral: Deferral) => void;
  readonly #queues = new Map<Gate, Queue>();
  /** How many sends each paced lane had no time for, which is the next one's place in the minutes to come. */
  readonly #overflow = new Map<string, number>();
  #shed = 0;

  constructor(run: Run, defer: (send: Send, deferral: Deferral) => void) {
    this.#run = run;
    this.#defer = defer;
  }

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  get sends(): Send[] {
    return [...this.#queues.values()].flatMap(({ sends }) => sends);
  }

  /** Queues a send, or defers it if its lane is closed or has no time left for it. */
  add(send: Send): void {
    const deferral = this.refusal(send) ?? this.#overflowSlot(send);
    if (deferral) this.#defer(send, deferral);
    else this.#queueFor(send).push(send);
  }

  /** Returns sends to the head of their lane. */
  putBack(sends: Send[]): void {
    for (const send of sends.toReversed()) {
      const deferral = this.refusal(send);
      if (deferral) this.#defer(send, deferral);
      else this.#queueFor(send).unshift(send);
    }
  }

  refusal({ gates, probe }: Pick<Send, "gates" | "probe">): Deferral | undefined {
    const now = this.#run.clock.now();
    return gates.map((gate) => gate.refusal(now, probe)).findLast(Boolean);
  }

  /** Takes the next request's sends from the lane with the fewest in flight. `flights` are the providers in flight. */
  next(flights: Gate[]): Send[] {
    const now = this.#run.clock.now();
    const leastTrust = this.#trustNeeded(flights, now);
    let best: Queue | undefined;
    for (const queue of this.#queues.values()) {
      const ready =
        queue.gates.every((gate) => gate.hasRoom && gate.opensAt <= now) && queue.provider.trust(now) >= leastTrust;
      if (ready && (!best || comparePlace(queue, best) < 0)) best = queue;
    }
    return best ? this.#remove(best, 0, batchLength(best)) : [];
  }

  /** When pacing next lets a lane go. */
  nextOpening(): number {
    const now = this.#run.clock.now();
    let soonest = Infinity;
    for (const { own, provider } of this.#queues.values()) {
      const opensAt = Math.max(own.opensAt, provider.opensAt);
      if (opensAt > now) soonest = Math.min(soonest, opensAt);
    }
    return soonest;
  }

  /** Whether the connections would soon run out of work. Sends on a stalled or slowly paced lane are no work for them. */
  isHungry(flights: Gate[]): boolean {
    const brisk = [...this.#queues.values()].filter(this.#briskness(flights));
    const requests = brisk.reduce((sum, { sends, batchSize }) => sum + Math.ceil(sends.length / batchSize), 0);
    return requests < Math.min(REQUESTS_AHEAD, this.#run.budget.spareCalls);
  }

  /** Makes room in memory for the rows behind them, by sending half of every stalled lane back to D1. */
  shedStalled(flights: Gate[]): void {
    const isBrisk = this.#briskness(flights);
    for (const queue of [...this.#queues.values()].filter((queue) => !isBrisk(queue))) {
      for (const send of this.#remove(queue, Math.floor(queue.sends.length / 2), Infinity)) {
        this.#defer(send, this.#slot(this.#shed++, SHED_PER_MINUTE));
      }
    }
  }

  /** Defers the queued sends for which `reason` gives a deferral. */
  deferWhere(reason: (send: Send) => Deferral | undefined): void {
    for (const queue of [...this.#queues.values()]) {
      for (const send of this.#remove(queue, 0, Infinity)) {
        const deferral = reason(send);
        if (deferral) this.#defer(send, deferral);
        else this.#queueFor(send).push(send);
      }
    }
  }

  /** Near the deadline only answering lanes start, so that a timeout does not run into the next tick. */
  #trustNeeded(flights: Gate[], now: number): number {
    const { budget, settings } = this.#run;
    const closing = budget.remainingMs < Math.min(settings.channelTimeoutMs / 2, settings.tickBudgetMs / 10);
    return Math.max(leastTrustWithRoom(flights, now), closing ? CONNECTIONS : 0);
  }

  /** A lane is brisk unless it is slow, slowly paced, paused, or kept from a connection by lanes that are slow. */
  #briskness(flights: Gate[]): (queue: Queue) => boolean {
    const now = this.#run.clock.now();
    const stalled = flights.filter((gate) => gate.isSlow(now));
    const trustNeeded = leastTrustWithRoom(stalled, now);
    const flowing = ({ lane, opensAt }: Gate, batchSize: number) =>
      (lane.spacingMs ?? 0) / batchSize <= SLOW_MS / CONNECTIONS && opensAt <= now + SECOND;
    return ({ gates, provider, batchSize }) =>
      !provider.isSlow(now) && provider.trust(now) >= trustNeeded && gates.every((gate) => flowing(gate, batchSize));
  }

  #overflowSlot({ gates, route }: Send): Deferral | undefined {
    const { clock, budget, settings } = this.#run;
    const { batchSize } = route.channel;
    for (const { lane, queued, opensAt } of gates) {
      if (!lane.spacingMs) continue;
      const turn = Math.max(clock.now(), opensAt) + Math.floor(queued / batchSize) * lane.spacingMs;
      if (turn < budget.deadline) continue;
      const place = this.#overflow.get(lane.name) ?? 0;
      this.#overflow.set(lane.name, place + 1);
      return this.#slot(
        place,
        batchSize * Math.max(1, Math.floor(Math.min(settings.tickBudgetMs, MINUTE) / lane.spacingMs)),
      );
    }
    return undefined;
  }

  /** Staggering keeps a long backlog for one lane from coming back all at once, ahead of everybody else. */
  #slot(place: number, perMinute: number): Deferral {
    const minutes = 1 + Math.floor(place / perMinute);
    return { kind: "deferred", code: "paced", until: startOfMinute(this.#run.clock.now()) + minutes * MINUTE };
  }

  /** The list that `send` is about to join. */
  #queueFor({ gates, route }: Send): Send[] {
    const [own, provider] = [gates[0], gates.at(-1)] as [Gate, Gate];
    const queue = this.#queues.get(own) ?? { gates, own, provider, batchSize: route.channel.batchSize, sends: [] };
    this.#queues.set(own, queue);
    for (const gate of gates) gate.queued += 1;
    return queue.sends;
  }

  #remove(queue: Queue, start: number, count: number): Send[] {
    const sends = queue.sends.splice(start, count);
    for (const gate of queue.gates) gate.queued -= sends.length;
    if (queue.sends.length === 0) this.#queues.delete(queue.own);
    return sends;
  }
}

/** Lanes trusted to level n, and those below, may hold n connections between them. */
function leastTrustWithRoom(flights: Gate[], now: number): number {
  const trusts = flights.map((gate) => gate.trust(now));
  let level = CONNECTIONS;
  while (level > 0 && trusts.filter((trust) => trust <= level).length < level) level -= 1;
  return level + 1;
}

function comparePlace(a: Queue, b: Queue): number {
  const rank = ({ sends }: Queue) => sends[0]?.occurrence.row.rank ?? 0;
  return (
    a.provider.flights.length - b.provider.flights.length ||
    rank(a) - rank(b) ||
    a.provider.state.tried_at - b.provider.state.tried_at ||
    a.own.state.tried_at - b.own.state.tried_at
  );
}

function batchLength({ sends, batchSize }: Queue): number {
  let bytes = 0;
  const end = sends.findIndex((send, index) => {
    bytes += send.occurrence.row.bytes;
    return index > 0 && (index === batchSize || bytes > MAX_BATCH_BYTES || send.alone || sends[0]?.alone);
  });
  return end === -1 ? sends.length : end;
}
