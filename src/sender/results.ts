// Collects how sends have ended, and tells of it: to the planner in the sends, to operators in delivery records, and to
// on-call in log lines. It is all written with the run's next look for work, so that a send needs no call of its own.

import { isOwnRow } from "../notification/own-rows.ts";
import { NOT_NEEDED } from "../notification/send.ts";
import { isAppsFault, ownerOf } from "../outcomes/tenant-failure.ts";
import { mapResult, type Operation, together } from "../runtime/database.ts";
import type { LeaseId } from "../runtime/lease-statements.ts";
import { type Run, randomId } from "../runtime/run.ts";
import { toIso } from "../schedule/time.ts";
import { copiesOf } from "../sends/content.ts";
import { fieldsOf, fieldsOfRow, subjectOf, withItems } from "../sends/subject.ts";
import type { Tally } from "../sends/tally.ts";
import { type DeliveryRecord, insertRecords } from "../store/records.ts";
import { deleteAbandonedSends } from "../store/sends.ts";
import { type Copy, insertCopies } from "../store/sent.ts";
import type { End } from "./end.ts";
import type { Lane } from "./lane.ts";
import type { Stamp } from "./request.ts";
import { type Closing, closeRequests } from "./sql/open-requests.ts";
import { endSends, type StoredEnd } from "./sql/sends.ts";

export class Results {
  /** How many sends have been written as ended, which the planner has to look at. */
  written = 0;
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #tally: Tally;
  readonly #ends: StoredEnd[] = [];
  readonly #records: DeliveryRecord[] = [];
  readonly #closings: Closing[] = [];
  readonly #copies: Copy[] = [];

  constructor(run: Run, lease: LeaseId, tally: Tally) {
    this.#run = run;
    this.#lease = lease;
    this.#tally = tally;
  }

  get hasUnwritten(): boolean {
    return this.#ends.length > 0;
  }

  add(ends: End[], lane: Lane, stamp?: Stamp, closing?: Closing): void {
    const when = stamp ?? { attempt: randomId(), attempted_at: this.#run.clock.now() };
    if (closing) this.#closings.push(closing);
    for (const end of ends) {
      const { send, wasTried, record: _, ...ending } = end;
      const { key, claim, tries } = send;
      this.#ends.push({ ...ending, key, claim, tries: tries + Number(wasTried ?? 0), ended_at: when.attempted_at });
      if (end.state !== "waiting" || end.record) this.#tally.countOccurrence(subjectOf(send.row));
      if (end.record) this.#record(end, { ...end.record, ...when }, lane);
    }
  }

  /** What fails to commit stays collected, and goes out again with the next call. */
  write(): Operation {
    const lists = [this.#ends, this.#records, this.#closings, this.#copies];
    const sizes = lists.map(({ length }) => length);
    const ends = this.#ends.length;
    const writes = together(
      insertRecords(this.#records),
      insertCopies(this.#copies),
      closeRequests(this.#closings, this.#lease),
      endSends(this.#ends, this.#lease),
      deleteAbandonedSends(),
    );
    return mapResult(writes, () => {
      this.written += ends;
      for (const [index, list] of lists.entries()) list.splice(0, sizes[index]);
    });
  }

  #record({ send, error_code, error }: End, what: NonNullable<End["record"]> & Stamp, lane: Lane): void {
    const { log, settings } = this.#run;
    const { row, destination } = send;
    const tally = this.#tally;
    const isCounted = !isOwnRow(row);
    const code = error_code ?? "";
    const record = { ...subjectOf(row, destination), ...what, error_code, error };
    // A digest may be probed with for a day, which is not worth a record for each of its items.
    const records = withItems(record, what.outcome === "deferred" ? [] : row.items);

    if (what.outcome === "delivered") {
      // The record of a delivery is its marker, of which there is one however often it is written.
      for (const one of records) one.attempt = "delivered";
      if (settings.keepSentMs > 0) this.#copies.push(...copiesOf(row, send.slots, what.attempted_at));
      if (isCounted) tally.countDelivery(Math.max(0, what.attempted_at - row.occurrence_at));
      else tally.events_delivered += 1;
      for (const one of isCounted ? records : []) log.write("delivery.succeeded", fieldsOf(one));
    } else if (what.outcome === "failed") {
      if (isCounted) tally.countFailure(code, ownerOf(lane.state) !== null && !isAppsFault(code));
      log.write("delivery.failed", { ...fieldsOf(record), error_code: code });
    } else if (what.outcome === "deferred") tally.deferred += Number(isCounted);
    else if (code !== NOT_NEEDED)
      log.write("occurrence.skipped", {
        ...fieldsOfRow(record),
        occurrence_at: toIso(row.occurrence_at),
        reason: code,
      });
    this.#records.push(...records);
  }
}
