import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, together, write } from "../../runtime/database.ts";
import { confirmLease, holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";

export interface Entry {
  job: string;
  key: string;
  value: string;
  expiresAt: number | null;
}

export function readEntry(job: string, key: string, now: number): Operation<string | undefined> {
  const found = query<{ value: string }>(
    sql`SELECT value FROM duebell_job_state WHERE job = ${job} AND key = ${key} AND ${isLive(now)}`,
  );
  return mapResult(found, ([row]) => row?.value);
}

/** The keys that start with `scope` and a colon. */
export function readKeys(job: string, scope: string, now: number): Operation<string[]> {
  // ";" is the character after ":", which makes the prefix a range of the primary key.
  const found = query<{ key: string }>(
    sql`SELECT key FROM duebell_job_state
        WHERE job = ${job} AND key >= ${`${scope}:`} AND key < ${`${scope};`} AND ${isLive(now)}`,
  );
  return mapResult(found, (rows) => rows.map((row) => row.key));
}

/** This, `deleteEntry` and `claimEntry` do nothing without the lease, and say whether it was held. */
export function writeEntry(entry: Entry, lease: LeaseId): Operation<boolean> {
  return fenced(upsert(entry, holdsLease(lease)), lease);
}

export function deleteEntry(job: string, key: string, lease: LeaseId): Operation<boolean> {
  return fenced(sql`DELETE FROM duebell_job_state WHERE job = ${job} AND key = ${key} AND ${holdsLease(lease)}`, lease);
}

/** Writes the entry unless its key is taken. Its value must be unique to the claimant, who may be asking twice. */
export function claimEntry(entry: Entry, lease: LeaseId, now: number): Operation<{ held: boolean; won: boolean }> {
  const claim = together(
    fenced(sql`${upsert(entry, holdsLease(lease))} WHERE NOT ${isLive(now)}`, lease),
    readEntry(entry.job, entry.key, now),
  );
  return mapResult(claim, ([held, value]) => ({ held, won: value === entry.value }));
}

/** That an effect has happened is a fact, so no fence applies. */
export function markEntry(entry: Entry): Operation {
  return write(upsert(entry, sql`true`));
}

function upsert({ job, key, value, expiresAt }: Entry, condition: SQL): SQL {
  return sql`INSERT INTO duebell_job_state (job, key, value, expires_at)
    SELECT ${job}, ${key}, ${value}, ${expiresAt} WHERE ${condition}
    ON CONFLICT DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at`;
}

function fenced(statement: SQL, lease: LeaseId): Operation<boolean> {
  return mapResult(together(write(statement), confirmLease(lease)), ([, held]) => held);
}

function isLive(now: number): SQL {
  return sql`(expires_at IS NULL OR expires_at > ${now})`;
}
