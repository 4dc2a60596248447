import { InvalidInput } from "../../input/invalid-input.ts";
import type { DestinationStatus } from "../../notification/destination-status.ts";
import type { ClaimedRow } from "../../notification/row.ts";
import { type Item, notificationId } from "../../notification/row.ts";
import type { Window } from "../../notification/timing.ts";
import type { About } from "../../runtime/errors.ts";
import type { Destination } from "../../sends/destinations.ts";
import type { Subject } from "../../store/records.ts";

/** The occurrence that a claimed row is at, and what is known of it so far. */
export interface Occurrence {
  row: ClaimedRow;
  claimedAt: number;
  /** When it first reached anybody or, if it has yet to, when it was claimed. */
  firedAt: number;
  destinations: Destination[];
  /** The destinations that have accepted it, in this attempt or an earlier one. */
  reached: Set<string>;
  /**
   * How destinations have fared in this attempt. One that has neither been reached nor has a status is to be sent to.
   */
  statuses: Map<string, DestinationStatus>;
  backoff: number[];
  expiresAt: number;
  series: SeriesPosition | null;
  window: Window;
  /** When a destination was first deferred in this attempt or, if none has been yet, when the row was claimed. */
  waitingSince: number;
  /** `prepare` ran, and changed nothing or skipped it. */
  prepared?: "as_is" | "skipped";
  /** It has expired, and is dropped with a record in place of a dead letter. */
  discarded?: boolean;
  /** It failed as a probe, or in a batch that cannot be repeated safely. That spends no attempt, but is remembered. */
  failedFreely?: boolean;
}

export interface SeriesPosition {
  anchor: string;
  /** The occurrence straight after this one, and the one to advance to. They differ if some have collapsed. */
  following: number | null;
  next: number | null;
}

export function aboutRow(row: ClaimedRow): About {
  return { notification_id: notificationId(row), tenant: row.tenant };
}

/** What a delivery record says of a destination, or with none, of the whole occurrence. */
export function subjectOf(row: ClaimedRow, destination?: Destination): Subject {
  const route = destination?.route;
  return {
    row_id: row.id,
    notification_id: notificationId(row),
    occurrence_at: row.occurrence_at,
    untimed: row.untimed === 1,
    tag: row.tag,
    user_id: row.user_id ?? row.event_user_id,
    tenant: row.tenant,
    zone: row.timezone === "UTC" ? undefined : row.timezone,
    destination_id: destination?.id ?? "",
    delivery_key: destination?.key,
    channel: destination?.type,
    destination: destination?.address,
    ...(route && !(route instanceof InvalidInput) && route.channel.forRecords?.(route.entry)),
  };
}

/** The same for each item of a digest, which keeps records of its own. */
export function subjectsOfItems(digest: Subject, items: Item[] = []): Subject[] {
  return items.map(({ id, occurrence_at, untimed, tag, user_id }) => ({
    ...digest,
    row_id: id,
    notification_id: id,
    occurrence_at,
    untimed: untimed === 1,
    tag,
    user_id,
    digest_id: digest.row_id,
  }));
}

/** Some destination has accepted it. A leftover knows that of its series' other destinations by their markers alone. */
export function hasReachedAnybody({ destinations, reached, row }: Occurrence): boolean {
  return destinations.some(({ id }) => reached.has(id)) || (row.parent_id !== null && row.markers !== "[]");
}
