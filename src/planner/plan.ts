// The planner turns due rows into sends, and ended sends into their row's next state.
//
//   notifications ──due──> planner ──> duebell_sends ──> sender ──> provider
//         ^                   │  ^                          │
//         └───next state──────┘  └────── how each ended ────┘
//
// It reads a page of rows with their sends, calls `decide` for each, and writes the answer unless the row has changed
// meanwhile. It claims nothing and makes no request, so any number of planners can be at work, and any can die.
//
// It reads the rows that are due by `next_fire_at`, and those whose `review_at` has come. Three things set that: a send
// has ended, the owner has edited the row, or `decide` has named a time.

import { InvalidInput } from "../input/invalid-input.ts";
import { BUILT_IN_CHANNELS } from "../notification/address.ts";
import type { Limits } from "../notification/limits.ts";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { EventChannels } from "../outcomes/event.ts";
import { constant, mapResult, type Operation, together } from "../runtime/database.ts";
import type { Lease } from "../runtime/lease.ts";
import { type Run, randomId } from "../runtime/run.ts";
import { Effort, EffortSpent } from "../schedule/effort.ts";
import { nextTickAfter } from "../schedule/time.ts";
import type { Channels } from "../sends/channels.ts";
import { readDestinations } from "../sends/destinations.ts";
import { type Scope, SIZES } from "../sends/scope.ts";
import type { Tally } from "../sends/tally.ts";
import type { NewLane } from "../store/lanes.ts";
import { decide, MOST_STRIKES } from "./decide.ts";
import { formDigests } from "./digests/form.ts";
import { leaveAlone } from "./endings.ts";
import { momentOf } from "./moment.ts";
import type { DueRow, Moment, Send } from "./occurrence.ts";
import { retriesUpTo } from "./partial-success.ts";
import { eventsOf, logCollapse, logDecision, recordsOf } from "./report.ts";
import { readPlacesOf } from "./sql/places.ts";
import type { Planned, Writing } from "./sql/planned.ts";
import { type Found, NO_PAGE, readAskedFor, readDue, readToReview } from "./sql/read.ts";
import { countStrikes, writeDecisions } from "./sql/write.ts";
import type { Decision } from "./state.ts";

/** A read and a write. With limits, places and suppressions are read too. */
const PLANNER_CALLS = 2;

export interface PlannerNeeds {
  run: Run;
  lease: Lease;
  scope: Scope;
  channels: Channels;
  eventChannels: EventChannels;
  limits: Limits;
  tally: Tally;
}

export class Planner {
  readonly #needs: PlannerNeeds;
  readonly #effort = new Effort();
  /** The page that was read with the last write. */
  #next: Found[] | undefined;
  #dueRowsLeft: number;
  #isFull = false;

  constructor(needs: PlannerNeeds) {
    this.#needs = needs;

    this.#dueRowsLeft = SIZES[needs.run.settings.plan].dueRows;
  }

  /** It has read rows that it has yet to plan. */
  get hasMore(): boolean {
    return this.#next !== undefined;
  }

  get canAfford(): boolean {
    const { run, lease, limits } = this.#needs;
    return run.budget.spareCalls >= PLANNER_CALLS + Number(limits.length > 0) - Number(this.hasMore) && lease.lasts(0);
  }

  /** Plans one page, and answers whether that has put any send in line. */
  async plan(): Promise<boolean> {
    const { run, lease, eventChannels, limits, tally } = this.#needs;
    const found = this.#next ?? (await run.db.run(this.#read()));
    this.#next = undefined;
    if (found.length === 0) return false;

    const safe = await this.#safeToRead(found);
    const writing = { lease, token: randomId(), now: run.clock.now() };
    const tellsApp = eventChannels("notification.dead_lettered").length > 0;
    const moment = { ...momentOf(run, tellsApp), limits, effort: this.#effort };
    const page = await this.#decide(safe, moment, writing);
    const items = page.filter(({ decision }) => decision.joinsDigest).map(({ row }) => row);
    const digests = await formDigests(items, run, lease);
    this.#needs.scope.only?.push(...digests);

    const planned = page.filter(({ decision }) => !decision.joinsDigest);
    const lanes = lanesJoined(planned, eventChannels("destination.held").length > 0);
    const readsOn =
      this.#isFull ||
      safe.length < found.length ||
      digests.length > 0 ||
      planned.some((one) => makesRowDue(one, moment.now));
    for (const one of planned) logCollapse(one, run.log);
    const { retries } = run.db;
    const [changed, next] = await run.db.run(
      together(writeDecisions(planned, lanes, writing), readsOn ? this.#read() : constant([])),
    );
    // After a retry, the rows may have been changed by the very call that seemed to fail.
    const stale = new Set(run.db.retries === retries ? changed : []);
    for (const one of planned) if (!stale.has(one.row.id)) logDecision(one, run.log, tally);
    // If nothing could be written, another planner is at work on the same rows, and they are left to it for a while.
    if (next.length > 0 && (stale.size < planned.length || digests.length > 0)) this.#next = next;
    return lanes.length > 0;
  }

  /** Once the run's time is up, it reads only the rows whose sends have ended, or that have been edited. */
  #read(): Operation<Found[]> {
    const { run, tally } = this.#needs;
    const moment = momentOf(run, false);
    const { now } = moment;
    const limit = SIZES[run.settings.plan].pageRows;
    const hasTime = run.budget.remainingMs > 0;
    const readsDue = hasTime && this.#dueRowsLeft > 0;
    const { only } = this.#needs.scope;
    const pages = together(
      readToReview(hasTime && !only ? now : 0, retriesUpTo(moment), limit),
      !readsDue ? NO_PAGE : only ? readAskedFor(only, now, retriesUpTo(moment), limit) : readDue(now, false, limit),
      !readsDue || only ? NO_PAGE : readDue(now, true, limit),
    );
    return mapResult(pages, ([toReview, ...due]) => {
      this.#dueRowsLeft -= due[0].found.length;
      const isLast = this.#dueRowsLeft <= 0 && due.some(({ isFull }) => isFull);
      if (isLast || (this.#isFull && !hasTime)) tally.truncated = true;
      this.#isFull = toReview.isFull || (!isLast && due.some(({ isFull }) => isFull));
      return [toReview, ...due].flatMap((page) => page.found);
    });
  }

  /**
   * Reading a custom channel's destination runs the user's code, which could kill the invocation. So after a crash, such
   * rows get a strike beforehand. Those that have one already are read last and alone, to find the one at fault.
   */
  async #safeToRead(found: Found[]): Promise<Found[]> {
    const { run, lease, scope, channels } = this.#needs;
    const isSuspect = ({ row }: Found) => row.strikes > 0 && row.strikes < MOST_STRIKES;
    const others = found.filter((one) => !isSuspect(one));
    const chosen = others.length > 0 ? others : found.toSorted((a, b) => a.row.strikes - b.row.strikes).slice(0, 1);
    const custom = [...channels.keys()].filter((type) => !BUILT_IN_CHANNELS.has(type) && type !== OUTCOMES);
    const mayKill = (one: Found) =>
      isSuspect(one) || (scope.afterCrash && custom.some((type) => String(one.row.channels).includes(type)));
    await run.db.run(
      countStrikes(
        chosen.filter(mayKill).map(({ row }) => row),
        lease,
      ),
    );
    return chosen;
  }

  async #decide(found: Found[], moment: Moment, writing: Writing): Promise<Planned[]> {
    const { run, channels, eventChannels, limits } = this.#needs;
    const rows = await Promise.all(
      found.map(async ({ row, sends }) => {
        const destinations = row.strikes < MOST_STRIKES ? await readDestinations(row, channels) : [];
        return { row: { ...row, destinations }, sends };
      }),
    );
    const places = await run.db.run(readPlacesOf(rows, limits, moment.now));
    return Promise.all(
      rows.map(async ({ row: stored, sends }) => {
        const row = places.withPlaces(stored);
        const decision = this.#decideOrPutOff(row, sends, moment);
        if (decision.place) places.add({ ...decision.place, token: writing.token });
        const events = await Promise.all(eventsOf(row, decision, eventChannels, writing));
        return { row, sends, decision, records: recordsOf(row, decision, writing), events };
      }),
    );
  }

  /** Once recurrence rules have had all the CPU time that they may, a series waits for the next tick. */
  #decideOrPutOff(row: DueRow, sends: Send[], moment: Moment): Decision {
    try {
      return decide(row, sends, moment);
    } catch (error) {
      if (!(error instanceof EffortSpent)) throw error;
      this.#needs.tally.truncated = true;
      return leaveAlone(row, sends, moment.now, nextTickAfter(moment.now));
    }
  }
}

function makesRowDue({ decision: { state, expiredItems }, events }: Planned, now: number): boolean {
  const isNextDue = state?.occurrence_at === null && (state.next_fire_at ?? Infinity) <= now;
  return isNextDue || events.length > 0 || expiredItems !== undefined;
}

/** The lanes in whose lines these decisions put sends. */
function lanesJoined(page: Planned[], tellsApp: boolean): NewLane[] {
  return page.flatMap(({ row, sends, decision }) =>
    (decision.leftover ?? decision).sends.flatMap((send): NewLane[] => {
      const route = row.destinations.find(({ id }) => id === send.destination_id)?.route;
      if (send.state !== "waiting" || sends.includes(send) || !route || route instanceof InvalidInput) return [];
      const { channel } = route;
      const toLane = (lane: string): NewLane => {
        const { within, host, canBeOwn } = channel.describeLane(lane);
        // If the app cannot be told of a lane's trouble, no lane is a tenant's own, so that on-call is told.
        const tenant = canBeOwn && tellsApp ? (row.tenant ?? "") : null;
        return { lane, channel: channel.type, within, host, tenant, at: row.next_fire_at };
      };
      const own = toLane(route.lane);
      const wider = own.within ?? own.host;
      return wider ? [own, toLane(wider)] : [own];
    }),
  );
}
