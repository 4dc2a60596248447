import type { ClaimedRow } from "../../notification/row.ts";
import { type Operation, together, write } from "../../runtime/database.ts";
import { SECOND } from "../../schedule/time.ts";
import { claimPage } from "../../store/queue/claim-page.ts";
import { addStrike } from "../../store/queue/claims.ts";
import type { DrainContext } from "../context.ts";
import { type Gate, SHORT_PAUSE_MS } from "../lanes/lane.ts";
import { park } from "../rules/transition.ts";
import type { Tasks } from "../tasks.ts";
import { identitiesOf } from "./claimed-rows.ts";
import { hasCrashedTooOften, needsIsolation, takeLeastCrashed } from "./crash-isolation.ts";

const PAGE_ROWS = 100;
const PAGE_BYTES = 2_000_000;
/** On the Free plan each page costs a send, so a tick looks no further than this. */
const FREE_PLAN_ROWS = 200;
/** Other runs leave rows for a paced lane to the run that works it, which therefore keeps looking. */
const POLL_EVERY_MS = 2 * SECOND;
const CRASHED = "the invocation died each time this row was tried";

/** Claims rows a page at a time, and feeds their sends to the backlog. */
export class Intake {
  readonly #context: DrainContext;
  readonly #tasks: Tasks;
  readonly #suspects: ClaimedRow[] = [];
  /** A trial may kill the run, so the other rows go first, but only until this time. */
  readonly #halfTime: number;
  #onTrial: ClaimedRow | undefined;
  #busy = false;
  #pages = 0;
  #ranDryAt: number | undefined;

  constructor(context: DrainContext, tasks: Tasks) {
    this.#context = context;
    this.#tasks = tasks;
    this.#halfTime = context.run.clock.now() + context.run.budget.remainingMs / 2;
  }

  /** Another claim might find rows. */
  get mayFindMore(): boolean {
    const { run, hand, gates } = this.#context;
    if (this.#ranDryAt === undefined || hand.reopened) return true;
    return gates.worksPacedLanes && run.settings.plan === "paid" && run.clock.now() - this.#ranDryAt >= POLL_EVERY_MS;
  }

  /** Takes one step at a time, so that a lane's gate is loaded once. */
  claimIfNeeded(flights: Gate[]): void {
    const step = this.#busy ? undefined : this.#nextStep(flights);
    if (!step) return;
    this.#busy = true;
    this.#tasks.start(() => step().finally(() => (this.#busy = false)));
  }

  /** Gives up the suspects that there was no time for. */
  handBack(): void {
    const { hand, tally } = this.#context;
    tally.truncated ||= this.#suspects.length > 0;
    for (const row of this.#suspects.splice(0)) hand.settle(row);
  }

  get #rowsLeft(): number {
    const { plan, tickLimit } = this.#context.run.settings;
    return Math.min(tickLimit, plan === "free" ? FREE_PLAN_ROWS : Infinity) - this.#context.tally.claimed;
  }

  #nextStep(flights: Gate[]): (() => Promise<void>) | undefined {
    const { run, hand, backlog, gates } = this.#context;
    const wantsRows = this.mayFindMore && this.#rowsLeft > 0 && backlog.isHungry(flights);
    if (wantsRows && hand.isFull) backlog.shedStalled(flights);
    const quiet = backlog.isEmpty && this.#tasks.idle;
    const canTry = this.#suspects.length > 0 && !(this.#onTrial && hand.has(this.#onTrial));

    if (canTry && run.clock.now() >= this.#halfTime) return () => this.#tryNextSuspect();
    if (wantsRows && !hand.isFull) return () => this.#claimPage();
    if (quiet && canTry) return () => this.#tryNextSuspect();
    // In one transaction, so that a row left for our lanes is either claimed here or finds them free.
    if (quiet && gates.worksPacedLanes && this.#rowsLeft > 0) return () => this.#claimPage(gates.leave());
    return undefined;
  }

  async #claimPage(first: Operation<unknown> = write()): Promise<void> {
    const { run, writer, hand, fence, scope } = this.#context;
    const now = run.clock.now();
    const inHand = hand.identities;
    const page = this.#pages++;
    const maxRows = Math.min(PAGE_ROWS, this.#rowsLeft);
    hand.reopened = false;
    const claim = claimPage({
      lease: fence,
      token: `${run.id}.${page}`,
      now,
      soon: now + SHORT_PAUSE_MS,
      maxRows,
      maxBytes: PAGE_BYTES,
      probe: scope.probe && page === 0,
      only: scope.only,
    });
    const [, rows] = await writer.run(together(first, claim));

    // Rows from a lane that has opened fill only half a page.
    const bytes = rows.reduce((sum, row) => sum + row.bytes, 0);
    const full = rows.length >= Math.max(1, Math.floor(maxRows / 2)) || bytes >= PAGE_BYTES;
    this.#ranDryAt = full ? undefined : now;
    await this.#admit(rows.filter((row) => this.#screen(row, inHand)));
  }

  async #tryNextSuspect(): Promise<void> {
    this.#onTrial = takeLeastCrashed(this.#suspects);
    if (!this.#onTrial) return;
    await this.#context.writer.run(addStrike(this.#onTrial));
    await this.#admit([this.#onTrial]);
  }

  /** Takes a claimed row in hand, and answers whether it can be worked on straight away. */
  #screen(row: ClaimedRow, inHand: Set<string>): boolean {
    const { run, hand } = this.#context;
    hand.take(row);
    const hasTwin = identitiesOf(row).some((identity) => inHand.has(identity));
    for (const identity of identitiesOf(row)) inHand.add(identity);
    // Until its twin's markers are written, we cannot tell what it is owed.
    if (hasTwin) hand.settle(row);
    else if (hasCrashedTooOften(row)) hand.settle(row, park(row, "exhausted", "crashed", CRASHED, run.clock.now()));
    else if (needsIsolation(row)) this.#suspects.push(row);
    else return true;
    return false;
  }

  async #admit(rows: ClaimedRow[]): Promise<void> {
    const { writer, hand, gates, backlog } = this.#context;
    const unrouted = (await Promise.all(rows.map((row) => hand.open(row)))).flat();
    const loading = gates.load(unrouted.map(({ route }) => route));
    if (loading) await writer.run(loading);
    const sends = unrouted.map((send) => ({ ...send, gates: gates.on(send.route) }));
    gates.chooseProbes(sends);
    for (const send of sends) backlog.add(send);
  }
}
