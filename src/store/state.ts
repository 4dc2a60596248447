// `duebell_state`: small things that the queue remembers, by key.

import { type SQL, sql } from "drizzle-orm";
import { DELETING } from "../../drizzle/rules/deletions.ts";
import { mapResult, type Operation, query, together, write } from "../runtime/database.ts";

export function readState<Value>(key: string): Operation<Value | undefined> {
  const stored = query<{ value: string }>(sql`SELECT value FROM duebell_state WHERE key = ${key}`);
  return mapResult(stored, ([row]) => row && JSON.parse(row.value));
}

export function setState(key: string, value: unknown, expiresAt: number | null, condition = sql`true`): SQL {
  return sql`INSERT INTO duebell_state (key, value, expires_at) SELECT ${key}, ${JSON.stringify(value)}, ${expiresAt}
    WHERE ${condition} ON CONFLICT DO UPDATE SET value = excluded.value`;
}

type WhyDeleted = "finished" | "pruned" | "skipped" | "acknowledged" | "series_replaced";

/** The statements that go before and after some deletions of notifications, to tell the triggers why they are made. */
export function deletingAs(why: WhyDeleted): [before: SQL, after: SQL] {
  return [
    sql`INSERT OR REPLACE INTO duebell_state (key, value) VALUES (${DELETING}, ${why})`,
    sql`DELETE FROM duebell_state WHERE key = ${DELETING}`,
  ];
}

/** The same around a deletion that has a result. */
export function withReason<Result>(why: WhyDeleted, deletion: Operation<Result>): Operation<Result> {
  const [before, after] = deletingAs(why);
  return mapResult(together(write(before), deletion, write(after)), ([, result]) => result);
}
