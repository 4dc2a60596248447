// Erasing a user, and the parts of exporting one that no list gives.

import { type SQL, sql } from "drizzle-orm";
import { mapResult, type Operation, query, together, write } from "../runtime/database.ts";
import { forgetInActions } from "./actions.ts";
import { hasKey } from "./keys.ts";
import { forgetSlackLanes } from "./lanes.ts";
import type { Place } from "./places.ts";
import type { Copy } from "./sent.ts";
import { counted } from "./steps.ts";

/** With a `tenant`, only what that tenant has about them. */
export interface User {
  userId: string;
  tenant?: string;
}

function isAbout({ userId, tenant }: User, column = "user_id"): SQL {
  return sql`${hasKey(column, userId)} AND ${tenant === undefined ? sql`true` : hasKey("+tenant", tenant)}`;
}

/** Deleting a notification writes a record, so records are deleted again afterwards. Those are not counted. */
export function eraseUser(user: User): Operation<{ notifications: number; delivery_records: number }> {
  const isTheirs = isAbout(user);
  const deleteRecords = sql`DELETE FROM duebell_deliveries WHERE ${isTheirs}`;
  const conversations = sql`SELECT destination FROM duebell_deliveries WHERE ${isTheirs} AND channel = 'slack'`;
  const ids = sql`SELECT id FROM notifications WHERE ${isTheirs}
    UNION SELECT notification_id FROM duebell_deliveries WHERE ${isTheirs}`;
  const erased = together(
    // A Slack lane is named after its conversation, which for a direct message is the user's address.
    write(forgetSlackLanes(conversations), forgetInActions(user, ids)),
    counted(deleteRecords),
    // A digest follows its items.
    counted(sql`DELETE FROM notifications WHERE ${isTheirs} AND item_bytes IS NULL`),
    write(
      sql`UPDATE notifications SET user_id = event_user_id WHERE ${isAbout(user, "event_user_id")}`,
      sql`DELETE FROM notifications WHERE ${isTheirs}`,
      deleteRecords,
      sql`DELETE FROM duebell_sent WHERE ${isTheirs}`,
      sql`DELETE FROM duebell_places WHERE ${isAbout(user, "person")}`,
    ),
  );
  return mapResult(erased, ([, delivery_records, notifications]) => ({ notifications, delivery_records }));
}

export type PublicCopy = Omit<Copy, "backoff" | "prepared" | "reached" | "resent_from"> & { html: string | null };

/** A page of their kept copies, after the one that is given. */
export function listCopiesOf(user: User, limit: number, after?: PublicCopy): Operation<PublicCopy[]> {
  return query(sql`SELECT id, occurrence_at, title, body, prepared ->> 'html' AS html, data, channels, tag, user_id, tenant,
      topic, sent_at
    FROM duebell_sent WHERE ${isAbout(user)} AND (id, occurrence_at) > (${after?.id ?? ""}, ${after?.occurrence_at ?? 0})
    ORDER BY id, occurrence_at LIMIT ${limit}`);
}

/** The outcome events about them that the app has yet to hear. */
export function listEventsOf(user: User): Operation<unknown[]> {
  const rows = query<{ event: string }>(sql`SELECT event FROM notifications WHERE ${isAbout(user, "event_user_id")}`);
  return mapResult(rows, (found) => found.map(({ event }) => JSON.parse(event)));
}

export type PublicPlace = Pick<Place, "notification_id" | "occurrence_at" | "tenant" | "topic" | "accepted_at">;

export function listPlacesOf(user: User): Operation<PublicPlace[]> {
  return query(sql`SELECT notification_id, occurrence_at, tenant, topic, accepted_at FROM duebell_places
    WHERE ${isAbout(user, "person")}`);
}
