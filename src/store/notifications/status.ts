import { type SQL, sql } from "drizzle-orm";
import type { status } from "../../../drizzle/notifications.ts";
import { type Operation, query } from "../../runtime/database.ts";
import { hasKey } from "../keys.ts";

/** A row of the view `duebell_status`, which is the one place that says what state a notification is in. */
export type Status = typeof status.$inferSelect;

/** With the title cut short, for a line in a list. */
export function readStatuses(ids: SQL, order = sql`id`): Operation<Status[]> {
  return query<Status>(sql`SELECT id, notification_id, substr(title, 1, 200) AS title, tag, user_id, tenant,
    state, lane, error_code, due_at, next_attempt_at FROM duebell_status WHERE id IN ${ids} ORDER BY ${order}`);
}

/** A user's pending notifications and dead letters, in the order of their ids. */
export function listStatusesOfUser(userId: string, limit: number, after = ""): Operation<Status[]> {
  return readStatuses(
    sql`(SELECT id FROM notifications WHERE ${hasKey("user_id", userId)} AND id > ${after} ORDER BY id LIMIT ${limit})`,
  );
}
