import { sleep } from "../../runtime/clock.ts";
import { CONNECTIONS, HOOK_CALLS } from "../../runtime/limits.ts";
import type { Prepare } from "../../sender/prepare.ts";
import type { ChannelOptions } from "../../sends/channels.ts";
import { mayStart } from "../lanes/connections.ts";
import type { Lane } from "../lanes/lane.ts";
import { SHORT_PAUSE_MS } from "../lanes/state.ts";
import type { Batch, Send, SendQueue } from "./queue.ts";
import type { SendResult } from "./result.ts";
import { type Outlet, send } from "./send.ts";

export interface DeliveryOptions extends ChannelOptions {
  prepare?: Prepare;
}

/** Starts requests from the queue, as connections, lanes and the run's calls allow. */
export class Sender {
  readonly #outlet: Outlet;
  readonly #queue: SendQueue;
  /** The provider's lane of each request that holds a connection. */
  readonly #inFlight: Lane[] = [];
  /** The most calls that a request makes beside those of hooks: a journal entry, a fetch, and storing what `prepare` said. */
  readonly #requestCalls: number;
  readonly #hasHooks: boolean;
  #knowsHookCalls = false;

  constructor(outlet: Outlet, queue: SendQueue, { prepare, resolveSecret }: DeliveryOptions) {
    this.#outlet = outlet;
    this.#queue = queue;
    this.#requestCalls = prepare ? 3 : 2;
    this.#hasHooks = Boolean(prepare ?? resolveSecret);
  }

  get hasFreeConnection(): boolean {
    return this.#inFlight.length < CONNECTIONS;
  }

  canAfford(requests: number, hookCalls = this.#outlet.run.budget.costliestHook): boolean {
    return this.#outlet.run.budget.spareCalls >= (this.#requestCalls + hookCalls) * requests;
  }

  /** The next request that may start now, taken from the queue. */
  next(): Batch | undefined {
    const { run, lease } = this.#outlet;
    const { clock, budget, settings } = run;
    const requests = this.#inFlight.length + 1;
    if (!this.hasFreeConnection || !this.canAfford(requests) || !lease.lasts(settings.channelTimeoutMs))
      return undefined;
    const traffic = {
      inFlight: this.#inFlight,
      waiting: this.#queue.lanes,
      budget,
      timeoutMs: settings.channelTimeoutMs,
    };
    const laneMayStart = mayStart(traffic, clock.now());
    // Hooks that ran out of calls together would do so in every run. So until one has ended, each gets all that it may use.
    const hookMayStart = this.#knowsHookCalls || requests === 1 || this.canAfford(requests, HOOK_CALLS[settings.plan]);
    const mayGo = (first: Send) => laneMayStart(first.line.lane) && (hookMayStart || !this.#callsHook(first));
    return this.#queue.next(mayGo, this.#inFlight);
  }

  /** Makes the request. `apply` is called as it gives up its connection. */
  async send(batch: Batch, apply: (result: SendResult, lane: Lane) => void): Promise<void> {
    const { lane } = batch[0].line;
    const lines = batch.map(({ line }) => line);
    const startedAt = this.#outlet.run.clock.now();
    for (const one of lane.path) one.start(startedAt, lines);
    this.#inFlight.push(lane.provider);
    let result: SendResult | undefined;
    try {
      result = await send(batch, this.#outlet, () => this.#awaitTurn(lane));
      apply(result, lane);
    } finally {
      this.#knowsHookCalls ||= this.#callsHook(batch[0]);
      this.#inFlight.splice(this.#inFlight.indexOf(lane.provider), 1);
      for (const one of lane.path) one.end(startedAt, result?.answer?.durationMs);
    }
  }

  #callsHook({ route }: Send): boolean {
    return this.#hasHooks || route.channel.callsHook === true;
  }

  /** Requests are started at their lane's pace, but waiting for the journal can bunch them up again. */
  async #awaitTurn({ path }: Lane): Promise<void> {
    const now = this.#outlet.run.clock.now();
    const turn = Math.min(Math.max(now, ...path.map(({ state }) => state.not_before)), now + SHORT_PAUSE_MS);
    for (const lane of path) lane.book(turn);
    if (turn > now) await sleep(turn - now);
  }
}
