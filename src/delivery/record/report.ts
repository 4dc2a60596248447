import type { Failed } from "../../channels/outcome.ts";
import { type DestinationStatus, NO_TURN_YET } from "../../notification/destination-status.ts";
import { isOwnRow } from "../../notification/own-rows.ts";
import { type ClaimedRow, type Item, notificationId, type RowState } from "../../notification/row.ts";
import { isTime } from "../../notification/stored-values.ts";
import { describeError } from "../../runtime/log.ts";
import type { Run } from "../../runtime/run.ts";
import { toIso } from "../../schedule/time.ts";
import type { Destination } from "../../sends/destinations.ts";
import type { Tally } from "../../sends/tally.ts";
import type { DeliveryRecord, Subject } from "../../store/records.ts";
import { NOT_NEEDED } from "../rules/fallback.ts";
import { type Occurrence, subjectOf, subjectsOfItems } from "../rules/occurrence.ts";
import type { Attempt, Stamp } from "../send/result.ts";
import type { Writer } from "./writer.ts";

/** Tells what a drain does: to operators in delivery records, to on-call in log lines, and to the tally. */
export class Report {
  readonly #run: Run;
  readonly #writer: Pick<Writer, "record">;
  readonly #tally: Tally;

  constructor(run: Run, writer: Pick<Writer, "record">, tally: Tally) {
    this.#run = run;
    this.#writer = writer;
    this.#tally = tally;
  }

  claimed(row: ClaimedRow): void {
    this.#tally.claimed += Number(!isOwnRow(row));
  }

  /** The run could not afford to look at a row that it had claimed. */
  putOff(): void {
    this.#tally.truncated = true;
  }

  /** The record of a delivery is its marker. */
  attempted({ subject, outcome, stamp, isFree, items }: Attempt): void {
    if (outcome.kind === "delivered") {
      if (isOwnRow(subject)) this.#tally.events_delivered += 1;
      else {
        this.#tally.countDelivery(Math.max(0, stamp.attempted_at - subject.occurrence_at));
        for (const one of [subject, ...subjectsOfItems(subject, items)])
          this.#run.log.write("delivery.succeeded", fieldsOf(one));
      }
      this.#record(subject, items, {
        ...stamp,
        attempt: "delivered",
        outcome: "delivered",
        provider_id: outcome.providerId,
      });
      return;
    }
    const error = { ...stamp, error_code: outcome.code, error: describeError(outcome.message) };
    const spentAttempt = outcome.kind === "failed" && (!isFree || outcome.cause === "permanent");
    // A digest may be probed with for a day, which is not worth a record for each of its items.
    if (spentAttempt) this.#record(subject, items, { ...error, outcome: "failed" });
    else this.#record(subject, undefined, { ...error, outcome: "deferred" });
  }

  /** A failure that came before any request did. */
  failedUnsent(row: ClaimedRow, destination: Destination | undefined, outcome: Failed): void {
    const now = this.#run.clock.now();
    // A row may be refused for a time that is not one.
    const subject = { ...subjectOf(row, destination), ...(!isTime(row.occurrence_at) && { occurrence_at: now }) };
    const stamp = { attempt: row.claim_token, attempted_at: now };
    this.attempted({ subject, outcome, stamp, isFree: false, items: row.items });
  }

  #record(
    subject: Subject,
    items: Item[] | undefined,
    what: Stamp & Partial<DeliveryRecord> & Pick<DeliveryRecord, "outcome">,
  ): void {
    for (const one of [subject, ...subjectsOfItems(subject, items)]) this.#writer.record({ ...one, ...what });
  }

  ended(subject: Subject, status: DestinationStatus, isTenantsOwn: boolean): void {
    // A destination that merely has yet to have its turn has not been deferred.
    if (status.kind === "deferred" && status.code !== NO_TURN_YET) {
      this.#tally.deferred += Number(!isOwnRow(subject));
      this.#tally.truncated ||= status.code === "out_of_budget";
    }
    if (status.kind !== "failed") return;
    if (!isOwnRow(subject)) this.#tally.countFailure(status, isTenantsOwn);
    this.#run.log.write("delivery.failed", { ...fieldsOf(subject), error_code: status.code });
  }

  deduplicated(subject: Subject): void {
    this.#run.log.write("delivery.deduplicated", fieldsOf(subject));
  }

  /** An occurrence that is not sent, by rule: to anybody, or to one destination. */
  skipped(row: ClaimedRow, reason: string, detail?: string, destination?: Destination): void {
    const { clock, log } = this.#run;
    const stamp = { attempt: row.claim_token, attempted_at: clock.now() };
    this.#record(subjectOf(row, destination), row.items, {
      ...stamp,
      outcome: "skipped",
      error_code: reason,
      error: detail,
    });
    // A fallback that is not needed is the normal case.
    if (reason === NOT_NEEDED) return;
    log.write("occurrence.skipped", {
      notification_id: notificationId(row),
      ...labelsOf(row),
      occurrence_at: toIso(row.occurrence_at),
      reason,
    });
  }

  /** A series moves on from this occurrence. That is worth a line if it passes over others. */
  advanced({ row, series, firedAt }: Occurrence): void {
    if (!series || series.following === series.next) return;
    const span = {
      occurrence_at: toIso(row.occurrence_at),
      until: toIso(Math.min(firedAt, (series.next ?? Infinity) - 1)),
    };
    this.#run.log.write("occurrences.collapsed", { notification_id: row.id, ...labelsOf(row), ...span });
  }

  /** A row that dies with no failed send, such as an invalid one, counts against health as a failure does. */
  deadLettered(subject: Subject, { error_code, dead_reason, tenants_own }: RowState, hasFailedSend: boolean): void {
    if (!hasFailedSend && !tenants_own && !isOwnRow(subject)) this.#tally.countAgainstHealth(error_code);
    this.#tally.dead_lettered += Number(!isOwnRow(subject));
    const cause = { error_code: error_code ?? "", reason: dead_reason ?? "" };
    this.#run.log.write("notification.dead_lettered", { ...fieldsOf(subject), ...cause });
  }
}

/** How a log line names a send. */
export function fieldsOf({ notification_id, delivery_key = null, channel = null, ...labels }: Subject) {
  return { notification_id, delivery_key, channel, ...labelsOf(labels) };
}

function labelsOf({ tag, tenant }: Pick<Subject, "tag" | "tenant">) {
  return { ...(tag && { tag }), ...(tenant && { tenant }) };
}
