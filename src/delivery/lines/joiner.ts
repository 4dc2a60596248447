// Puts every due row in line, a page at a time and the most urgent first. It goes on however busy the lanes are, so that
// no row is hidden behind another lane's backlog, or another tenant's.

import type { Gatherer } from "../../digests/gatherer.ts";
import { BUILT_IN_CHANNELS } from "../../notification/address.ts";
import { linesOf } from "../../notification/line.ts";
import { isOwnRow } from "../../notification/own-rows.ts";
import { constant, mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import type { Channels } from "../../sends/channels.ts";
import { readDestinations } from "../../sends/destinations.ts";
import { type Scope, SIZES } from "../../sends/scope.ts";
import { type DueRow, readDue } from "../../store/due.ts";
import { type Joining, joinLines } from "../../store/queue/lines.ts";
import type { Lane } from "../lanes/lane.ts";
import { circumstancesOf } from "../rules/plan.ts";
import { momentOf } from "../rules/transition.ts";
import { chooseLines } from "./join.ts";
import type { Lines } from "./lines.ts";

/** A row that is about to join its lines. */
export interface Newcomer extends Joining {
  lanes: Lane[];
  expiresAt: number;
  isNotification: boolean;
}

export class Joiner {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #channels: Channels;
  readonly #lines: Lines;
  readonly #gatherer: Gatherer;
  readonly #only: string[] | undefined;
  #newcomers: Newcomer[] = [];
  #pagesLeft: number;
  /** If the latest page was full, the rank of its last row. */
  #moreFrom: number | undefined;
  #moreItems = false;

  constructor(run: Run, lease: LeaseId, scope: Scope, channels: Channels, lines: Lines, gatherer: Gatherer) {
    this.#run = run;
    this.#lease = lease;
    // A crash in a custom channel's `parse` can only be pinned on a row that is claimed.
    this.#channels = new Map([...channels].filter(([type]) => !scope.afterCrash || BUILT_IN_CHANNELS.has(type)));
    this.#lines = lines;
    this.#gatherer = gatherer;
    this.#only = scope.only;
    this.#pagesLeft = SIZES[run.settings.plan].pages;
  }

  get hasNewcomers(): boolean {
    return this.#newcomers.length > 0;
  }

  /** There are due rows that it has not put in line. */
  get isBehind(): boolean {
    return this.hasNewcomers || this.#moreFrom !== undefined || this.#moreItems;
  }

  /**
   * The rank from which it is still catching up, or Infinity. No row of that rank or a later one is claimed meanwhile,
   * since one that is ahead of it may have yet to join. Catching up gets half of a run's time.
   */
  get catchesUpFrom(): number {
    const { remainingMs, durationMs } = this.#run.budget;
    return (this.#pagesLeft > 0 && remainingMs > durationMs / 2 ? this.#moreFrom : undefined) ?? Infinity;
  }

  get isCatchingUp(): boolean {
    return this.catchesUpFrom < Infinity;
  }

  /** Writes the lines of the rows that were read last. */
  join(now: number): Operation<Newcomer[]> {
    const newcomers = this.#newcomers.splice(0);
    const rows = newcomers.map(({ lanes: _, ...row }) => row);
    return mapResult(joinLines(rows, this.#lease, now), () => newcomers);
  }

  /** Reads the next page. Its result is a function that decides where those rows go. */
  read(now: number): Operation<() => Promise<void>> {
    const { plan, pollIntervalMs } = this.#run.settings;
    // Without polling, a retry is for a later run however soon it is due.
    const notTriedBy = pollIntervalMs === undefined ? this.#lease.runId : undefined;
    const page = { now, only: this.#only, notTriedBy, limit: SIZES[plan].pageRows };
    // Items stay due until they are in a digest, so reading them again meanwhile would give the same ones.
    const readsItems = !this.#gatherer.hasWork;
    const both = together(
      readDue({ ...page, items: false }),
      readsItems ? readDue({ ...page, items: true }) : constant([]),
    );
    return mapResult(both, ([rows, items]) => () => {
      this.#moreFrom = rows.length === page.limit ? (rows.at(-1)?.rank ?? 0) : undefined;
      this.#pagesLeft -= Number(rows.length === page.limit);
      if (readsItems) this.#moreItems = items.length === page.limit;
      // A row that is asked for by its id may be in line already. Its lanes are then worked all the same.
      for (const row of rows)
        if (row.next_fire_at > now) for (const key of linesOf(row, row.lines)) this.#lines.join(key);
      return this.#sort([...rows, ...items].filter(({ next_fire_at }) => next_fire_at <= now));
    });
  }

  async #sort(rows: DueRow[]): Promise<void> {
    const run = this.#run;
    const destinations = await Promise.all(rows.map((row) => readDestinations(row, this.#channels).catch(() => [])));
    const circumstances = { ...circumstancesOf(run), ...momentOf(run), maxWaitMs: run.settings.maxWaitMs };
    for (const [index, row] of rows.entries()) {
      const joining = chooseLines(row, destinations[index] ?? [], circumstances);
      if (joining === "digest") this.#gatherer.add(row);
      else {
        const lanes = linesOf(row, joining.lines).flatMap((key) => this.#lines.join(key)?.lane ?? []);
        this.#newcomers.push({ ...joining, lanes, isNotification: !isOwnRow(row) });
      }
    }
  }
}
