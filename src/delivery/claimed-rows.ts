// The rows that a run has claimed. A claim is for a turn on one lane, so only the row's destinations on that lane are
// sent to. It may get turns on its other lanes meanwhile. Once no send of it is under way, the partial-success rule is
// applied, and the destinations that have had no turn keep their places in line.

import { type Failed, failed } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { type Deferral, type DestinationStatus, inLine, NO_TURN_YET } from "../notification/destination-status.ts";
import { linesOf } from "../notification/line.ts";
import { type ClaimedRow, deadStateOf, notificationId, type Transition } from "../notification/row.ts";
import type { EventDestination } from "../outcomes/event.ts";
import { isAppsFault } from "../outcomes/tenant-failure.ts";
import type { Run } from "../runtime/run.ts";
import { Effort, EffortSpent } from "../schedule/effort.ts";
import { MINUTE, nextTickAfter } from "../schedule/time.ts";
import { copiesOf } from "../sends/content.ts";
import { type Destination, placesOf, type Route } from "../sends/destinations.ts";
import type { Lane } from "./lanes/lane.ts";
import type { Lanes } from "./lanes/lanes.ts";
import type { Turn } from "./lines/claimer.ts";
import type { Lines } from "./lines/lines.ts";
import type { Report } from "./record/report.ts";
import type { Writer } from "./record/writer.ts";
import { NOT_NEEDED, unneededFallbacks, whyNotNeeded } from "./rules/fallback.ts";
import { type Occurrence, subjectOf } from "./rules/occurrence.ts";
import { outcomeOf } from "./rules/outcome-event.ts";
import { circumstancesOf, owedBy, type Plan, plan } from "./rules/plan.ts";
import { isOwed } from "./rules/standings.ts";
import { conclude, momentOf, progressOf, putOff } from "./rules/transition.ts";
import { limitDeferral, type Wait, waitOf } from "./rules/wait-limit.ts";

const MAX_ROWS = 2000;
/** Of stored text. In memory a row takes a few times that, as strings, parsed entries and request bodies. */
const MAX_BYTES = 8_000_000;
/** Rows that are put off are spread over the following ticks, so that each need not claim them all again. */
const PUT_OFF_PER_TICK = 2000;
/** A row is inserted at revision 0. Joining its lines raises that, and so does its claim. */
const FIRST_CLAIM_REVISION = 2;

/** A destination that an occurrence has yet to be sent to. */
export interface Owed {
  occurrence: Occurrence;
  destination: Destination;
  route: Route;
}

type Addressee = Omit<Owed, "route">;

export interface Surroundings {
  run: Run;
  writer: Pick<Writer, "settle">;
  report: Report;
  lanes: Lanes;
  lines: Lines;
  /** Where outcome events go. With none, there are no events. */
  eventChannels: EventDestination[];
  /** A row will be due once the next call has been made. `item` is given if it belongs in a digest. */
  onDue(item?: ClaimedRow): void;
}

interface Claim {
  row: ClaimedRow;
  turns: Turn[];
  occurrence?: Occurrence;
  /** The destinations that have had no turn, and those whose sends have yet to end. */
  waiting: Owed[];
  underWay: Set<Destination>;
  /** Its new state is with the writer. It stays here until that has been written. */
  isSettled: boolean;
}

export class ClaimedRows {
  /** How many rows have had a turn that counts against the limit on rows. */
  counted = 0;
  readonly #around: Surroundings;
  readonly #claims = new Map<string, Claim>();
  /** The occurrences that it has claimed and that may come back from a line, and whether each is `counted`. */
  readonly #seen = new Map<string, boolean>();
  readonly #effort = new Effort();
  #putOff = 0;

  constructor(surroundings: Surroundings) {
    this.#around = surroundings;
  }

  /** Settled rows do not count, since the next call writes them before it claims any. */
  get isFull(): boolean {
    const open = [...this.#claims.values()].filter(({ isSettled }) => !isSettled);
    return open.length >= MAX_ROWS || open.reduce((sum, { row }) => sum + row.bytes, 0) >= MAX_BYTES;
  }

  get all(): ClaimedRow[] {
    return [...this.#claims.values()].map(({ row }) => row);
  }

  /** The turns of the rows that are not settled, or of one row. */
  turns(row?: ClaimedRow): Turn[] {
    const claims = row ? [this.#claimOf(row)] : [...this.#claims.values()];
    return claims.flatMap((claim) => (claim && !claim.isSettled ? claim.turns : []));
  }

  /** Notes these turns, and gives the rows that are new to it. */
  take(turns: Turn[]): ClaimedRow[] {
    return turns.flatMap((turn) => {
      const { row } = turn;
      const known = this.#claimOf(row);
      known?.turns.push(turn);
      if (known) return [];
      this.#claims.set(claimKey(row), { row, turns: [turn], waiting: [], underWay: new Set(), isSettled: false });
      return row;
    });
  }

  /** Finds out what a new row needs. One that needs no send is settled here. */
  open(row: ClaimedRow, destinations: Destination[]): void {
    const { run, report, onDue } = this.#around;
    const now = run.clock.now();
    const planned = this.#plan(row, destinations);
    if (planned?.action === "gather") {
      this.settle(row, putOff(row, Math.min(row.occurrence_at, now)));
      onDue(row);
    } else if (planned?.action === "settle") {
      if (planned.skipped) report.skipped(row, planned.skipped);
      // Finding a new series' first occurrence is not work on it: the row is counted when it is claimed for that.
      if (!isDue(planned.transition, now)) this.count(row);
      this.settle(row, planned.transition, destinations, planned.occurrence);
    } else if (planned) this.#begin(planned.occurrence);
  }

  /** Gives the sends that a turn is for. Call `endTurns` once the turns of a claim have all been given. */
  sendsOf({ row, line }: Turn): Owed[] {
    const claim = this.#claimOf(row);
    if (!claim?.occurrence || claim.isSettled) return [];
    const sends = claim.waiting.filter(({ route }) => route.lane === line.lane.name);
    claim.waiting = claim.waiting.filter((one) => !sends.includes(one));
    for (const { destination } of sends) claim.underWay.add(destination);
    if (line.lane.countsAgainstTickLimit && !this.#seen.get(occurrenceKey(row))) {
      this.#seen.set(occurrenceKey(row), true);
      this.counted += 1;
    }
    return sends;
  }

  endTurns(turns: Turn[]): void {
    for (const { row } of turns) {
      const claim = this.#claimOf(row);
      if (!claim?.occurrence || claim.isSettled) continue;
      this.#noteInLine(row, placesOf(claim.waiting.map(({ destination }) => destination)));
      if (claim.underWay.size === 0) this.#conclude(claim, claim.occurrence);
    }
  }

  /** Notes how a send ended. */
  resolve({ occurrence, destination }: Addressee, status: DestinationStatus): void {
    const { row, reached, statuses } = occurrence;
    statuses.set(destination.id, status);
    if (status.kind === "delivered") reached.add(destination.id);
    this.#around.report.ended(subjectOf(row, destination), status, this.#isTenantsOwn(destination, status));
    const claim = this.#claimOf(row);
    if (claim?.underWay.delete(destination) && claim.underWay.size === 0) this.#conclude(claim, occurrence);
  }

  /** Leaves a send in its line. `code` says why, if its lane does not. */
  wait(send: Owed, code = NO_TURN_YET): void {
    const now = this.#around.run.clock.now();
    const own = this.#around.lanes.get(send.route.lane);
    const blocked = own.path.findLast((lane) => lane.isFailing || lane.isPaused(now));
    this.defer(send, inLine(blocked?.state.error_code ?? code), (blocked ?? own).state);
  }

  /** Has a send wait, unless it has waited for `lane` as long as `MAX_WAIT` allows. */
  defer(send: Addressee, deferral: Deferral, lane: Wait["lane"]): void {
    const { clock, settings } = this.#around.run;
    this.resolve(send, limitDeferral(deferral, waitOf(send.occurrence, lane, settings.maxWaitMs), clock.now()));
  }

  /** Ends a send that a rule keeps from being made. */
  leaveOut(send: Addressee, code: string, note: string | undefined): void {
    this.#around.report.skipped(send.occurrence.row, code, note, send.destination);
    this.resolve(send, { kind: "skipped", code });
  }

  /** A failure that came before any request did, and so has no record yet. */
  failUnsent(send: Addressee, outcome: Failed): void {
    const { code, message, cause } = outcome;
    this.#around.report.failedUnsent(send.occurrence.row, send.destination, outcome);
    this.resolve(send, { kind: "failed", code, message, permanent: cause === "permanent" });
  }

  /** Reports a row as claimed, once for each occurrence. */
  count(row: ClaimedRow): void {
    if (this.#seen.has(occurrenceKey(row))) return;
    this.#seen.set(occurrenceKey(row), false);
    this.#around.report.claimed(row);
  }

  /** With no transition, the row is given up as it was. */
  settle(row: ClaimedRow, transition?: Transition, destinations: Destination[] = [], occurrence?: Occurrence): void {
    const { run, writer, report, eventChannels, onDue } = this.#around;
    const now = run.clock.now();
    (this.#claimOf(row) as Claim).isSettled = true;
    const states = [transition?.state, transition?.leftover?.state];
    for (const state of states) this.#noteInLine(row, state?.lines);
    // `claimed_by` tells a later claim of this run that the row counts against its limit already.
    for (const state of states) if (state && !this.#seen.get(occurrenceKey(row))) state.claimed_by = null;
    if (!states.some((state) => state?.lines)) this.#seen.delete(occurrenceKey(row));
    if (occurrence && !transition?.state?.occurrence_at) report.advanced(occurrence);

    const dead = deadStateOf(transition);
    const owed = destinations.filter(({ id }) => !occurrence || isOwed(id, occurrence));
    const statusOf = ({ id }: Destination) => occurrence?.statuses.get(id);
    const isTenantsOwn = owed.length > 0 && owed.every((one) => this.#isTenantsOwn(one, statusOf(one)));
    if (dead) dead.tenants_own = Number(isTenantsOwn && !isAppsFault(dead.error_code));
    if (dead?.dead_reason === "invalid" && !occurrence)
      for (const one of owed.length > 0 ? owed : [undefined])
        report.failedUnsent(row, one, failed("permanent", dead.error_code ?? "invalid", dead.last_error ?? undefined));
    const failure = destinations.find((one) => statusOf(one)?.kind === "failed");
    const cause = failure ?? destinations[0];
    const ending =
      transition && eventChannels.length > 0 ? outcomeOf(row, transition, destinations, occurrence) : undefined;
    const outcome = ending && { ...ending, channels: eventChannels, at: now };
    if (outcome || (transition && isDue(transition, now))) onDue();
    const progress = occurrence && progressOf(occurrence);
    const copies = progress && run.settings.keepSentMs > 0 ? copiesOf(occurrence) : [];
    writer.settle(
      { row, transition, progress, outcome, copies, preparedAsIs: occurrence?.prepared === "as_is" },
      (isApplied) => {
        this.#claims.delete(claimKey(row));
        if (dead && isApplied) report.deadLettered(subjectOf(row, cause), dead, failure !== undefined);
        // Its owner has edited it, which has taken it out of its lines.
        if (!isApplied) onDue();
      },
    );
  }

  #isTenantsOwn({ route }: Destination, status: DestinationStatus | undefined): boolean {
    if (status?.kind === "failed" && isAppsFault(status.code)) return false;
    return !(route instanceof InvalidInput) && this.#around.lanes.get(route.lane).isOwn;
  }

  #claimOf(row: ClaimedRow): Claim | undefined {
    return this.#claims.get(claimKey(row));
  }

  #noteInLine(row: ClaimedRow, lines: string | null | undefined): void {
    for (const key of linesOf(row, lines)) this.#around.lines.join(key, this.#seen.get(occurrenceKey(row)));
  }

  /** Undefined if the row has been put off, because recurrence rules have had all the CPU time that they may. */
  #plan(row: ClaimedRow, destinations: Destination[]): Plan | undefined {
    const circumstances = circumstancesOf(this.#around.run);
    try {
      return plan(row, destinations, { ...circumstances, effort: this.#effort });
    } catch (error) {
      if (!(error instanceof EffortSpent)) throw error;
      this.#around.report.putOff();
      // It has had nothing of the run, so the rows behind it may take its place.
      this.#around.lanes.rules.taken -= 1;
      const ticksLater = Math.floor(this.#putOff++ / PUT_OFF_PER_TICK);
      this.settle(row, putOff(row, nextTickAfter(circumstances.now) + ticksLater * MINUTE));
      return undefined;
    }
  }

  #begin(occurrence: Occurrence): void {
    const { row, destinations, reached } = occurrence;
    const claim = this.#claimOf(row) as Claim;
    claim.occurrence = occurrence;
    this.count(row);
    // On a row's very first claim, a marker can only have come from an earlier row of the same id.
    const duplicates = row.revision === FIRST_CLAIM_REVISION ? destinations.filter(({ id }) => reached.has(id)) : [];
    for (const destination of duplicates) this.#around.report.deduplicated(subjectOf(row, destination));

    for (const destination of owedBy(occurrence)) {
      const { route } = destination;
      if (route instanceof InvalidInput)
        this.failUnsent({ occurrence, destination }, failed("permanent", "invalid", route.message));
      else claim.waiting.push({ occurrence, destination, route });
    }
  }

  #conclude(claim: Claim, occurrence: Occurrence): void {
    const { run, report, lanes } = this.#around;
    const { row, statuses } = occurrence;
    for (const send of claim.waiting.splice(0)) this.wait(send);
    for (const fallback of unneededFallbacks(occurrence)) {
      report.skipped(row, NOT_NEEDED, whyNotNeeded(occurrence), fallback);
      statuses.set(fallback.id, { kind: "skipped", code: NOT_NEEDED });
    }
    const transition = conclude(occurrence, momentOf(run));
    const wasInLine = (lane: Lane) => linesOf(row, row.lines).some((key) => key.lane === lane.name);
    for (const lane of linesOf(row, transition.state?.lines).map((key) => lanes.get(key.lane))) {
      if (!wasInLine(lane)) lanes.noteExpiry(lane, occurrence.expiresAt);
    }
    this.settle(row, transition, occurrence.destinations, occurrence);
  }
}

function claimKey({ id, claim_token }: ClaimedRow): string {
  return `${claim_token} ${id}`;
}

export function occurrenceKey(row: ClaimedRow): string {
  return `${row.occurrence_at} ${notificationId(row)}`;
}

function isDue({ state }: Transition, now: number): boolean {
  return (state?.next_fire_at ?? Infinity) <= now;
}
