import { type SQL, sql } from "drizzle-orm";
import { FORMAT } from "../../drizzle/runs.ts";
import { mapResult, type Operation, query, write } from "./database.ts";

/** A lease by its name and the run that holds it. Writes are conditional on the run id. */
export interface LeaseId {
  name: string;
  runId: string;
}

export interface Holder {
  run_id: string;
  acquired_at: number;
  expires_at: number;
}

/** A condition that keeps a run from writing once it has lost its lease. */
export function holdsLease({ name, runId }: LeaseId): SQL {
  return sql`EXISTS (SELECT 1 FROM duebell_leases WHERE name = ${name} AND run_id = ${runId})`;
}

/** The runs that are alive, once `expireLeases` has run. */
export const LIVE_RUNS = sql`(SELECT run_id FROM duebell_leases)`;

/** Expired leases are deleted, so that a run which wakes up late can neither renew its lease nor write under it. */
export function expireLeases(now: number): SQL {
  return sql`DELETE FROM duebell_leases WHERE expires_at <= ${now}`;
}

/** Takes the lease if it is free and `condition` holds, and gives whoever has it then. */
export function acquireLease(
  { name, runId }: LeaseId,
  now: number,
  expiresAt: number,
  condition = sql`true`,
): Operation<Holder | undefined> {
  const holders = query<Holder>(
    expireLeases(now),
    sql`INSERT INTO duebell_leases (name, run_id, acquired_at, expires_at, format)
        SELECT ${name}, ${runId}, ${now}, ${expiresAt}, ${FORMAT} WHERE ${condition} ON CONFLICT DO NOTHING`,
    sql`SELECT run_id, acquired_at, expires_at FROM duebell_leases WHERE name = ${name}`,
  );
  return mapResult(holders, ([holder]) => holder);
}

export function renewLease({ name, runId }: LeaseId, expiresAt: number): Operation<boolean> {
  const renewed = query(
    sql`UPDATE duebell_leases SET expires_at = ${expiresAt} WHERE name = ${name} AND run_id = ${runId} RETURNING 1`,
  );
  return mapResult(renewed, (rows) => rows.length > 0);
}

export function confirmLease(lease: LeaseId): Operation<boolean> {
  return mapResult(query(sql`SELECT 1 WHERE ${holdsLease(lease)}`), (rows) => rows.length > 0);
}

export function releaseLease({ name, runId }: LeaseId): Operation {
  return write(sql`DELETE FROM duebell_leases WHERE name = ${name} AND run_id = ${runId}`);
}
