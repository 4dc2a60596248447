// What a run may still do. Its time, its calls and `TICK_LIMIT` go to whichever lane uses them first.

import type { Lease } from "../runtime/lease.ts";
import { HOOK_CALLS } from "../runtime/limits.ts";
import type { Run } from "../runtime/run.ts";
import { type Scope, SIZES } from "../sends/scope.ts";
import type { Tally } from "../sends/tally.ts";
import type { Lane } from "./lane.ts";

/** The most calls that a request makes beside those of hooks: a check with D1, and a fetch. */
const REQUEST_CALLS = 2;

export class Allowance {
  readonly #run: Run;
  readonly #lease: Lease;
  readonly #tally: Tally;
  readonly #mostSends: number;
  /** How many sends have been taken on each lane that has a limit of its own. */
  readonly #taken = new Map<string, number>();
  #hasEnded = false;
  #claimsHaveEnded = false;
  #knowsHookCalls = false;

  constructor(run: Run, lease: Lease, { sendLimit = Infinity }: Scope, tally: Tally) {
    this.#run = run;
    this.#lease = lease;
    this.#tally = tally;
    this.#mostSends = Math.min(run.settings.tickLimit, SIZES[run.settings.plan].sends, sendLimit);
  }

  /** A request starts only if it will end within the run's lease. */
  get mayGoOn(): boolean {
    const { budget, settings } = this.#run;
    return (
      !this.#hasEnded &&
      budget.remainingMs > 0 &&
      budget.spareCalls >= REQUEST_CALLS &&
      this.#lease.lasts(settings.channelTimeoutMs)
    );
  }

  /** Any call but the last write has to be paid for. */
  get mayCall(): boolean {
    return this.#run.budget.spareCalls > 0;
  }

  /** Nothing more is to start. */
  end(): void {
    this.#hasEnded = true;
  }

  /** What is ready may still start. */
  endClaims(): void {
    this.#claimsHaveEnded = true;
  }

  /** Whether a claim on this lane could lead to a request. */
  mayServe(lane: Lane): boolean {
    const { budget, settings } = this.#run;
    // Near the end of a run only lanes that are answering are served, so that a timeout does not run into the next tick.
    const isNearEnd = budget.remainingMs < Math.min(settings.channelTimeoutMs / 2, budget.durationMs / 10);
    const canAfford = budget.spareCalls > this.#callsOf(lane);
    return this.mayGoOn && canAfford && (!isNearEnd || lane.kind === "answering") && this.sendsLeftFor(lane) > 0;
  }

  mayStart(lane: Lane, inFlight: number): boolean {
    const { budget, db, settings } = this.#run;
    // Hooks that ran out of calls together would do so in every run. So until one has ended, each gets all that it may use.
    const isUnknown = lane.channel.callsHook && !this.#knowsHookCalls && inFlight > 0;
    const calls = isUnknown ? REQUEST_CALLS + HOOK_CALLS[settings.plan] : this.#callsOf(lane);
    return this.mayGoOn && !db.failing && budget.spareCalls >= calls * (inFlight + 1);
  }

  noteEnded({ channel }: Lane): void {
    this.#knowsHookCalls ||= channel.callsHook === true;
  }

  sendsLeftFor({ name, spec: { mostPerRun } }: Lane): number {
    if (this.#claimsHaveEnded) return 0;
    return mostPerRun === undefined ? this.#mostSends - this.#tally.sends : mostPerRun - (this.#taken.get(name) ?? 0);
  }

  /** Counts sends against their limit. A negative number is for those that go back in line. */
  take({ name, spec }: Lane, sends: number): void {
    if (spec.mostPerRun === undefined) this.#tally.sends += sends;
    else this.#taken.set(name, (this.#taken.get(name) ?? 0) + sends);
  }

  /** How many sends to claim for so many requests on each lane. What is left of the limit goes in the order of `lanes`. */
  limit(lanes: Lane[], requests: Map<Lane, number>): Map<Lane, number> {
    const wanted = new Map<Lane, number>();
    let given = 0;
    for (const lane of lanes) {
      const isShared = lane.spec.mostPerRun === undefined;
      const asked = (requests.get(lane) ?? 0) * (lane.isHeld ? 1 : lane.batchSize);
      const sends = Math.min(asked, this.sendsLeftFor(lane) - (isShared ? given : 0));
      if (sends > 0) wanted.set(lane, sends);
      if (sends > 0 && isShared) given += sends;
    }
    return wanted;
  }

  #callsOf({ channel }: Lane): number {
    return REQUEST_CALLS + (channel.callsHook ? this.#run.budget.costliestHook : 0);
  }
}
