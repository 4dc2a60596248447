// The client. Each method checks its input and turns it into column values (to-values.ts), and then runs a statement
// from store/notifications. The triggers in the migrations do the rest, so a row ends up the same whether it was
// written here or in plain SQL. statements.ts gives the same writes for a batch of the user's own, and the HTTP API
// and RPC call this client.

import { InvalidInput } from "../input/invalid-input.ts";
import { readTablePrefix } from "../input/prefixes.ts";
import { BUILT_IN_CHANNELS, type KnownChannels } from "../notification/address.ts";
import { parseInput } from "../notification/parse-input.ts";
import { leftoverId } from "../notification/row.ts";
import { spellingsOf } from "../notification/spellings.ts";
import { type DeliveriesQuery, type DeliveryPage, readDeliveries } from "../operations/deliveries.ts";
import { type ClientOptions, knownChannels } from "../operations/input/check-channels.ts";
import { fromCursor, toCursor } from "../operations/input/cursor.ts";
import {
  type NewNotification,
  type NotificationChanges,
  type StoredNotification,
  type Time,
  toDate,
  toNotification,
} from "../operations/input/notification.ts";
import { channelsToResend, type ResendOptions, readResendOptions, timeToResend } from "../operations/input/resend.ts";
import { key, listQuery } from "../operations/input/schemas.ts";
import { refuseUndefined, type Selector, toSelection } from "../operations/input/selector.ts";
import {
  type NewSuppression,
  type Suppression,
  type SuppressionKey,
  toNewSuppression,
  toSuppressed,
  toSuppression,
} from "../operations/input/suppression.ts";
import { toChanges, toNewRow, toNewRows, toReplacement, toRescheduling } from "../operations/input/to-values.ts";
import { Database, type Operation, together } from "../runtime/database.ts";
import type { OwnerValues, PublicRow } from "../store/notifications/columns.ts";
import { deleteNotifications, eraseUser, setPaused, updateNotification } from "../store/notifications/edit.ts";
import {
  describeUnstored,
  findRepeats,
  insertNotifications,
  replaceNotification,
} from "../store/notifications/insert.ts";
import { listNotifications, readFireTimes, readNotification } from "../store/notifications/read.ts";
import { insertResend, readCopy } from "../store/sent.ts";
import { deleteSuppression, saveSuppression } from "../store/suppressions.ts";

const PAGE_ROWS = 100;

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

/** Which notifications to list. With no field, all of them. */
export interface ListQuery {
  /** Only those with this tag. */
  tag?: string;
  /** Only this user's. */
  user_id?: string;
  /** Only this tenant's. */
  tenant?: string;
  /** The `next_cursor` of the page before. */
  cursor?: string | null;
  /** From 1 to 1,000; 100 if left out. */
  limit?: number;
}

/** One page of `list`. */
export interface NotificationPage<Custom = never> {
  /** In the order of their ids. */
  notifications: StoredNotification<Custom>[];
  /** Null on the last page. */
  next_cursor: string | null;
}

/** Each method validates before it writes, rejects with `InvalidInput`, and writes in one transaction. */
export interface Client<Custom = never> {
  /**
   * Adds a notification. If its id exists, that one is left alone and returned. One that every destination has had
   * already is not sent again, and has `already_delivered`.
   */
  schedule(notification: NewNotification<Custom>): Promise<StoredNotification<Custom> & Receipt>;
  /** The same for up to 1,000, all or nothing. */
  scheduleMany(notifications: readonly NewNotification<Custom>[]): Promise<Receipt[]>;
  /** Makes the notification with this id be as given, whether or not there is one. */
  replace(notification: NewNotification<Custom> & { id: string }): Promise<StoredNotification<Custom> & Receipt>;
  /** Changes the fields given. Null if there is no such notification. */
  update(id: string, changes: NotificationChanges<Custom>): Promise<StoredNotification<Custom> | null>;
  /**
   * Starts a new occurrence at `time`. On a series it moves the next one only. Null if there is no such notification.
   */
  reschedule(id: string, time: Time): Promise<StoredNotification<Custom> | null>;
  /** Deletes notifications, and gives how many. */
  cancel(selector: Selector): Promise<number>;
  /** Keeps notifications from being sent until they are resumed, and gives how many matched. */
  pause(selector: Selector): Promise<number>;
  /** A series goes on at its next future occurrence. */
  resume(selector: Selector): Promise<number>;
  /** Null if there is no such row. A one-shot that has been delivered has none. */
  get(id: string): Promise<StoredNotification<Custom> | null>;
  /** In the order of their ids. */
  list(query?: ListQuery): Promise<NotificationPage<Custom>>;
  /** The delivery records of a tenant, a user or a notification, newest first. They outlast its row. */
  deliveries(query: DeliveriesQuery): Promise<DeliveryPage>;
  /** Sends a kept copy again, under a new delivery key. Null if none is kept: see `KEEP_SENT_DAYS`. */
  resend(id: string, options?: ResendOptions): Promise<StoredNotification<Custom> | null>;
  /** Stops sends to a recipient, retries and replays included. If there is one already, the stronger reason stays. */
  suppress(suppression: NewSuppression): Promise<Suppression>;
  /** Lifts the suppression with this address, channel, topic and tenant, and gives whether there was one. */
  unsuppress(suppression: SuppressionKey): Promise<boolean>;
  /** Deletes a user's notifications, dead letters, delivery records, sent copies and outcome events. Suppressions stay. */
  eraseUser(userId: string): Promise<{ notifications: number; delivery_records: number }>;
}

/** A client for any Worker that has the D1 binding. What it schedules is sent by the next tick at which it is due. */
export function createClient<Custom = never>(d1: D1Database, options: ClientOptions = {}): Client<Custom> {
  if (typeof d1?.prepare !== "function") {
    throw new TypeError("createClient takes a D1 binding, such as env.NOTIFICATIONS_DB");
  }
  return clientOn(new Database(d1, readTablePrefix(options.tablePrefix)), knownChannels(options));
}

export function clientOn<Custom = never>(db: Database, known: KnownChannels = BUILT_IN_CHANNELS): Client<Custom> {
  const run = <Result>(operation: Operation<Result>) => db.run(operation).catch(rethrowRefusal);
  const found = (row: PublicRow | undefined) => (row ? toNotification<Custom>(row) : null);

  async function edit(id: string, toValues: (stored: PublicRow) => OwnerValues) {
    const stored = await run(readNotification(parseInput(key, id, "id")));
    if (!stored) return null;
    const [, row] = await run(together(updateNotification(id, toValues(stored)), readNotification(stored.id)));
    return found(row);
  }

  return {
    async schedule(notification) {
      const { values, anonymous } = toNewRow(notification, known);
      const [inserted, row, repeats] = await run(
        together(insertNotifications([values]), readNotification(values.id), findRepeats([values])),
      );
      const isNew = anonymous || inserted.length > 0;
      return {
        ...toNotification<Custom>(row ?? (await run(describeUnstored(values)))),
        ...outcomeOf(isNew, repeats.includes(values.id)),
      };
    },

    async scheduleMany(notifications) {
      const rows = toNewRows(notifications, known);
      const values = rows.map((row) => row.values);
      const [inserted, stored, repeats] = await run(
        together(insertNotifications(values), readFireTimes(values.map(({ id }) => id)), findRepeats(values)),
      );
      const unreported = new Set(inserted);
      const times = new Map(stored.map((row) => [row.id, row.next_fire_at]));
      return rows.map(({ values: { id, next_fire_at = Date.now() }, anonymous }) => ({
        id,
        ...outcomeOf(unreported.delete(id) || anonymous, repeats.includes(id)),
        next_fire_at: toDate(times.has(id) ? (times.get(id) ?? null) : next_fire_at),
      }));
    },

    async replace(notification) {
      const values = toReplacement(notification, known);
      const [before, , row, repeats] = await run(
        together(
          readFireTimes(spellingsOf(values.id)),
          replaceNotification(values),
          readNotification(values.id),
          findRepeats([values]),
        ),
      );
      return {
        ...toNotification<Custom>(row as PublicRow),
        ...outcomeOf(before.length === 0, repeats.includes(values.id)),
      };
    },

    update: (id, changes) => edit(id, (stored) => toChanges(changes, stored, known)),
    reschedule: (id, time) => edit(id, (stored) => toRescheduling(time, stored)),
    cancel: async (selector) => run(deleteNotifications(toSelection(selector))),
    pause: async (selector) => run(setPaused(toSelection(selector), true)),
    resume: async (selector) => run(setPaused(toSelection(selector), false)),
    get: async (id) => found(await run(readNotification(parseInput(key, id, "id")))),

    async list(query = {}) {
      const { cursor, limit = PAGE_ROWS, ...labels } = parseInput(listQuery, query, "query");
      refuseUndefined(labels);
      const { rows, more } = await run(listNotifications(labels, fromCursor(cursor ?? ""), limit));
      const last = rows.at(-1);
      return { notifications: rows.map(toNotification<Custom>), next_cursor: more && last ? toCursor(last.id) : null };
    },

    deliveries: async (query) => run(readDeliveries(query)),

    async resend(id, options = {}) {
      const { occurrenceAt, destination, tenant } = readResendOptions(options);
      const copy = await run(readCopy(parseInput(key, id, "id"), occurrenceAt, tenant));
      if (!copy) return null;
      const at = timeToResend(copy, Date.now());
      const inserting = insertResend(copy, channelsToResend(copy, destination, known), at);
      const [, row] = await run(together(inserting, readNotification(leftoverId(copy.id, at))));
      return found(row);
    },

    suppress: async (suppression) => toSuppression(await run(saveSuppression(toNewSuppression(suppression, known)))),
    unsuppress: async (suppression) => run(deleteSuppression(toSuppressed(suppression, known))),
    eraseUser: async (userId) => run(eraseUser(parseInput(key, userId, "user_id"))),
  };
}

function outcomeOf(isNew: boolean, isRepeat: boolean): Pick<Receipt, "created" | "already_delivered"> {
  return isRepeat ? { created: false, already_delivered: true } : { created: isNew };
}

/** The triggers see what validation cannot, such as a change that takes a stored row past its size. */
export function rethrowRefusal(error: unknown): never {
  const [, field = "notification", problem] = /notifications(?:\.(\w+))?: (.+?): SQLITE_/.exec(String(error)) ?? [];
  throw problem ? new InvalidInput(field, problem) : error;
}
