import type { DestinationStatus } from "../../notification/destination-status.ts";
import type { ClaimedRow } from "../../notification/row.ts";
import { notificationId } from "../../notification/row.ts";
import type { Subject } from "../../store/queue/delivery-records.ts";
import type { Gate } from "../lanes/lane.ts";
import type { Prepared } from "../send/prepare.ts";
import type { Destination, Route } from "./destinations.ts";

/** The occurrence that a claimed row has in hand, and what is known of it so far. */
export interface Occurrence {
  row: ClaimedRow;
  claimedAt: number;
  /** When it first reached anybody or, if it has yet to, when it was claimed. */
  firedAt: number;
  destinations: Destination[];
  /** The destinations that have accepted it, in this attempt or an earlier one. */
  reached: Set<string>;
  /** How destinations stand in this attempt. One that has neither been reached nor has a status is to be sent to. */
  statuses: Map<string, DestinationStatus>;
  backoff: number[];
  expiresAt: number;
  series: SeriesPosition | null;
  prepared?: Promise<Prepared>;
  preparedAsIs?: boolean;
}

export interface SeriesPosition {
  anchor: string;
  /** The occurrence straight after this one, and the one to advance to. They differ if some have collapsed. */
  following: number | null;
  next: number | null;
}

/** One occurrence on its way to one destination. */
export interface Send {
  occurrence: Occurrence;
  destination: Destination;
  route: Route;
  /** Its own lane's gate, and then the provider's, which may be the same one. */
  gates: Gate[];
  /** It goes out on a held lane, to see whether that works again. */
  probe?: boolean;
  /** Its batch was refused as a whole, so it goes by itself. */
  alone?: boolean;
  /** It has had its one second try after a short 429. */
  throttled?: boolean;
}

/** What a delivery record says of a destination, or with none, of the whole occurrence. */
export function subjectOf(row: ClaimedRow, destination?: Destination): Subject {
  return {
    row_id: row.id,
    notification_id: notificationId(row),
    occurrence_at: row.occurrence_at,
    untimed: row.untimed === 1,
    tag: row.tag,
    user_id: row.user_id,
    destination_id: destination?.id ?? "",
    delivery_key: destination?.key,
    channel: destination?.type,
    destination: destination?.address,
  };
}
