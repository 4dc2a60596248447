import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, sqliteView, text } from "drizzle-orm/sqlite-core";

/** What a provider says of an e-mail after it has accepted it. */
export const REPORTS = ["confirmed", "bounced", "complained", "rejected"] as const;
export const OUTCOMES = ["delivered", "failed", "deferred", "skipped", "cancelled", ...REPORTS] as const;

const logColumns = () => ({
  notification_id: text().notNull(),
  tag: text(),
  user_id: text(),
  tenant: text(),
  topic: text(),
  occurrence_at: integer().notNull(),
  delivery_key: text(),
  channel: text(),
  destination: text(),
  outcome: text({ enum: OUTCOMES }).notNull(),
  error_code: text(),
  error: text(),
  provider_id: text(),
  duration_ms: integer(),
  attempted_at: integer().notNull(),
});

/** One record a send. The record of an accepted send is its marker, and has the attempt `delivered`. */
export const deliveries = sqliteTable(
  "duebell_deliveries",
  {
    ...logColumns(),
    /** Empty on a record about a whole occurrence. */
    destination_id: text().notNull(),
    attempt: text().notNull(),
    untimed: integer({ mode: "boolean" }).notNull().default(sql`0`),
    /** On an item's record, the digest that carried it. */
    digest_id: text(),
    /** Addresses that `destination` lacks: an e-mail's `cc` and `bcc`, or all those of a row that was not sent. */
    copies: text(),
    /** What carried an e-mail, unless that was Resend. */
    transport: text(),
    /** The row's `timezone`, unless that is UTC, so that its past can be shown in it once the row is gone. */
    zone: text(),
    /** When a series' rule has this occurrence, if it was moved to an earlier time. */
    rule_at: integer(),
    /** As in `notifications`. */
    resent_from: integer(),
  },
  (row) => [
    primaryKey({ columns: [row.notification_id, row.occurrence_at, row.destination_id, row.attempt] }),
    index("duebell_deliveries_by_time").on(row.attempted_at),
    index("duebell_deliveries_by_user").on(row.user_id, row.attempted_at).where(sql`user_id IS NOT NULL`),
    index("duebell_deliveries_by_tenant").on(row.tenant, row.attempted_at).where(sql`tenant IS NOT NULL`),
    // Every outcome event has a tag, and would cost a write here even if the app used none.
    index("duebell_deliveries_by_tag")
      .on(row.tag, row.attempted_at)
      .where(sql`tag IS NOT NULL AND tag IS NOT 'duebell.outcomes'`),
    // Resend's reports name their notification. Any other provider's name only its own id.
    index("duebell_by_provider_id")
      .on(row.provider_id)
      .where(sql`transport IS NOT NULL AND provider_id IS NOT NULL AND digest_id IS NULL`),
    // So that a bounce finds the items that its e-mail carried.
    index("duebell_mailed_items")
      .on(row.digest_id)
      .where(sql`digest_id IS NOT NULL AND channel = 'email' AND attempt = 'delivered'`),
  ],
);

export const defineDeliveryLog = (prefix: string) => sqliteView(`${prefix}delivery_log`, logColumns()).existing();

/** The view `delivery_log`: a record of each attempt, skip and cancellation. */
export const deliveryLog = defineDeliveryLog("");

/** A provider's report that has come before the record of its e-mail. It may be about anybody, so it holds no address. */
export const earlyReports = sqliteTable(
  "duebell_early_reports",
  {
    provider_id: text().notNull(),
    type: text({ enum: REPORTS }).notNull(),
    /** Of the address and `provider_id` together. Empty if the report named nobody. */
    address_hash: text().notNull(),
    permanent: integer({ mode: "boolean" }).notNull(),
    received_at: integer().notNull(),
  },
  (row) => [primaryKey({ columns: [row.provider_id, row.type, row.address_hash, row.permanent] })],
);
