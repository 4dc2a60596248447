import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { NOW } from "./notifications.ts";

/** From the weakest to the strongest. A suppression that is made again keeps the stronger reason. */
export const SUPPRESSION_REASONS = ["manual", "unsubscribed", "bounced", "complained"] as const;

/** Recipients who are not sent to. In the migration, `address` is COLLATE NOCASE. */
export const suppressions = sqliteTable(
  "duebell_suppressions",
  {
    channel: text().notNull().default("email"),
    address: text().notNull(),
    /** Empty: everything. */
    topic: text().notNull().default(""),
    /** Empty: every tenant's rows, and those that have none. */
    tenant: text().notNull().default(""),
    reason: text({ enum: SUPPRESSION_REASONS }).notNull().default("manual"),
    created_at: integer().notNull().default(NOW),
    expires_at: integer(),
  },
  (row) => [
    primaryKey({ columns: [row.address, row.channel, row.topic, row.tenant] }),
    index("duebell_suppressions_by_time").on(row.created_at),
  ],
);

/**
 * The SET clause that merges the row named `other` into a stored one. The stronger reason stays. So does the later
 * expiry, except that a suppression which is made again for the same reason can be shortened.
 */
export function mergeWith(other: string): string {
  const strength = (reason: string) => `instr('${SUPPRESSION_REASONS.join(" ")}', ${reason})`;
  return `reason = iif(${strength(`${other}.reason`)} > ${strength("reason")}, ${other}.reason, reason),
    expires_at = iif(${other}.reason = reason, ${other}.expires_at, max(${other}.expires_at, expires_at)),
    created_at = ${other}.created_at`;
}
