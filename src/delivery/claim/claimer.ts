// Chooses the rows that a run works on. `Sorter` reads every due row and lists it, in memory, under its lanes. A list
// that its lane cannot get through in this run is parked: its rows join the lane's line in D1. `Claimer` then claims
// from each list and line in turn, and `Prober` takes single rows from the lines of failing lanes.
//
// Parking costs four billed writes, which is why a row that will be sent in this run is only listed. A row that waits
// for several lanes is in one line that names them all. A table of waits would do the same at more writes for every
// row.

import { OUTCOMES } from "../../notification/own-rows.ts";
import { type Call, constant, type Operation, together, write } from "../../runtime/database.ts";
import { expireLeases, type LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { parkRows } from "../../store/queue/lines.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";
import { isFailing } from "../lanes/state.ts";
import { SOON_MS, type Workload } from "../lanes/workload.ts";
import type { Line, Lines } from "../lines/lines.ts";
import type { Tally } from "../record/tally.ts";
import { type Claimed, claimShares, type RowSource } from "./claim-shares.ts";
import { lookAgainMs } from "./due-scan.ts";
import type { SortedList } from "./overflow.ts";
import { type PlannedProbe, Prober } from "./prober.ts";
import type { Scope } from "./scope.ts";
import { type Share, shareOut } from "./share-out.ts";
import { Sorter, type SorterParts } from "./sorter.ts";

/** The most rows that a tick claims on the Free plan. It has no calls to send more, even in batches. */
const FREE_PLAN_ROWS = 200;
/** Reading all lines costs a few rows for each, so with very many it is done less often. */
const MS_PER_LINE = 20;

/** One D1 call's worth of work. */
export interface Step {
  /** Lists to park from. */
  waiting: SortedList[];
  shares: Share<RowSource>[];
  probes: PlannedProbe[];
  /** Reads more due rows. */
  reading: Operation<() => void> | undefined;
  readsAllLines: boolean;
  /** The run has nothing left to send, so it hands its paced lanes over. */
  leaves: boolean;
}

export interface DrainState {
  workload: Workload;
  memoryIsFull: boolean;
  /** Nothing is queued or in flight. */
  idle: boolean;
  /** A call is about to be made in any case, so even a small claim is worth adding. */
  writesAnyway: boolean;
}

/** Decides what a run asks D1 for next: more due rows to sort, rows to park, or rows to claim for lanes with room. */
export class Claimer {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #scope: Scope;
  readonly #lanes: Lanes;
  readonly #lines: Lines;
  readonly #tally: Tally;
  readonly #sorter: Sorter;
  readonly #prober: Prober;
  readonly #rowLimit: number;
  /** The names of the lines that there were when the run began, and the providers that it has had due rows for. */
  #earlierLines: Set<string> | undefined;
  readonly #ownProviders = new Set<Lane>();
  #claims = 0;
  #unroutedRows = 0;
  /** Undefined if what is known of the lines is out of date. */
  #linesReadAt: number | undefined;
  /** It has claimed or parked since it last handed its lanes over. */
  #mustHandOver = false;

  constructor(run: Run, lease: LeaseId, scope: Scope, parts: SorterParts, tally: Tally) {
    const { lanes, lines } = parts;
    const { plan, tickLimit } = run.settings;
    this.#run = run;
    this.#lease = lease;
    this.#scope = scope;
    this.#lanes = lanes;
    this.#lines = lines;
    this.#tally = tally;
    this.#rowLimit = Math.min(scope.rowLimit ?? tickLimit, plan === "free" ? FREE_PLAN_ROWS : Infinity);
    this.#sorter = new Sorter(run, scope, parts, this.#rowLimit);
    this.#prober = new Prober(scope, lanes, lines);
  }

  /** Undefined if there is nothing to ask for now. */
  nextStep({ workload, memoryIsFull, idle, writesAnyway }: DrainState): Step | undefined {
    const now = this.#run.clock.now();
    const sorted = this.#sorter.sort(now);
    const waiting = sorted.filter(({ open, awaited }) => open.length === 0 && awaited.length > 0);
    // Outcome events have a limit of their own, so that they neither use up the notifications' nor wait for it.
    const { events } = this.#tally;
    const eventsOnly = this.#tally.claimed >= this.#rowLimit;
    const claimed = eventsOnly ? events.claimed : this.#tally.claimed;
    const hasRowsLeft = claimed < this.#rowLimit && (!eventsOnly || events.stored > 0);

    // Until every due row has been seen, half of each limit is kept for the lanes that may yet turn up.
    const { isReading } = this.#sorter;
    const part = (limit: number) => (isReading ? Math.floor(limit / 2) : limit);
    const rows = memoryIsFull ? 0 : Math.max(0, part(this.#rowLimit) - claimed);
    const { spareCalls, remainingMs } = this.#run.budget;
    const mayProbe = !isReading && waiting.length === 0 && !eventsOnly;
    const probes = mayProbe ? this.#prober.choose(workload, Math.ceil(rows / 2), now) : [];
    const limits = { rows: rows - probes.length, allRows: this.#rowLimit, requests: part(spareCalls), remainingMs };
    const sources = this.#sources(sorted, now).filter(({ lanes }) => !eventsOnly || lanes.some(carriesEvents));
    const possible = shareOut(sources, workload, limits, now);
    const shares = writesAnyway || possible.some(({ runsLow }) => runsLow) ? possible : [];

    const reading = this.#sorter.read(now, hasRowsLeft);
    const readsAllLines = hasRowsLeft && this.#linesAreOutdated(now, idle);
    const step = { waiting, shares, probes, reading, readsAllLines, leaves: false };
    const writes = waiting.length + shares.length + probes.length > 0 || this.#lines.hasMoves;
    this.#mustHandOver ||= writes;
    if (writes || reading || readsAllLines || this.#unreadLanesOfLines(now).length > 0) return step;

    // Give the lanes up and read their lines in one transaction. A row that another run parks is then either seen here,
    // or parked once the lanes are free.
    if (!idle || !this.#mustHandOver) return undefined;
    this.#mustHandOver = false;
    return { ...step, readsAllLines: true, leaves: true };
  }

  /** Makes a step's one call through `call`, and gives the rows that it claimed. */
  async take(step: Step, call: Call): Promise<Claimed[]> {
    const { shares, probes, readsAllLines } = step;
    const [lease, lanes, lines] = [this.#lease, this.#lanes, this.#lines];
    const now = this.#run.clock.now();
    const parkings = await this.#sorter.park(step.waiting, now);
    const moves = lines.move(lease);
    const touchedLines = new Set([
      ...parkings.map(({ waiting_on }) => waiting_on),
      ...moves.names,
      ...shares.flatMap(({ source }) => ("line" in source ? source.line.name : [])),
      ...probes.map(({ request }) => request.line),
    ]);
    const listedLanes = this.#sorter.lists.all.flatMap((list) => list.lanes);
    const lanesOfLines = lines.all.flatMap((line) => line.lanes);
    if (this.#scope.leavesBacklog) for (const { provider } of listedLanes) this.#ownProviders.add(provider);
    lanes.forgetUnread([...listedLanes, ...lanesOfLines]);
    const unread = [...listedLanes, ...lanesOfLines].filter((lane) => !lanes.isRead(lane));

    const beforeClaim = together(
      write(expireLeases(now)),
      step.leaves ? lanes.leave(lanesOfLines, now) : write(),
      parkRows(parkings, lease, now),
      moves.operation,
      lanes.readAndTake([...shares.flatMap((share) => share.lanes), ...probes.map(({ lane }) => lane)]),
    );
    const claim = claimShares({ shares, probes, lease, number: ++this.#claims }, this.#sorter.lists, now);
    const afterClaim = together(
      lines.read(readsAllLines ? undefined : [...touchedLines]),
      readsAllLines ? lanes.readHeld() : write(),
      lanes.read(readsAllLines ? [...unread, ...lanesOfLines] : unread),
    );
    const [, page, , listDueRows] = await call(
      together(beforeClaim, claim, afterClaim, step.reading ?? constant(undefined)),
    );

    listDueRows?.();
    this.#earlierLines ??= new Set(lines.all.map(({ name }) => name));
    this.#tally.deferred += parkings.filter(({ waiting_on }) => !waiting_on.includes(OUTCOMES)).length;
    this.#tally.probes += page.claimed.filter((one) => one.probes.length > 0).length;
    this.#unroutedRows += page.claimed.filter((one) => one.roomOn.length + one.probes.length === 0).length;
    for (const probe of probes) {
      const found = page.claimed.some((one) => one.probes.includes(probe));
      this.#prober.claimed(probe, found, now);
    }
    if (readsAllLines) {
      this.#linesReadAt = now;
      this.#prober.releaseResetQuotas(now);
    }
    // Listed rows that have gone were probably parked by another run.
    if (page.missedSome) this.#linesReadAt = undefined;
    return page.claimed;
  }

  /**
   * A line waits only because another run has its lane. That run may be an immediate send, which leaves
   * backlogs alone, so a tick stays until the lane is free.
   */
  get expectsMore(): boolean {
    if (this.#scope.probe === "none" || this.#tally.claimed >= this.#rowLimit) return false;
    const now = this.#run.clock.now();
    const isOnlyBusy = ({ path, provider }: Lane) =>
      provider.worker === "another run" && path.every((lane) => !isFailing(lane.state) && !lane.isPaused(now));
    return this.#lines.all.some(({ front, lanes }) => front && lanes.some(isOnlyBusy));
  }

  /** A write-back has made a row of this rank due for this same run, as when a series has more to catch up on. */
  noteDueAgain(rank: number): void {
    this.#sorter.scan.outdate(rank);
  }

  noteDigests(ids: string[]): void {
    this.#sorter.noteDigests(ids);
  }

  /** Call it once every row is settled. Gives the last write, which hands the lanes over. */
  finish(): Operation {
    const now = this.#run.clock.now();
    const hasOpenLine = this.#linesToWork.some(({ front, lanes }) => front && lanes.some((lane) => lane.isOpen(now)));
    this.#tally.truncated ||= this.#sorter.hasRowsLeft || hasOpenLine;
    this.#prober.settleLanesWithoutRows(!this.#sorter.scan.isUnfinished, now);
    const awaited = this.#lines.all.flatMap(({ lanes }) => lanes);
    return this.#lanes.leave(awaited, now);
  }

  get #linesToWork(): Line[] {
    if (!this.#scope.leavesBacklog) return this.#lines.all;
    const isOwn = ({ provider }: Lane) => this.#ownProviders.has(provider);
    return this.#lines.all.filter(({ name, lanes }) => !this.#earlierLines?.has(name) && lanes.some(isOwn));
  }

  #sources(sorted: SortedList[], now: number): RowSource[] {
    const { budget, settings } = this.#run;
    // Listed rows all fit into this run, so they need not be claimed in small pieces. Nor on Free, where calls are few.
    const lineAheadMs = settings.plan === "free" ? budget.remainingMs : SOON_MS;
    const lines = this.#linesToWork.flatMap((line): RowSource | [] => {
      const { front, lastClaim } = line;
      const lanes = line.lanes.filter((lane) => this.#lanes.isRead(lane) && lane.isOpen(now));
      if (!front || lanes.length === 0) return [];
      return { line, lanes, front, lastClaim, rows: Infinity, aheadMs: lineAheadMs, needs: "any" };
    });

    // Rows that wait for no lane would use up the limit within seconds, so they leave half of it to those that do.
    const hasRivals = lines.length > 0 || sorted.some(({ open }) => open.length > 0);
    const unroutedLeft = hasRivals ? Math.ceil(this.#rowLimit / 2) - this.#unroutedRows : Infinity;
    const lists = sorted.flatMap(({ list, open, awaited }): RowSource | [] => {
      if (open.length === 0 && awaited.length > 0) return [];
      const front = { rank: list.rank, at: list.rows[0]?.occurrence_at ?? now };
      const rows = Math.min(list.rows.length, open.length === 0 ? unroutedLeft : Infinity);
      return { list, lanes: open, front, lastClaim: list.lastClaim, rows, aheadMs: budget.remainingMs, needs: "all" };
    });
    return [...lines, ...lists];
  }

  /** A line is not claimed from until its lane is known to be open. */
  #unreadLanesOfLines(now: number) {
    return this.#linesToWork.flatMap(({ lanes }) =>
      lanes.filter((lane) => !this.#lanes.isRead(lane) && lane.isOpen(now)),
    );
  }

  /** Other runs park rows on the paced lanes that this one works, so it keeps looking. */
  #linesAreOutdated(now: number, idle: boolean): boolean {
    if (this.#linesReadAt === undefined) return true;
    const waitMs = Math.max(lookAgainMs(this.#run.settings), this.#lines.all.length * MS_PER_LINE);
    const hasCallsToSpare = this.#run.settings.plan === "paid" || idle;
    return hasCallsToSpare && now - this.#linesReadAt >= waitMs;
  }
}

function carriesEvents({ name }: Lane): boolean {
  return name.startsWith(`${OUTCOMES}:`);
}
