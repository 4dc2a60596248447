// Candidates for a search by address. SQL can tell only that a text may hold an address, and `Recipient` then decides.

import { type SQL, sql } from "drizzle-orm";
import { addressesIn } from "../../../drizzle/rules/parts.ts";
import type { StoredRecord } from "../../notification/ending.ts";
import type { Recipient } from "../../notification/recipient.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { IS_NO_EVENT, LATEST_RECORDS, MOST_SCANNED } from "./search.ts";

export const MOST_CANDIDATES = 2000;

export interface AddressedRow {
  id: string;
  addresses: string | null;
  notification_id: string;
  occurrence_at: number | null;
  is_series: number;
}

/** The newest first. A digest's items are left out, since the digest stands for them. */
export function findAddressedRows(recipient: Recipient): Operation<AddressedRow[]> {
  // A custom channel may keep its address in any field.
  const addresses = recipient.isMailbox
    ? sql.raw(addressesIn("channels"))
    : sql`(SELECT group_concat(atom, ', ') FROM json_tree(channels) WHERE type = 'text' AND length(atom) <= 2048
        AND key NOT IN ('from', 'reply_to', 'html') AND ${mayHold(sql`atom`, recipient)})`;
  return query(sql`SELECT id, ${addresses} AS addresses, coalesce(parent_id, id) AS notification_id, occurrence_at,
      recurrence IS NOT NULL AS is_series
    FROM (SELECT * FROM (SELECT * FROM notifications LIMIT ${MOST_SCANNED})
      WHERE ${IS_NO_EVENT} AND digest_id IS NULL AND ${mayHold(sql`channels`, recipient)}
      ORDER BY created_at DESC, id LIMIT ${MOST_CANDIDATES})`);
}

/** The latest first. Of a digest's items, only those that were cancelled have records that the digest lacks. */
export function findAddressedRecords(recipient: Recipient): Operation<StoredRecord[]> {
  return query(sql`SELECT * FROM ${LATEST_RECORDS}
    WHERE ${IS_NO_EVENT} AND (digest_id IS NULL OR destination_id = '' AND outcome = 'cancelled')
      AND ${mayHold(sql`concat(destination, ' ', copies)`, recipient)}
    ORDER BY attempted_at DESC, notification_id DESC LIMIT ${MOST_CANDIDATES}`);
}

/** The titles of those of these occurrences that have a kept copy. */
export function readSubjects(occurrences: [id: string, at: number][]) {
  return query<{ id: string; occurrence_at: number; title: string }>(sql`SELECT copy.id, occurrence_at,
      substr(title, 1, 200) AS title
    FROM json_each(${JSON.stringify(occurrences)}) AS wanted CROSS JOIN duebell_sent AS copy
    WHERE copy.id = wanted.value ->> 0 AND occurrence_at = wanted.value ->> 1`);
}

/** An international domain may have been typed in its own letters. */
function mayHold(text: SQL, { address }: Recipient): SQL {
  const inOwnLetters = address.includes("xn--") ? sql`length(${text}) < octet_length(${text})` : sql`false`;
  return sql`(instr(lower(${text}), lower(${address})) OR ${inOwnLetters})`;
}
