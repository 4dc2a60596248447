// The delivery loop. A tick, a poll, a consumer and `sendNow` all run it, and there is one way through:
//
//   due ──plan──> line in D1 ──take turns──> claim ──> send queue ──send──> decide ──> write back
//
// Every due row joins a line for each of its lanes, and claims take only from lines. So a row goes when three things hold:
//
//   1. A run is at work, and has put the row in line (lines/joiner.ts). A tick does that to all due rows before it claims
//      any of the same priority. A row that needs something other than a send, such as to expire, to wait for its window
//      or to find a new series' first occurrence, joins the "rules' line", which makes no requests and goes first.
//   2. Its lane is open (lanes/state.ts): not failing, not paused and, if it has a pace, not being worked by another run.
//      On a lane that is failing, one row at a time goes as a probe (lines/prober.ts).
//   3. Its turn has come (lines/turns.ts). Lanes share the run's time, its calls and `TICK_LIMIT`. On a lane, rows go by
//      priority; within a priority, tenants take turns; and a tenant's rows go by age.
//
// The steps overlap, so that no connection waits for D1. This loop starts each of them and applies what it returns.
// Beside them, `Gatherer` turns due items into digests, which are then due rows like any other.
//
// Two words recur. A "marker" is the delivery record of an accepted send, which stops a second one. The "journal" is
// where a Slack or e-mail request is stored until its outcome is known.

import { Gatherer } from "../digests/gatherer.ts";
import type { ClaimedRow } from "../notification/row.ts";
import { eventChannelsOf } from "../outcomes/event.ts";
import { together, write } from "../runtime/database.ts";
import type { Lease } from "../runtime/lease.ts";
import type { Run } from "../runtime/run.ts";
import { Preparer } from "../sender/prepare.ts";
import { Tasks } from "../sender/tasks.ts";
import { type Channels, createChannels } from "../sends/channels.ts";
import { lanesOf, readDestinations } from "../sends/destinations.ts";
import { type Scope, SIZES } from "../sends/scope.ts";
import type { Tally } from "../sends/tally.ts";
import { countCrash } from "../store/queue/claims.ts";
import { ClaimedRows } from "./claimed-rows.ts";
import type { Lane } from "./lanes/lane.ts";
import { Lanes } from "./lanes/lanes.ts";
import { learn } from "./lanes/learn.ts";
import { Claimer, type Step, type Turn } from "./lines/claimer.ts";
import { Joiner } from "./lines/joiner.ts";
import { Lines } from "./lines/lines.ts";
import { Report } from "./record/report.ts";
import { Writer } from "./record/writer.ts";
import { Screen } from "./screen.ts";
import { Dispatcher } from "./send/dispatcher.ts";
import { EditCheck } from "./send/edit-check.ts";
import { isReady, SendQueue, secretsOf } from "./send/queue.ts";
import type { SendResult } from "./send/result.ts";
import { type DeliveryOptions, Sender } from "./send/sender.ts";
import { Suppressions } from "./send/suppressions.ts";

/** A request that turns slow triggers nothing, so the loop also wakes on this timer. */
const WAKE_EVERY_MS = 250;

/** Delivers until nothing is left to send, or a budget is spent. */
export function drain(run: Run, lease: Lease, options: DeliveryOptions, scope: Scope, tally: Tally): Promise<void> {
  return new Drain(run, lease, options, scope, tally).loop();
}

class Drain {
  readonly #run: Run;
  readonly #lease: Lease;
  readonly #tally: Tally;
  readonly #rowLimit: number;
  readonly #channels: Channels;
  readonly #lanes: Lanes;
  readonly #writer: Writer;
  readonly #report: Report;
  readonly #gatherer: Gatherer;
  readonly #claimer: Claimer;
  readonly #rows: ClaimedRows;
  readonly #screen: Screen;
  readonly #dispatcher: Dispatcher;
  readonly #edits: EditCheck;
  readonly #sender: Sender;
  readonly #queue = new SendQueue();
  readonly #tasks = new Tasks();
  #isClaiming = false;
  #lastPlan = { at: -Infinity, queued: 0 };

  constructor(run: Run, lease: Lease, options: DeliveryOptions, scope: Scope, tally: Tally) {
    const sizes = SIZES[run.settings.plan];
    this.#run = run;
    this.#lease = lease;
    this.#tally = tally;
    this.#rowLimit = Math.min(run.settings.tickLimit, sizes.rows, scope.rowLimit ?? Infinity);
    this.#channels = createChannels(run, options, () => this.#queue.sends.flatMap(secretsOf));
    const eventChannels = eventChannelsOf(options, run.env);
    const lanes = new Lanes(run, this.#channels, lease, Math.min(sizes.rulesRows, scope.rowLimit ?? Infinity));
    const lines = new Lines(lanes, sizes.lines, scope.only !== undefined);
    const suppressions = new Suppressions(this.#queue);
    const writer = new Writer(run, lease, lanes, () => suppressions.refresh());
    const report = new Report(run, writer, tally);
    const { call } = writer;
    [this.#lanes, this.#writer, this.#report] = [lanes, writer, report];

    this.#gatherer = new Gatherer(lease, run.clock, call);
    const joiner = new Joiner(run, lease, scope, this.#channels, lines, this.#gatherer);
    this.#claimer = new Claimer(run, lease, scope, lanes, lines, joiner, tally);
    const onDue = (item?: ClaimedRow) => (item ? this.#gatherer.add(item) : this.#claimer.noteDue());
    if (eventChannels.length > 0)
      lanes.onNews = (news) => {
        writer.announce({ ...news, channels: eventChannels });
        onDue();
      };
    this.#rows = new ClaimedRows({ run, writer, report, lanes, lines, eventChannels, onDue });
    this.#screen = new Screen(this.#rows);
    this.#dispatcher = new Dispatcher(run, this.#queue, this.#rows, report);
    this.#edits = new EditCheck(run.clock, call, this.#queue, this.#dispatcher);
    const preparer = new Preparer(options.prepare, run, call, () =>
      this.#queue.sends.map(({ occurrence }) => occurrence),
    );
    this.#sender = new Sender({ run, lease, call, suppressions, preparer, keysInUse: new Map() }, this.#queue, options);
  }

  async loop(): Promise<void> {
    const tasks = this.#tasks;
    while (this.#mayGoOn()) {
      this.#startGathering();
      this.#startClaim();
      this.#startSends();
      if (this.#isIdle && !this.#claimer.waitsForLane) break;
      this.#startWriteBack();
      await tasks.changed(this.#msToNextChance());
    }

    // Whatever has not started goes back in line, and whatever has is waited for.
    const giveAllBack = () => this.#dispatcher.withdraw(() => true, "out_of_budget");
    for (giveAllBack(); !tasks.idle; giveAllBack()) {
      if (!tasks.failure) this.#startWriteBack();
      await tasks.changed(WAKE_EVERY_MS);
    }
    if (this.#screen.giveUp() || this.#gatherer.hasWork) this.#tally.truncated = true;

    const leaving = this.#claimer.finish();
    if (this.#writer.hasUnwritten || leaving.statements.length > 0) await this.#writer.call(leaving);
    if (tasks.failure) throw tasks.failure.error;
  }

  #mayGoOn(): boolean {
    return (
      this.#run.budget.remainingMs > 0 && this.#sender.canAfford(1) && this.#lease.lasts(0) && !this.#tasks.failure
    );
  }

  get #isIdle(): boolean {
    return this.#tasks.idle && !this.#queue.hasReady;
  }

  /** Until a paced lane opens, a write-back is due or time is up. */
  #msToNextChance(): number {
    const now = this.#run.clock.now();
    const flushAt = this.#writer.busy || this.#isClaiming ? Infinity : this.#writer.flushDueAt;
    return Math.min(this.#queue.nextOpening(now), flushAt, this.#run.budget.deadline, now + WAKE_EVERY_MS) - now;
  }

  #startGathering(): void {
    if (!this.#gatherer.canStart) return;
    this.#tasks.start(() =>
      this.#gatherer.gather(
        () => this.#mayGoOn(),
        (ids) => this.#claimer.noteDue(ids),
      ),
    );
  }

  /** One at a time, so that each is planned with what the last one found. */
  #startClaim(): void {
    const work = this.#isClaiming ? undefined : this.#nextClaim();
    if (!work) return;
    this.#isClaiming = true;
    this.#tasks.start(async () => {
      await work();
      this.#isClaiming = false;
      this.#lastPlan.at = -Infinity;
    });
  }

  #nextClaim(): (() => Promise<void>) | undefined {
    const { clock, budget } = this.#run;
    // An isolated row may kill this run too, so the other rows go first. Once half of the run's time has gone, it waits
    // no longer.
    const mayIsolate = this.#screen.hasIsolatedRow;
    if (mayIsolate && budget.remainingMs <= budget.durationMs / 2) return () => this.#tryIsolatedRow();

    // Planning goes over every line, so it is done again only after a while, or once a quarter of the queue has started.
    const now = clock.now();
    const writesAnyway = !this.#writer.busy && this.#writer.flushDueAt <= now;
    const fewStarted = this.#queue.hasReady && this.#queue.size > 0.75 * this.#lastPlan.queued;
    if (fewStarted && !writesAnyway && now - this.#lastPlan.at < WAKE_EVERY_MS) return undefined;
    this.#lastPlan = { at: now, queued: this.#queue.size };
    const step = this.#claimer.nextStep({
      queued: this.#queue.sends,
      rowsLeft: this.#rowLimit - this.#rows.counted,
      memoryIsFull: this.#rows.isFull,
      isIdle: this.#isIdle,
      writesAnyway,
    });
    if (step) return () => this.#claim(step);
    return mayIsolate && this.#isIdle ? () => this.#tryIsolatedRow() : undefined;
  }

  async #claim(step: Step): Promise<void> {
    // Rows that are queued on a lane in doubt can be claimed again, so that one of them can be the probe.
    const inDoubt = new Set(this.#queue.sends.flatMap((send) => (isReady(send) ? [] : send.occurrence.row.id)));
    const served = this.#rows.turns().filter(({ row, line }) => isReady({ line }) || !inDoubt.has(row.id));
    const turns = await this.#claimer.take(step, served, this.#edits.call);
    this.#dispatcher.clearClosedLanes();
    await this.#admit(this.#screen.pass(this.#rows.take(turns), this.#run.clock.now()), turns);
  }

  async #tryIsolatedRow(): Promise<void> {
    const row = this.#screen.takeIsolatedRow();
    const turns = this.#rows.turns(row);
    await this.#writer.call(together(countCrash(row), this.#lanes.take(turns.map(({ line }) => line.lane))));
    await this.#admit([row], turns);
  }

  async #admit(fresh: ClaimedRow[], turns: Turn[]): Promise<void> {
    const destinations = await Promise.all(fresh.map((row) => readDestinations(row, this.#channels)));
    // Whether a row has waited too long depends on each of its lanes.
    const lanes = lanesOf(destinations.flat()).map((name) => this.#lanes.get(name));
    const unread = lanes.filter((lane) => !this.#lanes.isRead(lane));
    if (unread.length > 0) await this.#writer.call(this.#lanes.read(unread));
    for (const [index, row] of fresh.entries()) this.#rows.open(row, destinations[index] ?? []);
    this.#dispatcher.admit(turns);
  }

  #startSends(): void {
    while (this.#writer.heardRecently) {
      const batch = this.#sender.next();
      if (!batch) return;
      this.#tasks.start(() => this.#sender.send(batch, (result, lane) => this.#apply(result, lane)));
    }
  }

  #apply({ answer, closings = [], attempts = [], unchanged = [], ends }: SendResult, own: Lane): void {
    const now = this.#run.clock.now();
    for (const lane of answer ? own.path : []) lane.lastSent = answer?.subject;
    for (const [index, state] of (answer ? learn(own, answer, now) : []).entries()) {
      this.#lanes.update(own.path[index] as Lane, state);
    }
    for (const closing of closings) this.#writer.close(closing);
    for (const attempt of attempts) this.#report.attempted(attempt);
    for (const occurrence of unchanged) occurrence.prepared = "as_is";
    for (const end of ends) this.#dispatcher.end(end);
    if (own.closedBy(now)) this.#dispatcher.clearClosedLanes();
  }

  /** Writes what has collected if it is time to, or if D1 has been silent so long that no send may start until it answers. */
  #startWriteBack(): void {
    const writer = this.#writer;
    const now = this.#run.clock.now();
    const mustHear = !writer.heardRecently && this.#queue.hasReady && this.#sender.hasFreeConnection;
    const mustCheckEdits = this.#edits.isOverdue(writer.trustedForMs);
    // A claim that is under way carries whatever has collected.
    if (writer.busy || this.#isClaiming || !this.#sender.canAfford(1)) return;
    if (mustHear || mustCheckEdits || writer.flushDueAt <= now) this.#tasks.start(() => this.#edits.call(write()));
  }
}
