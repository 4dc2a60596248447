import { type Failed, failed } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { DestinationStatus } from "../notification/destination-status.ts";
import { type ClaimedRow, notificationId, type Transition } from "../notification/row.ts";
import type { EventDestination } from "../outcomes/event.ts";
import type { Run } from "../runtime/run.ts";
import { Effort, EffortSpent } from "../schedule/effort.ts";
import { MINUTE, nextTickAfter } from "../schedule/time.ts";
import type { Report } from "./record/report.ts";
import type { Writer } from "./record/writer.ts";
import type { Destination, Route } from "./rules/destinations.ts";
import { NOT_NEEDED, standsBy, unneededFallbacks, whyNotNeeded } from "./rules/fallback.ts";
import { type Occurrence, subjectOf } from "./rules/occurrence.ts";
import { outcomeOf, type PendingOutcome } from "./rules/outcome-event.ts";
import { type Plan, plan } from "./rules/plan.ts";
import { conclude, leaveDue, momentOf, progressOf, putOff } from "./rules/transition.ts";

const MAX_ROWS = 2000;
/** Of stored text. In memory a row takes a few times that, as strings, parsed entries and request bodies. */
const MAX_BYTES = 8_000_000;
/** Rows that are put off are spread over the following ticks, so that each need not claim them all again. */
const PUT_OFF_PER_TICK = 2000;

/** A destination that an occurrence has yet to be sent to. */
export interface Owed {
  occurrence: Occurrence;
  destination: Destination;
  route: Route;
}

/** What the rest of the drain is told as rows are settled. */
export interface Listeners {
  /** Where outcome events go. With none, there are no events. */
  eventChannels: EventDestination[];
  onSettled(row: ClaimedRow, transition: Transition): void;
  /** An event will be due once the next call has been made. */
  onEvent(): void;
  onItemDue(row: ClaimedRow): void;
}

/** The rows that a run has claimed and not yet settled. It turns rows into sends, and their ends into write-backs. */
export class ClaimedRows {
  readonly #run: Run;
  readonly #writer: Writer;
  readonly #report: Report;
  readonly #listeners: Listeners;
  readonly #rows = new Set<ClaimedRow>();
  /** The rows that it may claim again, such as from a line: by id, the revision at which each was claimed. */
  readonly #parked = new Map<string, number>();
  /** The destinations of each occurrence whose sends have yet to end. */
  readonly #underWay = new WeakMap<Occurrence, Set<Destination>>();
  readonly #effort = new Effort();
  #putOff = 0;
  #bytes = 0;

  constructor(run: Run, writer: Writer, report: Report, listeners: Listeners) {
    this.#run = run;
    this.#writer = writer;
    this.#report = report;
    this.#listeners = listeners;
  }

  get isFull(): boolean {
    return this.#rows.size >= MAX_ROWS || this.#bytes >= MAX_BYTES;
  }

  get identities(): Set<string> {
    return new Set([...this.#rows].flatMap(identitiesOf));
  }

  has(row: ClaimedRow): boolean {
    return this.#rows.has(row);
  }

  /** This run put the row in a line, and has claimed it from there with no other write in between. */
  isBack(row: ClaimedRow): boolean {
    return row.waiting_on !== null && this.#parked.get(row.id) === row.revision - 2;
  }

  take(row: ClaimedRow): void {
    this.#rows.add(row);
    this.#bytes += row.bytes;
    if (!this.#parked.has(row.id)) this.#report.claimed(row);
  }

  /** Gives the sends that a row needs. One that needs none is settled here. */
  open(row: ClaimedRow, destinations: Destination[]): Owed[] {
    const { clock } = this.#run;
    const planned = this.#plan(row, destinations);
    if (!planned) return [];
    if (planned.action === "gather") {
      this.#report.unclaimed();
      this.settle(row, leaveDue(row, clock.now()));
      this.#listeners.onItemDue(row);
      return [];
    }
    if (planned.action === "settle") {
      if (planned.skipped) this.#report.skipped(row, planned.skipped);
      // Finding a new series' first occurrence is not work on it: the row is counted when it is claimed for that.
      if (isDueAgain(planned.transition, clock.now())) this.#report.unclaimed();
      this.settle(row, planned.transition, destinations, planned.occurrence);
      return [];
    }

    const { occurrence } = planned;
    // On a row's very first claim, a marker can only have come from an earlier row of the same id.
    const duplicates = isFirstClaim(row) ? destinations.filter(({ id }) => occurrence.reached.has(id)) : [];
    for (const destination of duplicates) this.#report.deduplicated(subjectOf(row, destination));

    const owed = destinations.filter((one) => !hasEnded(one, occurrence) && !standsBy(one, occurrence));
    this.#underWay.set(occurrence, new Set(owed));
    if (owed.length === 0) this.#conclude(occurrence);
    return owed.flatMap((destination) => {
      const { route } = destination;
      if (!(route instanceof InvalidInput)) return { occurrence, destination, route };
      this.failUnsent({ occurrence, destination }, failed("permanent", "invalid", route.message));
      return [];
    });
  }

  /** Notes how a send ended. With a row's last one, the rule is applied. */
  resolve({ occurrence, destination }: Omit<Owed, "route">, status: DestinationStatus): void {
    const { row, reached, statuses } = occurrence;
    statuses.set(destination.id, status);
    if (status.kind === "delivered") reached.add(destination.id);
    this.#report.ended(subjectOf(row, destination), status);
    const underWay = this.#underWay.get(occurrence);
    underWay?.delete(destination);
    if (underWay?.size === 0) this.#conclude(occurrence);
  }

  /** Ends a send that a rule keeps from being made. */
  leaveOut(send: Omit<Owed, "route">, code: string, note: string | undefined): void {
    this.#report.skipped(send.occurrence.row, code, note, send.destination);
    this.resolve(send, { kind: "skipped", code });
  }

  /** A failure that came before any request did, and so has no record yet. */
  failUnsent(send: Omit<Owed, "route">, outcome: Failed): void {
    const { row } = send.occurrence;
    const stamp = { attempt: row.claim_token, attempted_at: this.#run.clock.now() };
    const { code, message, cause } = outcome;
    this.#report.attempted({
      subject: subjectOf(row, send.destination),
      outcome,
      stamp,
      isFree: false,
      items: row.items,
    });
    this.resolve(send, { kind: "failed", code, message, permanent: cause === "permanent" });
  }

  /** With no transition, the row is given up as it was. */
  settle(row: ClaimedRow, transition?: Transition, destinations: Destination[] = [], occurrence?: Occurrence): void {
    this.#rows.delete(row);
    this.#bytes -= row.bytes;
    if (transition?.state?.waiting_on) this.#parked.set(row.id, row.revision);
    if (transition) this.#listeners.onSettled(row, transition);
    if (occurrence && !transition?.state?.occurrence_at) this.#report.advanced(occurrence);

    const dead = [transition?.state, transition?.leftover?.state].find((state) => state?.dead_reason);
    const cause = destinations.find(({ id }) => occurrence?.statuses.get(id)?.kind === "failed") ?? destinations[0];
    const progress = occurrence && progressOf(occurrence);
    const outcome = transition && this.#outcomeOf(row, transition, destinations, occurrence);
    if (outcome) {
      this.#report.storedEvents(row);
      this.#listeners.onEvent();
    }
    this.#writer.settle({ row, transition, progress, outcome, preparedAsIs: occurrence?.prepared === "as_is" }, () => {
      if (dead) this.#report.deadLettered(subjectOf(row, cause), dead);
    });
  }

  #outcomeOf(...ending: Parameters<typeof outcomeOf>): PendingOutcome | undefined {
    const channels = this.#listeners.eventChannels;
    const outcome = channels.length > 0 ? outcomeOf(...ending) : undefined;
    return outcome && { ...outcome, channels, at: this.#run.clock.now() };
  }

  /** Undefined if the row has been put off, because recurrence rules have had all the CPU time that they may. */
  #plan(row: ClaimedRow, destinations: Destination[]): Plan | undefined {
    const { clock, scheduledTime, settings } = this.#run;
    const now = clock.now();
    try {
      return plan(row, destinations, { now, scheduledTime, defaultBackoff: settings.backoff, effort: this.#effort });
    } catch (error) {
      if (!(error instanceof EffortSpent)) throw error;
      const until = nextTickAfter(now) + Math.floor(this.#putOff++ / PUT_OFF_PER_TICK) * MINUTE;
      this.#report.putOff();
      // Any write-back would make a resumed series forget that it has occurrences to skip.
      this.settle(row, row.resumed_at === null ? putOff(row, until) : undefined);
      return undefined;
    }
  }

  #conclude(occurrence: Occurrence): void {
    const { clock } = this.#run;
    const { row, statuses } = occurrence;
    for (const fallback of unneededFallbacks(occurrence)) {
      this.#report.skipped(row, NOT_NEEDED, whyNotNeeded(occurrence), fallback);
      statuses.set(fallback.id, { kind: "skipped", code: NOT_NEEDED });
    }
    const now = clock.now();
    const transition = conclude(occurrence, momentOf(this.#run));
    // A row that is claimed a second time for its fallback counts once.
    const isInSameOccurrence = transition.state?.occurrence_at === row.occurrence_at;
    if (isInSameOccurrence && isDueAgain(transition, now)) this.#parked.set(row.id, row.revision);
    this.settle(row, transition, occurrence.destinations, occurrence);
  }
}

/** Two rows that share one of these could make the same sends, because one replaced the other or is its leftover. */
export function identitiesOf(row: ClaimedRow): string[] {
  return [`row ${row.id}`, `${row.occurrence_at} ${notificationId(row)}`];
}

/** Any run, this one included, may claim the row at once. */
export function isDueAgain({ state }: Transition, now: number): boolean {
  return state !== null && state.claimed_by === null && (state.next_fire_at ?? Infinity) <= now;
}

/** A row is inserted at revision 0, and every later write raises it: here, the claim, and before it any parking. */
function isFirstClaim({ revision, waiting_on }: ClaimedRow): boolean {
  return revision === (waiting_on === null ? 1 : 2);
}

function hasEnded({ id }: Destination, { reached, statuses }: Occurrence): boolean {
  return reached.has(id) || statuses.has(id);
}
