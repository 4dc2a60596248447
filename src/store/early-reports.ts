// Finds an e-mail by its provider's id, and keeps the reports for which there is none yet.

import { type SQL, sql } from "drizzle-orm";
import type { earlyReports } from "../../drizzle/deliveries.ts";
import type { SendReference } from "../notification/delivery-key.ts";
import { type Operation, query, write } from "../runtime/database.ts";
import { HOUR } from "../schedule/time.ts";
import { forEachItem, itemFields } from "./json-rows.ts";

export type EarlyReport = typeof earlyReports.$inferSelect;

/** From the record of an e-mail's delivery. */
export interface Mailed extends SendReference {
  deliveryKey: string;
  providerId: string;
  destination: string;
  copies: string | null;
}

/** A record is written within seconds of its send, or never. Most reports that wait are about the app's other mail. */
const KEPT_MS = HOUR;
const MOST_AT_ONCE = 100;
const LARGEST_BATCH = 1000;
const RECENT_RECORDS = 20_000;

const MAILED = sql`notification_id AS notificationId, occurrence_at AS occurrenceAt, destination_id AS destinationId,
  delivery_key AS deliveryKey, mail.provider_id AS providerId, destination, copies`;
const INDEXED = sql`duebell_deliveries AS mail INDEXED BY duebell_by_provider_id`;
const hasId = (id: SQL) => sql`mail.provider_id IN (${id}, '<' || ${id} || '>')
  AND transport IS NOT NULL AND mail.provider_id IS NOT NULL AND digest_id IS NULL`;

/** A transport may have given one id to a whole batch. If there is no such e-mail, it keeps the report. */
export function findMail({
  provider_id,
  type,
  address_hash,
  permanent,
  received_at,
}: EarlyReport): Operation<Mailed[]> {
  const mail = sql`SELECT ${MAILED} FROM ${INDEXED} WHERE ${hasId(sql`${provider_id}`)} LIMIT ${LARGEST_BATCH}`;
  const keeping = sql`INSERT INTO duebell_early_reports (provider_id, type, address_hash, permanent, received_at)
    SELECT ${provider_id}, ${type}, ${address_hash}, ${Number(permanent)}, ${received_at} WHERE NOT EXISTS (${mail})
    ON CONFLICT DO NOTHING`;
  return query<Mailed>(keeping, mail);
}

/** Resend's ids are in no index, which would cost every e-mail a write. */
export function findRecentMail(providerId: string): Operation<Mailed[]> {
  return query<Mailed>(sql`SELECT ${MAILED}
    FROM (SELECT * FROM duebell_deliveries ORDER BY attempted_at DESC LIMIT ${RECENT_RECORDS}) AS mail
    WHERE provider_id = ${providerId} AND channel = 'email' AND attempt = 'delivered' AND digest_id IS NULL LIMIT 1`);
}

/** Those whose e-mail now has its record. It deletes those that have waited too long. */
export function readEarlyReports(now: number): Operation<(EarlyReport & Mailed)[]> {
  return query(
    sql`DELETE FROM duebell_early_reports AS early WHERE received_at < ${now - KEPT_MS}
      AND NOT EXISTS (SELECT 1 FROM ${INDEXED} WHERE ${hasId(sql`early.provider_id`)})`,
    // A bounce or a complaint must not wait behind thousands of confirmations.
    sql`SELECT early.*, ${MAILED} FROM (SELECT * FROM duebell_early_reports AS early
        WHERE EXISTS (SELECT 1 FROM ${INDEXED} WHERE ${hasId(sql`early.provider_id`)})
        ORDER BY type = 'confirmed' LIMIT ${MOST_AT_ONCE}) AS early
      CROSS JOIN ${INDEXED} WHERE ${hasId(sql`early.provider_id`)}`,
  );
}

export function forgetEarlyReports(reports: EarlyReport[]): Operation {
  const key = ["provider_id", "type", "address_hash", "permanent"];
  return write(
    ...forEachItem(
      reports,
      (item) =>
        sql`DELETE FROM duebell_early_reports WHERE (${sql.raw(key.join())}) IN (SELECT ${itemFields(key)} FROM ${item})`,
    ),
  );
}
