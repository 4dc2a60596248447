import { sql } from "drizzle-orm";
import { constant, type Operation, query } from "../../runtime/database.ts";
import { listOf } from "../../store/json-rows.ts";
import { IS_CLAIMED } from "../../store/sends.ts";

interface TakenSend {
  key: string;
  /** Null if it has been delivered. */
  claimed_by: string | null;
}

/** Those of these sends that have been delivered, or that a live run has claimed. */
export function findTaken(keys: string[]): Operation<TakenSend[]> {
  if (keys.length === 0) return constant([]);
  return query(sql`SELECT key, claimed_by FROM duebell_sends AS send
    WHERE key IN ${listOf(keys)} AND (+state = 'delivered' OR ${IS_CLAIMED})`);
}
