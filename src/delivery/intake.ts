import type { ClaimedRow } from "../notification/row.ts";
import { type Operation, together, write } from "../runtime/database.ts";
import { SECOND } from "../schedule/time.ts";
import { claimPage } from "../store/claim-page.ts";
import { addStrike } from "../store/claims.ts";
import type { AttemptContext } from "./attempt.ts";
import { SHORT_PAUSE_MS } from "./gate.ts";
import { identitiesOf } from "./hand.ts";
import { isConvicted, isSuspect, takeNextSuspect } from "./suspects.ts";
import { park } from "./transition.ts";

const PAGE_ROWS = 100;
const PAGE_BYTES = 2_000_000;
/** On the Free plan each page costs a send, so a tick looks no further than this. */
const FREE_PLAN_ROWS = 200;
/** Other runs leave rows for a paced lane to the run that works it, which therefore keeps looking. */
const POLL_EVERY_MS = 2 * SECOND;

export interface Scope {
  /** Held lanes are probed by ticks alone, so once a minute. */
  probe: boolean;
  /** Of the due rows, these alone. */
  only?: string[];
}

/** Claims rows a page at a time, and feeds their sends to the backlog. */
export class Intake {
  /** A page or a trial is being taken in. There is one at a time, so that a lane's gate is loaded once. */
  busy = false;
  readonly #context: AttemptContext;
  readonly #scope: Scope;
  readonly #suspects: ClaimedRow[] = [];
  #onTrial: ClaimedRow | undefined;
  #pages = 0;
  #ranDryAt: number | undefined;

  constructor(context: AttemptContext, scope: Scope) {
    this.#context = context;
    this.#scope = scope;
  }

  /** Another claim might find rows. */
  get mayFindMore(): boolean {
    const { run, hand, gates } = this.#context;
    if (this.#ranDryAt === undefined || hand.reopened) return true;
    return gates.worksPacedLanes && run.settings.plan === "paid" && run.clock.now() - this.#ranDryAt >= POLL_EVERY_MS;
  }

  get rowsLeft(): number {
    const { plan, tickLimit } = this.#context.run.settings;
    return Math.min(tickLimit, plan === "free" ? FREE_PLAN_ROWS : Infinity) - this.#context.tally.claimed;
  }

  get hasSuspectToTry(): boolean {
    return this.#suspects.length > 0 && !(this.#onTrial && this.#context.hand.has(this.#onTrial));
  }

  claimPage(first: Operation<unknown> = write()): Promise<void> {
    return this.#exclusively(async () => {
      const { run, writer, hand, fence } = this.#context;
      const now = run.clock.now();
      const inHand = hand.identities;
      const page = this.#pages++;
      hand.reopened = false;
      const maxRows = Math.min(PAGE_ROWS, this.rowsLeft);
      const claim = claimPage({
        lease: fence,
        token: `${run.id}.${page}`,
        now,
        soon: now + SHORT_PAUSE_MS,
        maxRows,
        maxBytes: PAGE_BYTES,
        probe: this.#scope.probe && page === 0,
        only: this.#scope.only,
      });
      const [, rows] = await writer.run(together(first, claim));
      // Rows from a lane that has opened fill only half a page.
      const full =
        rows.length >= Math.floor(maxRows / 2) || rows.reduce((sum, { bytes }) => sum + bytes, 0) >= PAGE_BYTES;
      this.#ranDryAt = rows.length > 0 && full ? undefined : now;
      await this.#admit(rows.filter((row) => this.#screen(row, inHand)));
    });
  }

  /** In one transaction, so that a row left for our lanes is either claimed here or finds them free. */
  leaveLanesAndClaim(): Promise<void> {
    return this.claimPage(this.#context.gates.leave());
  }

  tryNextSuspect(): Promise<void> {
    return this.#exclusively(async () => {
      this.#onTrial = takeNextSuspect(this.#suspects);
      if (!this.#onTrial) return;
      await this.#context.writer.run(addStrike(this.#onTrial));
      await this.#admit([this.#onTrial]);
    });
  }

  /** Hands back the suspects that there was no time for. Answers whether there were any. */
  releaseSuspects(): boolean {
    const untried = this.#suspects.splice(0);
    for (const row of untried) this.#context.hand.settle(row);
    return untried.length > 0;
  }

  /** Takes a claimed row in hand, and answers whether it can be worked on straight away. */
  #screen(row: ClaimedRow, inHand: Set<string>): boolean {
    const { run, hand } = this.#context;
    hand.take(row);
    const hasTwin = identitiesOf(row).some((identity) => inHand.has(identity));
    for (const identity of identitiesOf(row)) inHand.add(identity);
    // Until its twin's markers are written, we cannot tell what it is owed.
    if (hasTwin) hand.settle(row);
    else if (isConvicted(row)) {
      hand.settle(
        row,
        park(row, "exhausted", "crashed", "the invocation died each time this row was tried", run.clock.now()),
      );
    } else if (isSuspect(row)) this.#suspects.push(row);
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

  async #exclusively(work: () => Promise<void>): Promise<void> {
    this.busy = true;
    try {
      await work();
    } finally {
      this.busy = false;
    }
  }
}
