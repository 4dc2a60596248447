// The delivery loop.
//
//              ┌─> a list in memory ─┐
//   due rows ──┤                     ├──claim──> send queue ──send──> outcomes ──decide──> write back
//              └─> a line in D1 ─────┘
//
// A run reads every due row, and adds it to a list for each of its lanes. If those lanes cannot get to the row in this
// run, it is "parked": it joins the lane's line in D1, where it costs nothing until its turn. Claims take from each
// list and each open line in turn, about as many rows as that lane can start soon, so no lane's backlog is in another's
// way.
//
// The steps overlap, so that no connection waits for D1. This loop starts each of them and applies what it returns:
// `Claimer` says what to ask D1 for, `send` makes a request, and `Dispatcher` decides whether a send is queued, waits
// in a line or has ended. When a row's last send has ended, `ClaimedRows` decides whether the row is finished, retried
// or dead (rules/transition.ts), and `Writer` stores that. Beside all this, `Gatherer` turns due items into digests,
// which are then due rows like any other.
//
// Two words recur. A "marker" is the delivery record of an accepted send, which stops a second one. The "journal" is
// where a Slack or e-mail request is stored until its outcome is known.

import { Gatherer } from "../digests/gatherer.ts";
import { compareRows } from "../notification/line.ts";
import type { ClaimedRow, Transition } from "../notification/row.ts";
import { EVENT_RANK, eventChannelsOf } from "../outcomes/event.ts";
import { sleep } from "../runtime/clock.ts";
import { write } from "../runtime/database.ts";
import type { Lease } from "../runtime/lease.ts";
import { CONNECTIONS, HOOK_CALLS } from "../runtime/limits.ts";
import type { Run } from "../runtime/run.ts";
import { countCrash } from "../store/queue/claims.ts";
import { type Channels, createChannels } from "./channels.ts";
import type { Claimed } from "./claim/claim-shares.ts";
import { Claimer, type Step } from "./claim/claimer.ts";
import type { Scope } from "./claim/scope.ts";
import { Screen } from "./claim/screen.ts";
import { ClaimedRows, isDueAgain } from "./claimed-rows.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Lane } from "./lanes/lane.ts";
import { Lanes } from "./lanes/lanes.ts";
import { learn } from "./lanes/learn.ts";
import { mayStart } from "./lanes/may-start.ts";
import { SHORT_PAUSE_MS } from "./lanes/pace.ts";
import { Lines } from "./lines/lines.ts";
import type { DeliveryOptions } from "./options.ts";
import { Report } from "./record/report.ts";
import type { Tally } from "./record/tally.ts";
import { Writer } from "./record/writer.ts";
import { readDestinations } from "./rules/destinations.ts";
import { EditCheck } from "./send/edit-check.ts";
import { Preparer } from "./send/prepare.ts";
import { type Batch, goesAlone, type Send, SendQueue } from "./send/queue.ts";
import type { SendResult } from "./send/result.ts";
import { type Outlet, send } from "./send/send.ts";
import { Suppressions } from "./send/suppressions.ts";
import { Tasks } from "./tasks.ts";

/** A request that turns slow triggers nothing, so the loop also wakes on this timer to check for one. */
const WAKE_EVERY_MS = 250;
/**
 * Planning a claim goes over every lane, so between those wakings it is done only once this many sends have started.
 */
const SENDS_PER_PLAN = 25;

/** Delivers until nothing is left to send, or a budget is spent. */
export function drain(run: Run, lease: Lease, options: DeliveryOptions, scope: Scope, tally: Tally): Promise<void> {
  return new Drain(run, lease, options, scope, tally).loop();
}

class Drain {
  readonly #run: Run;
  readonly #lease: Lease;
  readonly #tally: Tally;
  readonly #channels: Channels;
  readonly #lanes: Lanes;
  readonly #lines: Lines;
  readonly #writer: Writer;
  readonly #report: Report;
  readonly #rows: ClaimedRows;
  readonly #screen: Screen;
  readonly #claimer: Claimer;
  readonly #gatherer: Gatherer;
  readonly #dispatcher: Dispatcher;
  readonly #edits: EditCheck;
  readonly #outlet: Outlet;
  readonly #queue = new SendQueue();
  readonly #tasks = new Tasks();
  /** The provider's lane of each request that holds a connection. */
  readonly #inFlight: Lane[] = [];
  /** The most calls that a request makes beside those of hooks: a journal entry, a fetch, and storing what `prepare` said. */
  readonly #requestCost: number;
  readonly #hasHooks: boolean;
  #knowsHookCost = false;
  #claiming = false;
  #lastPlan = { at: -Infinity, queued: 0 };

  constructor(run: Run, lease: Lease, options: DeliveryOptions, scope: Scope, tally: Tally) {
    this.#run = run;
    this.#lease = lease;
    this.#tally = tally;
    this.#channels = createChannels(run, options);
    this.#lanes = new Lanes(this.#channels, lease, run.log);
    this.#lines = new Lines(this.#lanes);
    const suppressions = new Suppressions(this.#queue);
    this.#writer = new Writer(run, lease, this.#lanes, () => suppressions.refresh());
    this.#report = new Report(run, this.#writer, tally);
    this.#gatherer = new Gatherer(lease, run.clock, this.#writer.call);
    this.#rows = new ClaimedRows(run, this.#writer, this.#report, {
      eventChannels: eventChannelsOf(options, run.env),
      onSettled: (row, transition) => this.#noteSettled(row, transition),
      onEvent: () => this.#claimer.noteDueAgain(EVENT_RANK),
      onItemDue: (row) => this.#gatherer.add(row),
    });
    this.#screen = new Screen(this.#rows);
    const parts = { channels: this.#channels, lanes: this.#lanes, lines: this.#lines, gatherer: this.#gatherer };
    this.#claimer = new Claimer(run, lease, scope, parts, tally);
    this.#dispatcher = new Dispatcher(run, this.#queue, this.#lines, this.#rows, this.#report);
    this.#outlet = {
      run,
      lease,
      call: this.#writer.call,
      suppressions,
      keysInUse: new Map(),
      preparer: new Preparer(options.prepare, run, this.#writer.call),
    };
    this.#hasHooks = Boolean(options.prepare ?? options.resolveSecret);
    this.#requestCost = options.prepare ? 3 : 2;
    this.#edits = new EditCheck(run.clock, this.#writer.call, this.#queue, this.#dispatcher);
  }

  async loop(): Promise<void> {
    const tasks = this.#tasks;
    while (this.#mayGoOn()) {
      this.#startGathering();
      this.#startClaim();
      this.#startSends();
      if (this.#isIdle && !this.#claimer.expectsMore) break;
      this.#startWriteBack();
      await tasks.changed(this.#msToNextChance());
    }

    // Whatever has not started goes back to D1, and whatever has is waited for.
    for (this.#dispatcher.giveAllBack(); !tasks.idle; this.#dispatcher.giveAllBack()) {
      if (!tasks.failure) this.#startWriteBack();
      await tasks.changed(WAKE_EVERY_MS);
    }
    if (this.#screen.giveUp() || this.#gatherer.backlog > 0) this.#tally.truncated = true;

    const leaving = this.#claimer.finish();
    if (this.#writer.hasUnwritten || leaving.statements.length > 0) await this.#writer.call(leaving);
    if (tasks.failure) throw tasks.failure.error;
  }

  #mayGoOn(): boolean {
    return this.#run.budget.remainingMs > 0 && this.#canAfford(1) && this.#lease.lasts(0) && !this.#tasks.failure;
  }

  get #isIdle(): boolean {
    return this.#tasks.idle && this.#queue.isEmpty;
  }

  #canAfford(requests: number): boolean {
    const { spareCalls, costliestHook } = this.#run.budget;
    return spareCalls >= (this.#requestCost + costliestHook) * requests;
  }

  /** Until a paced lane opens, a write-back is due or time is up. */
  #msToNextChance(): number {
    const now = this.#run.clock.now();
    const flushAt = this.#writer.busy || this.#claiming ? Infinity : this.#writer.flushDueAt;
    return Math.min(this.#queue.nextOpening(now), flushAt, this.#run.budget.deadline, now + WAKE_EVERY_MS) - now;
  }

  #startGathering(): void {
    if (!this.#gatherer.canStart) return;
    this.#tasks.start(() =>
      this.#gatherer.gather(
        () => this.#mayGoOn(),
        (ids) => this.#claimer.noteDigests(ids),
      ),
    );
  }

  /** One at a time, so that each is planned with what the last one found. */
  #startClaim(): void {
    const work = this.#claiming ? undefined : this.#nextClaim();
    if (!work) return;
    this.#claiming = true;
    this.#tasks.start(async () => {
      await work();
      this.#claiming = false;
      this.#lastPlan.at = -Infinity;
    });
  }

  #nextClaim(): (() => Promise<void>) | undefined {
    const { clock, budget } = this.#run;
    // A row that was in earlier crashes is "isolated": it is tried alone. It may kill this run too, so the other rows
    // go first. Once half of the run's time has gone, it waits no longer.
    const mayIsolate = this.#screen.hasIsolatedRow;
    if (mayIsolate && budget.remainingMs <= budget.durationMs / 2) return () => this.#tryIsolatedRow();

    const now = clock.now();
    const queued = this.#queue.size;
    const fewStarted = queued > 0 && this.#lastPlan.queued - queued < SENDS_PER_PLAN;
    const writesAnyway = !this.#writer.busy && this.#writer.flushDueAt <= now;
    if (fewStarted && !writesAnyway && now - this.#lastPlan.at < WAKE_EVERY_MS) return undefined;
    this.#lastPlan = { at: now, queued };
    const idle = this.#isIdle && !mayIsolate;
    const step = this.#claimer.nextStep({
      workload: this.#queue.workload(now),
      memoryIsFull: this.#rows.isFull,
      idle,
      writesAnyway,
    });
    if (step) return () => this.#claim(step);
    return mayIsolate && this.#isIdle ? () => this.#tryIsolatedRow() : undefined;
  }

  async #claim(step: Step): Promise<void> {
    const known = this.#rows.identities;
    const claimed = await this.#claimer.take(step, this.#edits.call);
    this.#dispatcher.clearClosedLanes();
    await this.#admit(this.#screen.pass(claimed, known, this.#run.clock.now()));
  }

  async #tryIsolatedRow(): Promise<void> {
    const claimed = this.#screen.takeIsolatedRow();
    await this.#writer.call(countCrash(claimed.row));
    await this.#admit([claimed]);
  }

  async #admit(page: Claimed[]): Promise<void> {
    const rows = await Promise.all(
      inLineOrder(page).map(async (claimed) => {
        const owed = this.#rows.open(claimed.row, await readDestinations(claimed.row, this.#channels));
        return {
          claimed,
          sends: owed.map((one) => ({ ...one, lane: this.#lanes.get(one.route.lane), alone: goesAlone(one) })),
        };
      }),
    );
    const now = this.#run.clock.now();
    const lanes = rows.flatMap(({ claimed, sends }) =>
      sends.map(({ lane }) => lane).filter((lane) => claimed.probes.length > 0 || lane.isOpen(now)),
    );
    const preparing = this.#lanes.readAndTake(lanes);
    if (preparing.statements.length > 0) await this.#writer.call(preparing);
    this.#dispatcher.admit(rows);
  }

  #startSends(): void {
    const { clock, budget, settings } = this.#run;
    while (
      this.#inFlight.length < CONNECTIONS &&
      this.#canAfford(this.#inFlight.length + 1) &&
      this.#writer.heardRecently &&
      this.#lease.lasts(settings.channelTimeoutMs)
    ) {
      const traffic = {
        inFlight: this.#inFlight,
        waiting: this.#queue.lanes,
        budget,
        timeoutMs: settings.channelTimeoutMs,
      };
      const laneMayStart = mayStart(traffic, clock.now());
      // Hooks that ran out of calls together would do so in every run. Until one has ended, each gets all that it may use.
      const others = this.#inFlight.length;
      const hookMayStart =
        this.#knowsHookCost || others === 0 || budget.spareCalls >= (others + 1) * HOOK_CALLS[settings.plan] + 6;
      const batch = this.#queue.next((send) => laneMayStart(send.lane) && (hookMayStart || !this.#callsHook(send)));
      if (!batch) return;
      this.#tasks.start(() => this.#send(batch));
    }
  }

  #callsHook({ route }: Send): boolean {
    return this.#hasHooks || route.channel.callsHook === true;
  }

  async #send(batch: Batch): Promise<void> {
    const { clock, settings } = this.#run;
    const { lane } = batch[0];
    const { provider } = lane;
    const startedAt = clock.now();
    const isFirst = provider.started === 0;
    for (const one of lane.path) one.start(startedAt);
    this.#inFlight.push(provider);
    try {
      this.#apply(await send(batch, this.#outlet, () => this.#awaitTurn(lane)), lane);
      // Write the first marker before the lane gets more connections. That shows that D1 works and the claims are still
      // ours.
      const hasMore = () => this.#queue.lanes.some((other) => other.provider === provider);
      if (isFirst && settings.plan === "paid" && hasMore()) await this.#writer.flush();
    } finally {
      this.#knowsHookCost ||= this.#callsHook(batch[0]);
      this.#inFlight.splice(this.#inFlight.indexOf(provider), 1);
      for (const one of lane.path) one.end(startedAt);
    }
  }

  /** Requests are started at their lane's pace, but waiting for the journal can bunch them up again. */
  async #awaitTurn({ path }: Lane): Promise<void> {
    const now = this.#run.clock.now();
    const turn = Math.min(Math.max(now, ...path.map((lane) => lane.nextDeparture(now))), now + SHORT_PAUSE_MS);
    for (const lane of path) lane.book(turn);
    if (turn > now) await sleep(turn - now);
  }

  #apply({ answer, closings = [], attempts = [], unchanged = [], ends }: SendResult, own: Lane): void {
    const now = this.#run.clock.now();
    for (const { lane, state, pace } of answer ? learn(own, answer, now) : []) {
      this.#lanes.update(lane, state);
      lane.pace = pace;
    }
    for (const closing of closings) this.#writer.close(closing);
    for (const attempt of attempts) this.#report.attempted(attempt);
    for (const occurrence of unchanged) occurrence.prepared = "as_is";
    for (const end of ends) this.#dispatcher.end(end);
    if (!own.isOpen(now)) this.#dispatcher.clearClosedLanes();
  }

  #noteSettled(row: ClaimedRow, transition: Transition): void {
    const rank = row.rank ?? 0;
    if (isDueAgain(transition, this.#run.clock.now())) this.#claimer.noteDueAgain(rank);
    for (const state of [transition.state, transition.leftover?.state]) {
      if (state?.waiting_on)
        this.#lines.join(state.waiting_on, { rank, at: row.occurrence_at }, state.waiting_for ?? "");
    }
  }

  /**
   * Writes what has collected if it is time to, or if D1 has been silent so long that no send may start until it
   * answers.
   */
  #startWriteBack(): void {
    const writer = this.#writer;
    const now = this.#run.clock.now();
    const mustHear = !writer.heardRecently && !this.#queue.isEmpty && this.#inFlight.length < CONNECTIONS;
    const mustCheckEdits = this.#edits.isOverdue(writer.trustedForMs);
    // A claim that is under way carries whatever has collected.
    if (writer.busy || this.#claiming || !this.#canAfford(1)) return;
    if (mustHear || mustCheckEdits || writer.flushDueAt <= now) this.#tasks.start(() => this.#edits.call(write()));
  }
}

/** D1 returns claimed rows in no order, and when a lane has room for only some, those must be the first. */
function inLineOrder(page: Claimed[]): Claimed[] {
  return page.toSorted(({ row: a }, { row: b }) => compareRows(a, b));
}
