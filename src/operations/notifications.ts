// Reading notifications, and changing one.

import * as z from "zod/mini";
import { whyNotNow } from "../notification/send-now.ts";
import { type Operation, together } from "../runtime/database.ts";
import { parseInstant } from "../schedule/instant.ts";
import { listHolds } from "../store/monitoring/waiting.ts";
import type { OwnerValues } from "../store/notifications/columns.ts";
import { makeDue, updateNotification } from "../store/notifications/edit.ts";
import type { Labels } from "../store/notifications/labels.ts";
import { listNotifications, readNotification, readRow, type WholeRow } from "../store/notifications/read.ts";
import { type Context, define } from "./definition.ts";
import { Conflict, changedMeanwhile } from "./errors.ts";
import { fromCursor, toCursor } from "./input/cursor.ts";
import { type NotificationChanges, type StoredNotification, type Time, toNotification } from "./input/notification.ts";
import { changes, key, labels, PAGE_SIZE, type PageQuery, paging, time } from "./input/schemas.ts";
import { toChanges, toRescheduling } from "./input/to-values.ts";
import { notification, type Page, pageOf } from "./output.ts";

/** Which notifications to list, up to 1,000 at a time. With no label, all of them. */
export interface ListQuery extends Labels, PageQuery {}

/** One page of `list`. */
export interface NotificationPage<Custom = never> extends Page {
  /** In the order of their ids. */
  notifications: StoredNotification<Custom>[];
}

export const NO_SUCH_NOTIFICATION = "no notification has this id; a one-shot is deleted once it is delivered";

export const notificationOperations = <Custom>() => ({
  /** In the order of their ids. */
  list: define({
    summary: "List notifications in the order of their ids",
    access: "read",
    input: { query: z.optional(z.strictObject({ ...labels, ...paging() })) },
    output: pageOf("notifications", notification),
    routes: [{ at: "GET /v1/notifications" }],
    run: list<Custom>,
  }),

  /** Null if there is no such row. A one-shot that has been delivered has none. */
  get: define({
    summary: "Read a notification",
    access: "read",
    input: { id: key },
    output: notification,
    routes: [{ at: "GET /v1/notifications/:id" }],
    missing: NO_SUCH_NOTIFICATION,
    run: get<Custom>,
  }),

  /** Changes the fields given. Null if there is no such notification. */
  update: define({
    summary: "Change some fields of a notification",
    access: "write",
    input: { id: key, changes },
    output: notification,
    routes: [{ at: "PATCH /v1/notifications/:id" }],
    missing: NO_SUCH_NOTIFICATION,
    run: update<Custom>,
  }),

  /**
   * Starts a new occurrence at that time. On a series it moves the next one, and adds none. Null if there is no such notification.
   * As a statement it does not read the row, so a time in ISO 8601 then needs its offset.
   */
  reschedule: define({
    summary: "Start a new occurrence at this time. On a series, move the next one",
    access: "write",
    input: { id: key, next_fire_at: time },
    output: notification,
    routes: [{ at: "POST /v1/notifications/:id/reschedule" }],
    missing: NO_SUCH_NOTIFICATION,
    run: (context, id: string, at: Time) => edit<Custom>(context, id, (stored) => toRescheduling(at, stored)),
    statement: (_, id, at) => updateNotification(id, toRescheduling(at)),
  }),

  /**
   * Makes a notification due now, if it waits only for its time or for a retry. Otherwise it rejects with `Conflict`.
   * Null if there is no such notification.
   */
  send: define({
    summary: "Send a notification that waits for its time, or for a retry, now",
    access: "write",
    input: { id: key },
    output: notification,
    routes: [{ at: "POST /v1/notifications/:id/send", statuses: [202] }],
    missing: NO_SUCH_NOTIFICATION,
    run: send<Custom>,
  }),
});

export async function list<Custom>({ db }: Context, query: ListQuery = {}): Promise<NotificationPage<Custom>> {
  const { cursor, limit = PAGE_SIZE, ...wanted } = query;
  const { rows, more } = await db.run(listNotifications(wanted, fromCursor(cursor ?? ""), limit));
  const last = rows.at(-1);
  return { notifications: rows.map(toNotification<Custom>), next_cursor: more && last ? toCursor(last.id) : null };
}

export async function get<Custom>({ db }: Context, id: string): Promise<StoredNotification<Custom> | null> {
  const row = await db.run(readNotification(id));
  return row ? toNotification(row) : null;
}

function update<Custom>(context: Context, id: string, changes: NotificationChanges<Custom>) {
  const { if_updated_at, ...fields } = changes;
  const readAt = if_updated_at === undefined ? undefined : parseInstant(if_updated_at, "if_updated_at", undefined);
  const asRead = readAt ? { id, updated_at: readAt.instant } : context.asRead;
  return edit<Custom>({ ...context, asRead }, id, (stored) => toChanges(fields, stored, context.known));
}

async function edit<Custom>(context: Context, id: string, toValues: (stored: WholeRow) => OwnerValues) {
  const stored = await context.db.run(readRow(id));
  if (!stored) return null;
  const asRead = context.asRead && { ...context.asRead, id: stored.id };
  return writeOne<Custom>(context, stored.id, updateNotification(stored.id, toValues(stored), asRead));
}

async function send<Custom>(context: Context, id: string): Promise<StoredNotification<Custom> | null> {
  const row = await context.db.run(readRow(id));
  if (!row) return null;
  const now = Date.now();
  const obstacle = await whyNotSent(context, row, now);
  if (obstacle) throw new Conflict(`it cannot be sent now: ${obstacle}`);
  return writeOne(context, row.id, makeDue(context.asRead ?? row, now));
}

/** Why `send` would refuse this row, if it would. */
export async function whyNotSent({ db, worker }: Context, row: WholeRow, now: number): Promise<string | undefined> {
  const obstacle = whyNotNow(row, now);
  if (obstacle || row.expires_after_ms === null || row.occurrence_at !== null) return obstacle;
  if (worker) return worker.whyLostIfDue(row.id);
  // Only the Worker that sends can tell which lanes the row needs.
  const [hold] = await db.run(listHolds(1, undefined));
  return hold && `the lane ${hold.lane} is held, and the row could expire first if it needs that lane`;
}

/** `write` changes nothing if the row has gone, or is not as it was read. */
export async function writeOne<Custom>(
  { db, worker, onChange }: Context,
  id: string,
  write: Operation<number>,
): Promise<StoredNotification<Custom> | null> {
  const [changed, row] = await db.run(together(write, readNotification(id)));
  if (!row) return null;
  if (changed === 0) throw changedMeanwhile();
  onChange?.(changed);
  const stored = toNotification<Custom>(row);
  worker?.sendIfDue([stored]);
  return stored;
}
