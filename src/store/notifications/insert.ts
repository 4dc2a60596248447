import { sql } from "drizzle-orm";
import { notifications, OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import { type Operation, write } from "../../runtime/database.ts";
import { columnList, inParts } from "../json-rows.ts";
import { storedId } from "../keys.ts";
import type { OwnerValues } from "./columns.ts";

const COLUMNS = columnList(OWNER_COLUMNS);
const VALUES = sql.join(
  OWNER_COLUMNS.map((column) => {
    const given = sql.raw(`item.value ->> '${column}'`);
    return notifications[column].hasDefault ? sql`coalesce(${given}, ${notifications[column].default})` : given;
  }),
  sql`, `,
);

/** Inserts the rows whose ids are free, and gives those ids. */
export function insertNotifications(rows: OwnerValues[]): Operation<string[]> {
  return {
    // Without a WHERE, SQLite would read ON CONFLICT as the start of a join.
    statements: inParts(rows).map(
      (item) => sql`INSERT INTO notifications (${COLUMNS}) SELECT ${VALUES} FROM ${item} WHERE true
        ON CONFLICT (id) DO NOTHING RETURNING id`,
    ),
    read: (results) => (results.flat() as { id: string }[]).map(({ id }) => id),
  };
}

/**
 * Only the old row's claim carries over, under a new revision. A run that is sending it then lets go as it does after
 * any edit, and until it has, no other run can start the same send.
 */
export function replaceNotification(row: OwnerValues & { id: string }): Operation {
  const underStoredId = sql`json_set(${JSON.stringify([row])}, '$[0].id', coalesce(${storedId(row.id)}, ${row.id}))`;
  return write(
    sql`INSERT OR REPLACE INTO notifications (${COLUMNS}, claim_token, claimed_by, revision)
        SELECT ${VALUES}, old.claim_token, old.claimed_by, coalesce(old.revision + 1, 0)
        FROM json_each(${underStoredId}) AS item LEFT JOIN notifications AS old ON old.id = item.value ->> 'id'`,
  );
}
