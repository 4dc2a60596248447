import type { Channels } from "../channels/registry.ts";
import { type ClaimedRow, notificationId, type Transition } from "../notification/row.ts";
import { continueDeferral, type Standing, storedStandings } from "../notification/standing.ts";
import type { Run } from "../runtime/run.ts";
import { InvalidInput } from "../schedule/invalid-input.ts";
import { toIso } from "../schedule/time.ts";
import { type Destination, readDestinations } from "./destinations.ts";
import { type Occurrence, type Send, subjectOf } from "./occurrence.ts";
import { plan } from "./plan.ts";
import type { Tally } from "./tally.ts";
import { conclude, progressOf } from "./transition.ts";
import type { Writer } from "./writer.ts";

const MAX_ROWS = 2000;
/** Of stored text. In memory a row takes a few times that, as strings, parsed entries and request bodies. */
const MAX_BYTES = 8_000_000;

/** The rows that a run has claimed and not yet settled. It turns rows into sends, and sends' standings into write-backs. */
export class Hand {
  /** Something was written back that this run may be able to claim again. */
  reopened = false;
  readonly #run: Run;
  readonly #channels: Channels;
  readonly #writer: Writer;
  readonly #tally: Tally;
  readonly #rows = new Set<ClaimedRow>();
  #bytes = 0;

  constructor(run: Run, channels: Channels, writer: Writer, tally: Tally) {
    this.#run = run;
    this.#channels = channels;
    this.#writer = writer;
    this.#tally = tally;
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

  take(row: ClaimedRow): void {
    this.#rows.add(row);
    this.#bytes += row.bytes;
    this.#tally.claimed += 1;
  }

  /** Gives the sends that a row needs. One that needs none is settled here. */
  async open(row: ClaimedRow): Promise<Omit<Send, "gates">[]> {
    const { clock, scheduledTime, settings, log } = this.#run;
    const destinations = await readDestinations(row, this.#channels);
    const planned = plan(row, destinations, { now: clock.now(), scheduledTime, defaultBackoff: settings.backoff });
    if (planned.action === "settle") {
      if (planned.skipped) this.skip(row, planned.skipped);
      // Finding a new series' first occurrence is not work on it: the row is counted when it is claimed for that.
      if (isDueAgain(planned.transition, clock.now())) this.#tally.claimed -= 1;
      this.settle(row, planned.transition, destinations, planned.occurrence);
      return [];
    }

    const { occurrence } = planned;
    const owed = destinations.filter(({ id }) => !occurrence.reached.has(id) && !occurrence.standings.has(id));
    // On a row's very first claim, a marker can only have come from an earlier row of the same id.
    if (row.revision === 1) {
      for (const destination of destinations.filter(({ id }) => occurrence.reached.has(id))) {
        log.write("delivery.deduplicated", logFields(row, destination));
      }
    }
    if (owed.length === 0) this.#conclude(occurrence);
    return owed.flatMap((destination) => {
      const { route } = destination;
      if (!(route instanceof InvalidInput)) return { occurrence, destination, route };
      this.failUnsent({ occurrence, destination }, "invalid", route.message, true);
      return [];
    });
  }

  /** Notes how a send ended. With a row's last one, the rule is applied. */
  resolve({ occurrence, destination }: Pick<Send, "occurrence" | "destination">, result: Standing): void {
    const { row, reached, standings, destinations } = occurrence;
    const now = this.#run.clock.now();
    const standing =
      result.kind === "deferred" ? continueDeferral(result, storedStandings(row)[destination.id], now) : result;
    standings.set(destination.id, standing);
    if (standing.kind === "delivered") reached.add(destination.id);
    if (standing.kind === "failed") {
      this.#tally.countFailure(standing);
      this.#run.log.write("delivery.failed", { ...logFields(row, destination), error_code: standing.code });
    }
    if (standing.kind === "deferred") {
      this.#tally.countDeferral(standing);
      // The run that is working the lane may finish before it can see this row.
      this.reopened ||= standing.code === "paced" && standing.lane !== undefined;
    }
    if (destinations.every(({ id }) => reached.has(id) || standings.has(id))) this.#conclude(occurrence);
  }

  /** A failure that came before any request did, and so has no record yet. */
  failUnsent(send: Pick<Send, "occurrence" | "destination">, code: string, message: string, permanent: boolean): void {
    const subject = subjectOf(send.occurrence.row, send.destination);
    this.#writer.record({
      ...subject,
      ...this.#stamp(send.occurrence.row),
      outcome: "failed",
      error_code: code,
      error: message,
    });
    this.resolve(send, { kind: "failed", code, message, permanent });
  }

  /** Leaves the record of an occurrence that is not sent, by rule. */
  skip(row: ClaimedRow, reason: string, detail?: string): void {
    this.#writer.record({
      ...subjectOf(row),
      ...this.#stamp(row),
      outcome: "skipped",
      error_code: reason,
      error: detail,
    });
    this.#run.log.write("occurrence.skipped", {
      notification_id: notificationId(row),
      occurrence_at: toIso(row.occurrence_at),
      reason,
    });
  }

  /** With no transition, the row is handed back as it was. */
  settle(row: ClaimedRow, transition?: Transition, destinations: Destination[] = [], occurrence?: Occurrence): void {
    this.#rows.delete(row);
    this.#bytes -= row.bytes;
    this.reopened ||= transition !== undefined && isDueAgain(transition, this.#run.clock.now());
    if (occurrence && !transition?.state?.occurrence_at) this.#logCollapse(occurrence);

    const dead = [transition?.state, transition?.leftover?.state].find((state) => state?.dead_reason);
    const culprit = destinations.find(({ id }) => occurrence?.standings.get(id)?.kind === "failed") ?? destinations[0];
    const line = dead && {
      ...logFields(row, culprit),
      error_code: dead.error_code ?? "",
      reason: dead.dead_reason ?? "",
    };
    const progress = occurrence && progressOf(occurrence);
    this.#writer.settle({ row, transition, progress, preparedAsIs: occurrence?.preparedAsIs }, () => {
      if (!line) return;
      this.#tally.dead_lettered += 1;
      this.#run.log.write("notification.dead_lettered", line);
    });
  }

  #conclude(occurrence: Occurrence): void {
    const { clock } = this.#run;
    const transition = conclude(occurrence, clock.startedAt, clock.now());
    this.settle(occurrence.row, transition, occurrence.destinations, occurrence);
  }

  /** For a series that is moving on: says so if it passes over occurrences. */
  #logCollapse({ row, series, firedAt }: Occurrence): void {
    if (!series || series.following === series.next) return;
    const until = toIso(Math.min(firedAt, (series.next ?? Infinity) - 1));
    this.#run.log.write("occurrences.collapsed", {
      notification_id: row.id,
      occurrence_at: toIso(row.occurrence_at),
      until,
    });
  }

  #stamp(row: ClaimedRow) {
    return { attempt: row.claim_token, attempted_at: this.#run.clock.now() };
  }
}

/** Two rows that share one of these may owe the same sends: one replaced the other, or is the other's leftover. */
export function identitiesOf(row: ClaimedRow): string[] {
  return [`row ${row.id}`, `${row.occurrence_at} ${notificationId(row)}`];
}

function isDueAgain({ state }: Transition, now: number): boolean {
  return state !== null && state.claimed_by === null && (state.next_fire_at ?? Infinity) <= now;
}

function logFields(row: ClaimedRow, destination: Destination | undefined) {
  return {
    notification_id: notificationId(row),
    delivery_key: destination?.key ?? null,
    channel: destination?.type ?? null,
  };
}
