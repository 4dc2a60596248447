// What comes back about an e-mail: a provider's reports, and a recipient's unsubscribing. Each is one transaction that is
// safe to run twice, since every step is conditional on the last one not having happened yet.

import { type SQL, sql } from "drizzle-orm";
import type { REPORTS } from "../../drizzle/deliveries.ts";
import { mergeWith } from "../../drizzle/suppressions.ts";
import type { SendReference } from "../notification/delivery-key.ts";
import { ALERTS } from "../notification/own-rows.ts";
import { leftoverId } from "../notification/row.ts";
import type { EventDestination, OutcomeEvent } from "../outcomes/event.ts";
import { mapResult, type Operation, query, write } from "../runtime/database.ts";
import { insertEvents } from "./events.ts";
import { isSuppression, type SuppressionRow } from "./suppressions.ts";

/** What a report's record takes from the e-mail's own. */
const LABELS = sql`tag, user_id, tenant, topic, resent_from`;

export interface Subscription {
  address: string;
  topic: string;
  /** Empty if the row had none. */
  tenant: string;
  /** The e-mail that carried the link. */
  reference: SendReference;
}

export interface Report {
  reference: SendReference;
  deliveryKey: string;
  outcome: (typeof REPORTS)[number];
  /** Such as the type of a bounce. */
  code: string | null;
  message: string | null;
  providerId: string | null;
  recipients: string[];
  /** Whom to suppress for everything, if anybody. */
  suppress?: Pick<SuppressionRow, "address" | "reason">;
}

/** An event to store beside the change. */
export interface Announcement extends Pick<OutcomeEvent, "type" | "key" | "address" | "error_code"> {
  channels: EventDestination[];
}

/**
 * If its notification is unknown, its user has been erased or the mail was another deployment's, and nothing changes.
 * But one from before `prunedBefore` may only have been pruned, and its recipient is still suppressed.
 */
export function recordReport(
  report: Report,
  announcement: Announcement | undefined,
  now: number,
  prunedBefore: number,
): Operation {
  const { reference, deliveryKey, outcome, code, message, providerId, recipients, suppress } = report;
  const { notificationId, occurrenceAt, destinationId } = reference;
  const to = recipients.join(", ");
  const attempt = JSON.stringify([outcome, code, to]);
  const isNew = sql`NOT EXISTS (SELECT 1 FROM duebell_deliveries WHERE notification_id = ${notificationId}
    AND occurrence_at = ${occurrenceAt} AND destination_id = ${destinationId} AND attempt = ${attempt})`;
  const destination = { channel: "email", address: to, outcome, error_code: code, provider_id: providerId };
  const isKnown = occurrenceAt < prunedBefore ? sql`true` : sql`EXISTS ${labelsOf(reference)}`;
  return write(
    ...(suppress ? [addSuppression({ ...suppress, topic: "", tenant: "" }, sql`${isNew} AND ${isKnown}`, now)] : []),
    ...announce(announcement, reference, sql`FROM ${toldOf(reference)} WHERE ${isNew}`, destination, now),
    sql`INSERT INTO duebell_deliveries (notification_id, occurrence_at, digest_id, destination_id, attempt, ${LABELS},
        delivery_key, channel, destination, outcome, error_code, error, provider_id, attempted_at)
      SELECT notification_id, occurrence_at, nullif(${notificationId}, notification_id), ${destinationId}, ${attempt}, ${LABELS},
        ${deliveryKey}, 'email', ${to}, ${outcome}, ${code}, ${message}, ${providerId}, ${now}
      FROM (SELECT * FROM ${labelsOf(reference)} UNION ALL SELECT * FROM ${itemsOf(reference)}) WHERE true ON CONFLICT DO NOTHING`,
  );
}

/**
 * The table's key has no reason in it, and merging into a suppression that has another reason would let the reader or
 * the operator lift the other's. A topic matches without its outer spaces, so a space after it gives this one a row of
 * its own.
 */
export function recordUnsubscribe(
  subscription: Subscription,
  announcement: Announcement | undefined,
  now: number,
  prunedBefore: number,
): Operation {
  const { address, topic, tenant } = subscription;
  const isNew = sql`NOT EXISTS (SELECT 1 FROM duebell_suppressions
    WHERE ${isUnsubscription(subscription)} AND expires_at IS NULL)`;
  const isTaken = sql`EXISTS (SELECT 1 FROM duebell_suppressions
    WHERE (address, channel, topic, tenant) = (${address}, 'email', ${topic}, ${tenant})
      AND reason <> 'unsubscribed' AND (expires_at IS NULL OR expires_at > ${now}))`;
  const freeTopic = sql`iif(${isTaken}, ${`${topic} `}, ${topic})`;
  return write(
    ...announceChoice(subscription, announcement, isNew, now, prunedBefore),
    addSuppression({ address, topic: freeTopic, tenant, reason: "unsubscribed" }, isNew, now),
  );
}

/** A suppression that has another reason stays. */
export function recordResubscribe(
  subscription: Subscription,
  announcement: Announcement | undefined,
  now: number,
  prunedBefore: number,
): Operation {
  const theirs = sql`duebell_suppressions WHERE ${isUnsubscription(subscription)}`;
  return write(
    ...announceChoice(subscription, announcement, sql`EXISTS (SELECT 1 FROM ${theirs})`, now, prunedBefore),
    sql`DELETE FROM ${theirs}`,
  );
}

/** Null if the e-mail had no `user_id`, or its records are gone. */
export function findUserOf(reference: SendReference): Operation<string | null> {
  const found = query<{ user_id: string | null }>(sql`SELECT user_id FROM ${labelsOf(reference)}`);
  return mapResult(found, ([labels]) => labels?.user_id ?? null);
}

function isUnsubscription(subscription: Subscription): SQL {
  return isSuppression({ ...subscription, channel: "email", reason: "unsubscribed" });
}

/**
 * If its notification is unknown, its user has been erased, and nothing is announced. But one from before
 * `prunedBefore` may only have been pruned, and is announced with no tag or user.
 */
function announceChoice(
  { address, reference, topic, tenant }: Subscription,
  announcement: Announcement | undefined,
  isNew: SQL,
  now: number,
  prunedBefore: number,
): SQL[] {
  const labels =
    reference.occurrenceAt < prunedBefore ? sql`(SELECT 1) LEFT JOIN ${toldOf(reference)}` : toldOf(reference);
  const destination = { channel: "email", address, outcome: "delivered", error_code: null, provider_id: null };
  return announce(announcement, reference, sql`FROM ${labels} WHERE ${isNew}`, destination, now, { topic, tenant });
}

function addSuppression(
  { address, topic, tenant, reason }: Pick<SuppressionRow, "address" | "tenant" | "reason"> & { topic: string | SQL },
  condition: SQL,
  now: number,
): SQL {
  return sql`INSERT INTO duebell_suppressions (address, topic, tenant, reason, created_at)
    SELECT ${address}, ${topic}, ${tenant}, ${reason}, ${now} WHERE ${condition}
    ON CONFLICT DO UPDATE SET ${sql.raw(mergeWith("excluded"))}`;
}

/**
 * A table of one row with the notification's id, time, labels and `data`, or of none if it is unknown here. A
 * report can come before the send's own record, and then the row is still there.
 */
function labelsOf({ notificationId, occurrenceAt }: SendReference): SQL {
  const ofRow = sql`FROM notifications WHERE id IN (${notificationId}, ${leftoverId(notificationId, occurrenceAt)})
    AND occurrence_at = ${occurrenceAt}`;
  return sql`(SELECT ${notificationId} AS notification_id, ${occurrenceAt} AS occurrence_at, ${LABELS},
    (SELECT data ${ofRow} AND json_valid(data)) AS data FROM (
    SELECT ${LABELS} FROM duebell_deliveries WHERE notification_id = ${notificationId} AND occurrence_at = ${occurrenceAt}
    UNION ALL SELECT ${LABELS} ${ofRow} LIMIT 1))`;
}

/** The same for each item, if the e-mail was a digest. */
function itemsOf({ notificationId, destinationId }: SendReference): SQL {
  return sql`(SELECT notification_id, occurrence_at, ${LABELS}, max(data) AS data FROM (
      SELECT notification_id, occurrence_at, ${LABELS}, NULL AS data FROM duebell_deliveries
      WHERE digest_id = ${notificationId} AND channel = 'email' AND attempt = 'delivered' AND destination_id = ${destinationId}
      UNION ALL SELECT id, occurrence_at, ${LABELS}, data FROM notifications WHERE digest_id = ${notificationId})
    GROUP BY notification_id)`;
}

/**
 * What events are about. The app knows a digest's items, and not the digest. `suffix` gives each item's event its own
 * key.
 */
function toldOf(reference: SendReference): SQL {
  return sql`(SELECT *, '' AS suffix FROM ${labelsOf(reference)} WHERE NOT EXISTS ${itemsOf(reference)}
    UNION ALL SELECT *, '_' || row_number() OVER (ORDER BY notification_id) FROM ${itemsOf(reference)})`;
}

function announce(
  announcement: Announcement | undefined,
  reference: SendReference,
  source: SQL,
  destination: object,
  now: number,
  { topic, tenant }: Partial<Subscription> = {},
): SQL[] {
  if (!announcement) return [];
  const { channels, ...about } = announcement;
  const { notificationId: notification_id, occurrenceAt } = reference;
  const head = { ...about, topic, destinations: [destination] };
  return [
    insertEvents(sql`SELECT json_set(${JSON.stringify(head)}, '$.key', concat(${about.key}, suffix),
        '$.notification_id', coalesce(notification_id, ${notification_id}),
        '$.occurrence_at', strftime('%Y-%m-%dT%H:%M:%fZ', coalesce(occurrence_at, ${occurrenceAt}) / 1000.0, 'unixepoch'),
        '$.tag', tag, '$.user_id', user_id, '$.tenant', coalesce(tenant, ${tenant || null}), '$.data', json(data)) AS event,
      ${JSON.stringify(channels)} AS channels, ${now} AS at ${source} AND tag IS NOT ${ALERTS}`),
  ];
}
