// Adding notifications.

import * as z from "zod/mini";
import { spellingsOf } from "../notification/spellings.ts";
import { together } from "../runtime/database.ts";
import type { PublicRow } from "../store/notifications/columns.ts";
import {
  describeUnstored,
  findRepeats,
  insertNotifications,
  replaceNotification,
} from "../store/notifications/insert.ts";
import { readFireTimes, readNotification, readRow } from "../store/notifications/read.ts";
import { type Answer, type Context, define } from "./definition.ts";
import { type NewNotification, type StoredNotification, toDate, toNotification } from "./input/notification.ts";
import { newNotification, newNotifications, replacement } from "./input/schemas.ts";
import { toNewRow, toNewRows } from "./input/to-values.ts";
import { notification } from "./output.ts";

/** What became of a notification that was scheduled. */
export interface Receipt {
  /** Its id, which is random if you gave none. */
  id: string;
  /** False if a notification with this id was already there, or has been delivered. */
  created: boolean;
  /** True if every destination has had it already under this id, so that nothing will be sent. Otherwise left out. */
  already_delivered?: true;
  /** When it is due. Null if the one with this id is a dead letter. */
  next_fire_at: Date | null;
}

export const written = z.extend(notification, { created: z.boolean(), already_delivered: z.optional(z.literal(true)) });

export const schedulingOperations = <Custom>() => ({
  /**
   * Adds a notification. If its id exists, that one is left alone and returned. One that every destination has had
   * already is not sent again, and has `already_delivered`.
   */
  schedule: define({
    summary: "Schedule a notification. An id that exists is left alone",
    access: "schedule",
    input: { notification: newNotification },
    output: written,
    routes: [
      {
        at: "POST /v1/notifications",
        statuses: [200, 201],
        answer: (stored) => ({ ...created(stored), location: `/v1/notifications/${encodeURIComponent(stored.id)}` }),
      },
    ],
    run: schedule<Custom>,
    statement: (known, given) => insertNotifications([toNewRow(given, known).values]),
  }),

  /** The same for up to 1,000, all or nothing. */
  scheduleMany: define({
    summary: "Schedule a list of up to 1,000 notifications, all or nothing",
    access: "schedule",
    input: { notifications: newNotifications },
    output: z.array(z.pick(written, { id: true, created: true, already_delivered: true, next_fire_at: true })),
    routes: [{ at: "POST /v1/notifications", statuses: [200, 201], answer: (receipts) => created(...receipts) }],
    run: scheduleMany<Custom>,
    statement: (known, list) => insertNotifications(toNewRows(list, known).map((row) => row.values)),
  }),

  /**
   * Makes the notification with this id be as given, whether or not there is one. A series keeps its place and its
   * exceptions, unless it is given another start or other exceptions.
   */
  replace: define({
    summary: "Create or replace a notification",
    access: "write",
    input: { notification: replacement },
    output: written,
    routes: [{ at: "PUT /v1/notifications/:id", statuses: [200, 201], answer: (stored) => created(stored) }],
    run: replace<Custom>,
    statement: (known, given) => replaceNotification(toNewRow(given, known, { stored: "unread" }).values),
  }),
});

function created(...receipts: Receipt[]): Answer {
  return { status: receipts.some((receipt) => receipt.created) ? 201 : 200 };
}

async function schedule<Custom>(
  { db, known, worker }: Context,
  notification: NewNotification<Custom>,
): Promise<StoredNotification<Custom> & Receipt> {
  const { values, anonymous } = toNewRow(notification, known);
  const [inserted, row, repeats] = await db.run(
    together(insertNotifications([values]), readNotification(values.id), findRepeats([values])),
  );
  const stored = toNotification<Custom>(row ?? (await db.run(describeUnstored(values))));
  worker?.sendIfDue([stored]);
  return { ...stored, ...outcomeOf(anonymous || inserted.length > 0, repeats.includes(values.id)) };
}

async function scheduleMany<Custom>(
  { db, known, worker }: Context,
  notifications: readonly NewNotification<Custom>[],
): Promise<Receipt[]> {
  const rows = toNewRows(notifications, known);
  const values = rows.map((row) => row.values);
  const [inserted, stored, repeats] = await db.run(
    together(insertNotifications(values), readFireTimes(values.map(({ id }) => id)), findRepeats(values)),
  );
  const unreported = new Set(inserted);
  const times = new Map(stored.map((row) => [row.id, row.next_fire_at]));
  const receipts = rows.map(({ values: { id, next_fire_at = Date.now() }, anonymous }) => ({
    id,
    ...outcomeOf(unreported.delete(id) || anonymous, repeats.includes(id)),
    next_fire_at: toDate(times.has(id) ? (times.get(id) ?? null) : next_fire_at),
  }));
  worker?.sendIfDue(receipts);
  return receipts;
}

async function replace<Custom>(
  { db, known, worker, onChange }: Context,
  notification: NewNotification<Custom> & { id: string },
): Promise<StoredNotification<Custom> & Receipt> {
  const hasExceptions = notification.exceptions?.length || /EXDATE/i.test(notification.recurrence ?? "");
  const { values } = toNewRow(notification, known, {
    stored: hasExceptions ? await db.run(readRow(notification.id)) : "unread",
  });
  const [before, , row, repeats] = await db.run(
    together(
      readFireTimes(spellingsOf(values.id)),
      replaceNotification(values),
      readNotification(values.id),
      findRepeats([values]),
    ),
  );
  // With nothing to replace, it has only scheduled.
  if (before.length > 0) onChange?.(1);
  const stored = toNotification<Custom>(row as PublicRow);
  worker?.sendIfDue([stored]);
  return { ...stored, ...outcomeOf(before.length === 0, repeats.includes(values.id)) };
}

function outcomeOf(isNew: boolean, isRepeat: boolean): Pick<Receipt, "created" | "already_delivered"> {
  return isRepeat ? { created: false, already_delivered: true } : { created: isNew };
}
