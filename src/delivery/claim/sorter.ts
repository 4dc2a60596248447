import type { Gatherer } from "../../digests/gatherer.ts";
import { BUILT_IN_CHANNELS } from "../../notification/address.ts";
import { destinationId } from "../../notification/delivery-key.ts";
import { lineName, RANKS } from "../../notification/line.ts";
import { ALWAYS_OPEN, expiryOf } from "../../notification/timing.ts";
import { mapResult, type Operation, together } from "../../runtime/database.ts";
import type { Run } from "../../runtime/run.ts";
import type { Parking } from "../../store/queue/lines.ts";
import { type DueRow, readDue } from "../../store/queue/read-due.ts";
import type { Channels } from "../channels.ts";
import type { Lanes } from "../lanes/lanes.ts";
import type { Lines } from "../lines/lines.ts";
import { waitLimit } from "../rules/wait-limit.ts";
import { countRows, DueLists, type Listed } from "./due-lists.ts";
import { DueScan } from "./due-scan.ts";
import { type SortedList, sortLists } from "./overflow.ts";
import { routingReader } from "./routing.ts";
import type { Scope } from "./scope.ts";

/** D1 advises changing about this many rows at a time. */
const ROWS_PER_PARKING = 1000;
/** A run lists twice as many rows as it may claim, within these bounds. */
const LISTED_ROWS = { least: 100, most: 50_000 };
/** With this many lanes to choose from, reading on would only cost memory. Later rows then go by age. */
const MAX_LISTS = 5000;

export interface SorterParts {
  channels: Channels;
  lanes: Lanes;
  lines: Lines;
  gatherer: Gatherer;
}

/**
 * Reads every due row, however busy the lanes are, so that none is hidden behind a backlog. It lists each under its
 * lanes, to be claimed as they have room, and parks those that no lane has room for in this run. Items go to the
 * gatherer.
 */
export class Sorter {
  readonly lists = new DueLists();
  readonly scan: DueScan;
  readonly #run: Run;
  readonly #only: string[] | undefined;
  readonly #gatherer: Gatherer;
  readonly #channels: Channels;
  readonly #lanes: Lanes;
  readonly #lines: Lines;
  readonly #mostListed: number;
  /** Digests that have been formed and not yet read. Another pass would read all the items that are left, too. */
  readonly #newDigests: string[] = [];
  #leftSomeOut = false;

  constructor(run: Run, scope: Scope, { channels, lanes, lines, gatherer }: SorterParts, rowLimit: number) {
    this.scan = new DueScan(run.settings, scope.only !== undefined);
    this.#run = run;
    this.#only = scope.only && [...scope.only];
    this.#gatherer = gatherer;
    // A crash in a custom channel's `parse` can only be pinned on a row that is claimed.
    this.#channels = scope.afterCrash
      ? new Map([...channels].filter(([type]) => BUILT_IN_CHANNELS.has(type)))
      : channels;
    this.#lanes = lanes;
    this.#lines = lines;
    this.#mostListed = Math.min(Math.max(2 * rowLimit, LISTED_ROWS.least), LISTED_ROWS.most);
  }

  get hasRowsLeft(): boolean {
    return this.lists.listCount > 0 || this.#leftSomeOut || this.scan.isUnfinished || this.#newDigests.length > 0;
  }

  /** More due rows are about to be read, and they may be for lanes that have had no turn. */
  get isReading(): boolean {
    return this.scan.isUnderWay && this.lists.listCount < MAX_LISTS;
  }

  /** A drain for given rows leaves backlogs to the tick, so it sends what it can and leaves the rest due. */
  sort(now: number): SortedList[] {
    const runMs = this.#only ? Infinity : this.#run.budget.durationMs;
    return sortLists(this.lists.all, this.#lines, { runMs, rows: this.#mostListed }, now);
  }

  noteDigests(ids: string[]): void {
    this.#newDigests.push(...ids);
    this.#only?.push(...ids);
  }

  /** The next pages of due rows, if there are any to read. Its result is a function that lists them. */
  read(now: number, lookAgain: boolean): Operation<() => void> | undefined {
    const stillDue = (rank: number) =>
      countRows(this.lists.all.filter((list) => list.rank === rank)) + this.#gatherer.backlog;
    if (lookAgain) this.scan.restart(now, stillDue);
    const hasRoom = this.lists.listCount < MAX_LISTS;
    const pages = hasRoom ? this.scan.nextPages() : [];
    const digests = hasRoom ? this.#newDigests.splice(0, ROWS_PER_PARKING) : [];
    if (pages.length + digests.length === 0) return undefined;

    const asOf = { now, runId: this.#run.id };
    const reads = pages.map((page) => readDue({ ...page, ...asOf, only: this.#only }));
    const readsOfDigests = (digests.length > 0 ? RANKS : []).map((rank) =>
      readDue({ ...asOf, rank, after: undefined, limit: digests.length, only: digests }),
    );
    return mapResult(together(together(...reads), together(...readsOfDigests)), ([found, digestsByRank]) => () => {
      for (const [index, page] of pages.entries()) {
        this.scan.advance(page, found[index] ?? [], now);
        this.#list(found[index] ?? [], page.rank, now);
      }
      for (const [rank, rows] of digestsByRank.entries()) this.#list(rows, rank, now);
      this.lists.putInOrder();
    });
  }

  /** Takes the next rows from the lists that have to wait, and gives what to write to each. */
  async park(waiting: SortedList[], now: number): Promise<Parking[]> {
    const { maxWaitMs } = this.#run.settings;
    const ids = new Map<Listed["parkAs"], string>();
    const parkings: Parking[] = [];
    for (const { list, awaited } of waiting) {
      if (parkings.length >= ROWS_PER_PARKING) break;
      const waiting_on = lineName(awaited.map(({ name }) => name));
      const limits = awaited.map(({ state }) => waitLimit({ since: now, window: ALWAYS_OPEN, lane: state, maxWaitMs }));

      for (const row of this.lists.take(list, ROWS_PER_PARKING - parkings.length)) {
        const { id, revision, updated_at, parkAs } = row;
        if (!parkAs) {
          this.#listUnrouted(row, list.rank);
          continue;
        }
        const waiting_for = ids.get(parkAs) ?? (await destinationId(parkAs.type, parkAs.address));
        ids.set(parkAs, waiting_for);
        this.#lines.join(waiting_on, { rank: list.rank, at: row.occurrence_at }, waiting_for);
        const next_fire_at = Math.min(...limits, row.expiresAt + 1);
        parkings.push({ id, revision, updated_at, waiting_on, waiting_for, next_fire_at });
      }
    }
    return parkings;
  }

  #list(rows: DueRow[], rank: number, now: number): void {
    const routingOf = routingReader(this.#channels, now, this.#run.scheduledTime);
    for (const row of rows.filter((one) => !this.lists.has(one))) {
      const { id, revision, updated_at, occurrence_at, bytes } = row;
      const { lanes: names, parkAs, isReadyItem } = routingOf(row);
      const listed = { id, revision, updated_at, occurrence_at, bytes, parkAs, expiresAt: expiryOf(row) };
      const lanes = names.map((name) => this.#lanes.get(name));
      if (isReadyItem) this.#gatherer.add(row);
      else if (lanes.length > 0) this.lists.add(listed, rank, lanes);
      else this.#listUnrouted(listed, rank);
    }
  }

  /**
   * A row whose lanes are not known cannot be parked. If there are too many to list, the rest are left for a later run.
   */
  #listUnrouted(row: Listed, rank: number): void {
    if (!this.lists.add(row, rank, [], this.#mostListed)) this.#leftSomeOut = true;
  }
}
