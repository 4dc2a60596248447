import type { deliveries } from "../../drizzle/deliveries.ts";
import { LEFT_OUT } from "./send.ts";

export type StoredRecord = typeof deliveries.$inferSelect;

/** How many of a notification's latest records its ending is judged by. */
export const RECORDS_JUDGED = 20;

/** What became of a notification that has no row any more. */
export interface Ending {
  kind:
    | "delivered"
    | "partial"
    | "bounced"
    | "finished"
    | "skipped"
    | "cancelled"
    | "too_late"
    | "discarded"
    | "deleted"
    | "leftovers";
  /** The record that tells it. */
  record: StoredRecord | undefined;
  /** How many destinations accepted that record's occurrence. */
  accepted: number;
  /** The addresses that the records of that occurrence name. */
  recipients: string[];
}

/** Failures say nothing of how it ended, since a later attempt, a replay or a deletion follows each. */
export function endingOf(latestRecords: StoredRecord[], hasLeftovers: boolean): Ending {
  // Sending a copy again says nothing of the notification itself.
  const own = latestRecords.filter(({ resent_from }) => resent_from === null);
  const records = (own.length > 0 ? own : latestRecords).slice(0, RECORDS_JUDGED);
  const delivered = records.filter(({ outcome }) => outcome === "delivered");
  // Discarding a leftover says nothing of a series that went on after it.
  const isOfLeftover = (record: StoredRecord) =>
    isDiscard(record) && delivered.some(({ occurrence_at }) => occurrence_at > record.occurrence_at);
  const [record] = records
    .filter((one) => ["delivered", "skipped", "cancelled"].includes(one.outcome) && !isOfLeftover(one))
    .sort(
      (a, b) =>
        b.attempted_at - a.attempted_at || Number(b.outcome === "cancelled") - Number(a.outcome === "cancelled"),
    );
  const accepted = delivered.filter(({ occurrence_at }) => occurrence_at === record?.occurrence_at).length;
  const last = records.filter(({ occurrence_at }) => occurrence_at === (record ?? records[0])?.occurrence_at);
  const named = last.flatMap(({ destination, copies }) =>
    [destination, copies].flatMap((some) => some?.split(", ") ?? []),
  );
  const ending = (kind: Ending["kind"]) => ({
    kind,
    record: record ?? records[0],
    accepted,
    recipients: [...new Set(named)],
  });

  if (hasLeftovers) return ending("leftovers");
  if (!record) return ending("deleted");
  if (record.outcome === "cancelled")
    return ending(isDiscard(record) ? "discarded" : accepted > 0 ? "too_late" : "cancelled");
  if (accepted === 0) return ending("skipped");
  if (last.some(cameBack)) return ending("bounced");
  if (last.some(leftSomebodyOut)) return ending("partial");
  return ending(delivered.length > accepted ? "finished" : "delivered");
}

export function cameBack({ outcome }: StoredRecord): boolean {
  return outcome === "bounced" || outcome === "rejected";
}

function leftSomebodyOut({ outcome, error_code }: StoredRecord): boolean {
  return error_code === (outcome === "delivered" ? LEFT_OUT : "suppressed");
}

export function isDiscard({ error_code }: StoredRecord): boolean {
  return error_code === "discarded" || error_code === "pruned";
}
