// Stores what a run has done. `Report` turns each attempt into delivery records, log lines and counts. `Writer`
// collects the records and the rows' new states, and sends them with the run's next D1 call, so that a send needs no
// call of its own. They go ahead of whatever that call asks, so a claim always sees what this run already knows.

import { type Call, type Operation, together } from "../../runtime/database.ts";
import type { Lease } from "../../runtime/lease.ts";
import { confirmLease } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { SIZES } from "../../sends/scope.ts";
import { type HoldNews, insertHoldEvents, insertOutcomeEvents } from "../../store/events.ts";
import { type Closing, closeRequests } from "../../store/queue/open-requests.ts";
import { type Settlement, writeBack } from "../../store/queue/write-back.ts";
import { type DeliveryRecord, forgetLanesOfErased, insertRecords } from "../../store/records.ts";
import { type Copy, insertCopies } from "../../store/sent.ts";
import type { Lanes } from "../lanes/lanes.ts";
import { type PendingOutcome, toEventRows, toHoldEventRow } from "../rules/outcome-event.ts";

/** `outcome` is stored as an event if the transition is applied, and in the same transaction. */
export type Settled = Settlement & { outcome?: PendingOutcome; copies: Copy[] };

interface Request {
  operation: Operation<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Makes a drain's D1 calls, one at a time. */
export class Writer {
  readonly #run: Run;
  readonly #lease: Lease;
  readonly #lanes: Lanes;
  readonly #withEveryCall: () => Operation<unknown>;
  #records: DeliveryRecord[] = [];
  /** The latest record of each Slack conversation that has had a post for a user. */
  readonly #posts = new Map<unknown, DeliveryRecord>();
  #closings: Closing[] = [];
  #news: HoldNews[] = [];
  #settlements: (Settled & { onWritten(isApplied: boolean): void })[] = [];
  #requests: Request[] = [];
  #busy = false;
  #startedAt = -Infinity;
  #answeredAt = -Infinity;

  constructor(run: Run, lease: Lease, lanes: Lanes, withEveryCall: () => Operation<unknown>) {
    this.#run = run;
    this.#lease = lease;
    this.#lanes = lanes;
    this.#withEveryCall = withEveryCall;
  }

  get busy(): boolean {
    return this.#busy;
  }

  get hasUnwritten(): boolean {
    return (
      this.#records.length + this.#closings.length + this.#news.length + this.#settlements.length > 0 ||
      this.#lanes.hasUnsaved
    );
  }

  get flushDueAt(): number {
    return this.hasUnwritten ? this.#startedAt + SIZES[this.#run.settings.plan].flushEveryMs : Infinity;
  }

  /** How long a run acts on what it last heard from D1. */
  get trustedForMs(): number {
    return SIZES[this.#run.settings.plan].horizonMs;
  }

  /** D1 has answered lately. No send starts otherwise, as its marker might not be written, or the lease be gone. */
  get heardRecently(): boolean {
    const { db, clock } = this.#run;
    return !db.failing && clock.now() - this.#answeredAt < this.trustedForMs;
  }

  record(record: DeliveryRecord): void {
    this.#records.push(record);
    if (record.channel === "slack" && record.user_id) this.#posts.set(record.destination, record);
  }

  close(closing: Closing): void {
    this.#closings.push(closing);
  }

  /** It comes with a change to its lane, and is stored with that. */
  announce(news: HoldNews): void {
    this.#news.push(news);
  }

  settle(settlement: Settled, onWritten: (isApplied: boolean) => void): void {
    this.#settlements.push({ ...settlement, onWritten });
  }

  readonly call: Call = (operation) =>
    new Promise((resolve, reject) => {
      this.#requests.push({ operation, resolve, reject });
      if (!this.#busy) void this.#serve();
    });

  async #serve(): Promise<void> {
    this.#busy = true;
    while (this.#requests.length > 0) {
      const requests = this.#requests.splice(0);
      try {
        const results = await this.#commit(together<unknown[]>(...requests.map(({ operation }) => operation)));
        for (const [index, { resolve }] of requests.entries()) resolve(results[index]);
      } catch (error) {
        for (const { reject } of requests) reject(error);
      }
    }
    this.#busy = false;
  }

  /** What fails to commit stays collected, and goes out again with the next call. */
  async #commit(requested: Operation<unknown[]>): Promise<unknown[]> {
    const { db, clock } = this.#run;
    const [records, closings, settlements] = [[...this.#records], [...this.#closings], [...this.#settlements]];
    this.#startedAt = clock.now();
    const events = await Promise.all(
      settlements.flatMap(({ row, outcome }) => (outcome ? toEventRows(row, outcome) : [])),
    );
    const news = await Promise.all(this.#news.map(toHoldEventRow));
    const [held, , edited, , results] = await db.run(
      together(
        confirmLease(this.#lease),
        together(
          insertRecords(records),
          closeRequests(closings, this.#run.clock.now()),
          this.#lanes.save(),
          forgetLanesOfErased(this.#lanes.hasUnsaved ? [...this.#posts.values()] : []),
          insertOutcomeEvents(events),
          insertHoldEvents(news),
          insertCopies(settlements.flatMap(({ copies }) => copies)),
        ),
        writeBack(settlements, clock.now()),
        this.#withEveryCall(),
        requested,
      ),
    );
    this.#answeredAt = clock.now();
    this.#records = this.#records.slice(records.length);
    this.#news = this.#news.slice(news.length);
    this.#closings = this.#closings.slice(closings.length);
    this.#settlements = this.#settlements.slice(settlements.length);

    if (!held) this.#lease.lose();
    for (const { row, onWritten } of settlements) onWritten(held && !edited.includes(row.id));
    return results;
  }
}
