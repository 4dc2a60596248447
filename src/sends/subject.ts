// How a send is named in delivery records, log lines and errors.

import { InvalidInput } from "../input/invalid-input.ts";
import { movedEarlierFrom } from "../notification/calendar.ts";
import { type CurrentRow, type ItemFacts, notificationId } from "../notification/row.ts";
import type { About } from "../runtime/errors.ts";
import type { DeliveryRecord, Subject } from "../store/records.ts";
import type { Destination } from "./destinations.ts";

type Named = Pick<
  CurrentRow,
  "id" | "parent_id" | "occurrence_at" | "untimed" | "tag" | "user_id" | "event_user_id" | "tenant" | "timezone"
> &
  Pick<CurrentRow, "topic" | "resent_from" | "anchor">;

export function aboutRow(row: Pick<Named, "id" | "parent_id" | "tenant">): About {
  return { notification_id: notificationId(row), tenant: row.tenant };
}

/** What a delivery record says of a destination, or with none, of the whole occurrence. */
export function subjectOf(row: Named, destination?: Destination): Subject {
  const route = destination?.route;
  return {
    row_id: row.id,
    notification_id: notificationId(row),
    occurrence_at: row.occurrence_at,
    untimed: row.untimed === 1,
    tag: row.tag,
    user_id: row.user_id ?? row.event_user_id,
    tenant: row.tenant,
    topic: row.topic ?? undefined,
    resent_from: row.resent_from ?? undefined,
    zone: row.timezone === "UTC" ? undefined : row.timezone,
    rule_at: movedEarlierFrom(row),
    destination_id: destination?.id ?? "",
    delivery_key: destination?.key,
    channel: destination?.type,
    destination: destination?.address,
    ...(route && !(route instanceof InvalidInput) && route.channel.forRecords?.(route.entry)),
  };
}

/** A digest's record, and the same for each of its items, which keep records of their own. */
export function withItems(record: DeliveryRecord, items: ItemFacts[] = []): DeliveryRecord[] {
  const ofItems = items.map(({ id, occurrence_at, untimed, tag, user_id }) => ({
    ...record,
    row_id: id,
    notification_id: id,
    occurrence_at,
    untimed: untimed === 1,
    tag,
    user_id,
    digest_id: record.row_id,
  }));
  return [record, ...ofItems];
}

/** How a log line names a send. */
export function fieldsOf(subject: Subject) {
  const { delivery_key = null, channel = null } = subject;
  return { ...fieldsOfRow(subject), delivery_key, channel };
}

export function fieldsOfRow({ notification_id, tag, tenant }: Subject) {
  return { notification_id, ...(tag && { tag }), ...(tenant && { tenant }) };
}
