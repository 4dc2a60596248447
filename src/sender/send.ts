// The sender works the sends. It knows no rule about rows: it is told only when a send may start, and by when it must.
// These seven rules are the whole scheduler. Change one if it proves wrong, but add none to make a delay shorter.
//
// 1. A lane's line is its waiting sends, by priority and then turn. A send gets its turn as it joins: one after the last
//    of its flow, or else after the front of the line. A flow is a tenant, or on a webhook lane a URL. This is start-time
//    fair queuing. (planner/sql/write-sends.ts, sql/claims.ts)
// 2. A lane has one time, which is its pace, its pause, its next probe and its place among the lanes. Each channel
//    serves the lanes whose time is oldest, and an urgent send brings an open lane to the front. Lanes that answered
//    last time, lanes that are new and lanes that timed out are served side by side. (store/lanes.ts, sql/lanes.ts)
// 3. Each channel has about a second of work claimed. A claim lasts two seconds: what has not started by then goes
//    back. (claim-size.ts, dispatch.ts, and the times in sends/scope.ts)
// 4. A free connection goes to the channel, and then the lane, with the fewest in flight. A lane has one request in
//    flight until it answers. A channel's lanes that have yet to answer share five connections, though one that answered
//    in an earlier run can have the sixth. Those whose last request timed out share two, fewest failures first.
//    (connections.ts, and that order in sql/lanes.ts)
// 5. A lane is a circuit breaker. A refused credential, a spent quota or a bad setting holds it, and so do five failures
//    in a row (fifty, if it has delivered in this run). A tenant's lane is also held by a single failure that makes five
//    in a row for its host. A 429 pauses a paced lane for as long as it asks. On any other lane it delays that send,
//    pauses the lane for a second, and counts towards a hold. (breaker.ts for the lane, answer.ts for the send)
// 6. A held lane sends one probe at a time: the send that has been tried least, from each end of the line in turn.
//    Neither a probe nor the failure that holds a lane spends an attempt. Probes are a minute apart, and on webhook
//    lanes grow to ten minutes. (claimer.ts and sql/claims.ts choose it, breaker.ts times it, end.ts ends it)
// 7. A paced provider is worked by one run at a time. (claimer.ts, sql/lanes.ts)
//
// allowance.ts says when a run has to stop.
//
// The loop below starts requests while a call to D1 is under way, so that no connection waits for it. One call writes
// what has ended and looks for lanes to serve, and a second claims sends from those.

import type { EventChannels } from "../outcomes/event.ts";
import { together, write } from "../runtime/database.ts";
import type { Lease } from "../runtime/lease.ts";
import { confirmLease, expireLeases } from "../runtime/lease-statements.ts";
import type { Run } from "../runtime/run.ts";
import type { Channels } from "../sends/channels.ts";
import { type Scope, SIZES, type Sizes, STAY_MS } from "../sends/scope.ts";
import type { Tally } from "../sends/tally.ts";
import { Allowance } from "./allowance.ts";
import { sizeClaims } from "./claim-size.ts";
import { Claimer, type Suspect } from "./claimer.ts";
import { Dispatcher } from "./dispatch.ts";
import { givenBack } from "./end.ts";
import type { Lane } from "./lane.ts";
import { Lanes } from "./lanes.ts";
import { type Prepare, Preparer } from "./prepare.ts";
import { Results } from "./results.ts";
import { Tasks } from "./tasks.ts";

/** How often it asks after a lane that another run is working. */
const ASK_AGAIN_MS = 500;
/** Of stored text. In memory a send takes a few times that. */
const MAX_QUEUED_BYTES = 4_000_000;

export interface SenderNeeds {
  run: Run;
  lease: Lease;
  scope: Scope;
  channels: Channels;
  eventChannels: EventChannels;
  prepare: Prepare | undefined;
  tally: Tally;
}

export class Sender {
  /** Its last look found a lane that it could have served, had it had the time, the calls or the limit left. */
  hasWorkLeft = false;
  readonly #needs: SenderNeeds;
  readonly #sizes: Sizes;
  readonly #lanes: Lanes;
  readonly #claimer: Claimer;
  readonly #dispatcher: Dispatcher;
  readonly #results: Results;
  readonly #allowance: Allowance;
  readonly #tasks = new Tasks();
  readonly #suspects: Suspect[] = [];
  /** For each channel that may have more to claim, how many requests it had queued after the last look. */
  readonly #queuedAtLook = new Map<Lane["channel"], number>();
  #working: Promise<void> | undefined;
  #isCalling = false;
  #calledAt = 0;
  #lookAt = 0;
  /** The suspect whose trial is under way. */
  #onTrial: string | undefined;

  constructor(needs: SenderNeeds) {
    const { run, lease, scope, channels, eventChannels, prepare, tally } = needs;
    this.#needs = needs;
    this.#sizes = SIZES[run.settings.plan];
    this.#lanes = new Lanes(run, lease, channels, eventChannels);
    this.#claimer = new Claimer(run, lease, channels, this.#lanes);
    this.#results = new Results(run, lease, tally);
    this.#allowance = new Allowance(run, lease, scope, tally);
    const preparer = new Preparer(prepare, run, lease);
    this.#dispatcher = new Dispatcher({
      run,
      lease,
      preparer,
      lanes: this.#lanes,
      allowance: this.#allowance,
      tasks: this.#tasks,
    });
  }

  get isWorking(): boolean {
    return this.#working !== undefined;
  }

  /** It rises whenever there is something new for the planner. */
  get changes(): number {
    return this.#results.written;
  }

  /** Sends until nothing is left, or a budget is spent. Call it again whenever sends have joined a line. */
  work(): Promise<void> {
    this.#lookAt = 0;
    this.#tasks.wake();
    this.#working ??= this.#loop();
    return this.#working;
  }

  /** Starts nothing more, and resolves once what is in flight has been written. */
  async stop(): Promise<void> {
    this.#allowance.end();
    this.#tasks.wake();
    await this.#working;
  }

  async #loop(): Promise<void> {
    const tasks = this.#tasks;
    const { clock } = this.#needs.run;
    try {
      do {
        await tasks.changed(this.#nextChange() - clock.now());
        if (tasks.failure) this.#allowance.end();
        this.#dispatcher.advance();
        this.#collect();
        if (!this.#isCalling && !tasks.failure) this.#startCall();
      } while (!tasks.idle || (!tasks.failure && this.#hasMoreToDo()));
      // After a failure, what has been sent gets one more chance to be recorded.
      if (tasks.failure && this.#results.hasUnwritten) await this.#writeAndLook().catch(() => undefined);
      if (tasks.failure) throw tasks.failure.error;
    } finally {
      this.#working = undefined;
    }
  }

  #hasMoreToDo(): boolean {
    return (
      !this.#dispatcher.queue.isEmpty || this.#hasUnwritten || this.#lookAt < Infinity || this.#suspects.length > 0
    );
  }

  get #hasUnwritten(): boolean {
    return this.#results.hasUnwritten || this.#lanes.hasUnsaved;
  }

  #nextChange(): number {
    const { clock, budget } = this.#needs.run;
    const now = clock.now();
    const callAt = this.#isCalling || this.#tasks.failure ? Infinity : Math.min(this.#lookAt, this.#writeAt);
    return Math.min(this.#dispatcher.queue.nextChange(now), callAt, budget.deadline > now ? budget.deadline : Infinity);
  }

  get #writeAt(): number {
    if (this.#tasks.idle && this.#dispatcher.queue.isEmpty)
      return this.#hasUnwritten || this.#suspects.length > 0 ? 0 : Infinity;
    return this.#results.hasUnwritten && this.#allowance.mayCall ? this.#calledAt + this.#sizes.writeEveryMs : Infinity;
  }

  #startCall(): void {
    const { clock, budget } = this.#needs.run;
    const isIdle = this.#tasks.idle && this.#dispatcher.queue.isEmpty;
    if (!this.#allowance.mayGoOn) {
      for (const { lane, send } of this.#suspects.splice(0)) this.#results.add([givenBack(send)], lane);
      if (this.#lookAt < Infinity) this.hasWorkLeft = true;
      this.#lookAt = Infinity;
    }
    // A suspect may kill this run too, so the others go first. Once half of the run's time has gone, it waits no longer.
    const isTime = (isIdle && this.#lookAt > clock.now()) || budget.remainingMs < budget.durationMs / 2;
    const isTrial = this.#suspects.length > 0 && isTime && this.#onTrial === undefined && !this.#results.hasUnwritten;
    if (!isTrial && Math.min(this.#lookAt, this.#writeAt) > clock.now()) return;

    this.#isCalling = true;
    this.#tasks.start(async () => {
      try {
        await (isTrial ? this.#trySuspect() : this.#writeAndLook().then((lanes) => this.#claim(lanes)));
      } finally {
        this.#isCalling = false;
      }
    });
  }

  /** Gives the lanes that could be served now. */
  async #writeAndLook(): Promise<Lane[]> {
    const { run, lease, scope } = this.#needs;
    const { clock, budget } = run;
    this.#lookAt = Infinity;
    this.#queuedAtLook.clear();
    this.#calledAt = clock.now();
    const [isLeased, , , , lanes] = await run.db.run(
      together(
        confirmLease(lease),
        write(expireLeases(clock.now())),
        await this.#lanes.save(),
        this.#results.write(),
        this.#claimer.look(clock.now() + STAY_MS, scope.only),
      ),
    );
    if (!isLeased) lease.lose();

    const now = clock.now();
    const soon = Math.min(now + this.#sizes.claimAheadMs, budget.deadline);
    const isTaken = ({ provider }: Lane) => provider.worker === "another run";
    const open = lanes.filter((lane) => !lane.isHeld && lane.opensAt <= now + STAY_MS);
    this.hasWorkLeft = open.some((lane) => !isTaken(lane));
    for (const lane of open.filter((one) => one.opensAt < budget.deadline && this.#allowance.sendsLeftFor(one) > 0)) {
      if (isTaken(lane)) this.#lookBy(now + Math.max(ASK_AGAIN_MS, this.#sizes.writeEveryMs / 10));
      else if (lane.opensAt >= soon) this.#lookBy(lane.opensAt - this.#sizes.claimAheadMs + 1);
    }
    return lanes.filter((lane) => !isTaken(lane) && lane.opensAt < soon && this.#allowance.mayServe(lane));
  }

  async #claim(lanes: Lane[]): Promise<void> {
    const now = this.#needs.run.clock.now();
    const queued = this.#dispatcher.queue.countByGroup(now);
    const workload = { now, aheadMs: this.#sizes.claimAheadMs, latencyMs: this.#dispatcher.latencyMs, queued };
    const requests = sizeClaims(this.#dispatcher.queue.bytes < MAX_QUEUED_BYTES ? lanes : [], workload);
    const wanted = this.#allowance.limit(lanes, requests);
    if (wanted.size > 0) {
      const claimed = await this.#claimer.claim(wanted);
      this.#suspects.push(...claimed.suspects);
      this.#dispatcher.admit(claimed);
      // With no request to follow, nothing else would bring on the next look.
      if (claimed.requests.length === 0)
        this.#lookBy(claimed.ends.length + claimed.suspects.length > 0 ? 0 : now + ASK_AGAIN_MS);
    }
    for (const { channel } of lanes)
      if (!this.#queuedAtLook.has(channel)) this.#queuedAtLook.set(channel, this.#dispatcher.queue.countOf(channel));
  }

  /** The suspect that is least likely to crash, so that harmless sends get through before the run dies again. */
  async #trySuspect(): Promise<void> {
    const suspect = this.#suspects.sort((a, b) => a.send.crashes - b.send.crashes).shift() as Suspect;
    const claimed = await this.#claimer.claimSuspect(suspect);
    if (claimed.requests.length > 0) this.#onTrial = suspect.send.key;
    this.#dispatcher.admit(claimed);
  }

  /** Collects what has ended. It looks again once a channel that may have more has started two thirds of its claim. */
  #collect(): void {
    const { ended, queue } = this.#dispatcher;
    for (const { lane, ends, result } of ended.splice(0)) {
      this.#results.add(ends, lane, result?.stamp, result?.closing);
      this.#lanes.touch(lane);
      const backInLine = ends.filter(({ state }) => state === "waiting").length;
      this.#allowance.take(lane, -backInLine);
      if (ends.some(({ send }) => send.key === this.#onTrial)) this.#onTrial = undefined;
      const { channel } = lane;
      const queuedAtLook = this.#queuedAtLook.get(channel) ?? (backInLine > 0 ? 0 : -1);
      if (queue.countOf(channel) <= queuedAtLook / 3 && this.#allowance.mayServe(lane)) this.#lookBy(0);
    }
  }

  #lookBy(time: number): void {
    this.#lookAt = Math.min(this.#lookAt, time);
  }
}
