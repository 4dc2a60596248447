import { type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { DrizzleD1Database } from "drizzle-orm/d1";
import { readTablePrefix } from "../input/prefixes.ts";
import type { KnownChannels } from "../notification/address.ts";
import { parseInput } from "../notification/parse-input.ts";
import { type ClientOptions, knownChannels } from "../operations/input/check-channels.ts";
import type { NewNotification, Time } from "../operations/input/notification.ts";
import { key } from "../operations/input/schemas.ts";
import { type Selector, toSelection } from "../operations/input/selector.ts";
import {
  type NewSuppression,
  type SuppressionKey,
  toNewSuppression,
  toSuppressed,
} from "../operations/input/suppression.ts";
import { toNewRow, toNewRows, toReplacement, toRescheduling } from "../operations/input/to-values.ts";
import { CHECK_PREFIX, type Operation, prepareStatement, toQuery } from "../runtime/database.ts";
import { deleteNotifications, eraseUser, setPaused, updateNotification } from "../store/notifications/edit.ts";
import { insertNotifications, replaceNotification } from "../store/notifications/insert.ts";
import { deleteSuppression, saveSuppression } from "../store/suppressions.ts";

/** The client's writes, validated but not run. Spread them into a batch, and they commit with your own. */
export interface Statements<Statement, Custom = never> {
  /** Adds a notification, unless its id exists. */
  schedule(notification: NewNotification<Custom>): Statement[];
  /** The same for up to 1,000. */
  scheduleMany(notifications: readonly NewNotification<Custom>[]): Statement[];
  /** Makes the notification with this id be as given, whether or not there is one. */
  replace(notification: NewNotification<Custom> & { id: string }): Statement[];
  /** The row is not read, so a time in ISO 8601 needs its offset. */
  reschedule(id: string, time: Time): Statement[];
  /** Deletes notifications, dead letters included. */
  cancel(selector: Selector): Statement[];
  /** Keeps notifications from being sent until they are resumed. */
  pause(selector: Selector): Statement[];
  /** Ends a pause. A series goes on at its next future occurrence. */
  resume(selector: Selector): Statement[];
  /** Stops sends to a recipient. */
  suppress(suppression: NewSuppression): Statement[];
  /** Lifts the suppression with this address, channel, topic and reason. */
  unsuppress(suppression: SuppressionKey): Statement[];
  /** Deletes a user's notifications, delivery records and outcome events. Suppressions stay. */
  eraseUser(userId: string): Statement[];
}

/** Statements for D1's own `batch()`. */
export function createStatements<Custom = never>(
  d1: D1Database,
  options: ClientOptions = {},
): Statements<D1PreparedStatement, Custom> {
  const prefix = readTablePrefix(options.tablePrefix);
  return statementsAs((statement) => prepareStatement(d1, statement, prefix), knownChannels(options));
}

/** Statements for drizzle's `db.batch()`. */
export function createDrizzleStatements<Custom = never>(
  db: Pick<DrizzleD1Database, "run"> & { $client: Pick<D1Database, "prepare"> },
  options: ClientOptions = {},
): Statements<BatchItem<"sqlite">, Custom> {
  const prefix = readTablePrefix(options.tablePrefix);
  return statementsAs((statement) => {
    const query = toQuery(statement, prefix);
    const item = db.run(Object.assign(sql.empty(), { toQuery: () => query }));
    // A batch binds each item's parameters to its `stmt`, which drizzle sets on all but raw statements.
    return Object.assign(item, { stmt: db.$client.prepare(query.sql) });
  }, knownChannels(options));
}

export function statementsAs<Statement, Custom>(
  convert: (statement: SQL) => Statement,
  known: KnownChannels,
): Statements<Statement, Custom> {
  const of = ({ statements }: Operation<unknown>) => [CHECK_PREFIX, ...statements].map(convert);
  return {
    schedule: (notification) => of(insertNotifications([toNewRow(notification, known).values])),
    scheduleMany: (notifications) => of(insertNotifications(toNewRows(notifications, known).map((row) => row.values))),
    replace: (notification) => of(replaceNotification(toReplacement(notification, known))),
    reschedule: (id, time) => of(updateNotification(parseInput(key, id, "id"), toRescheduling(time))),
    cancel: (selector) => of(deleteNotifications(toSelection(selector))),
    pause: (selector) => of(setPaused(toSelection(selector), true)),
    resume: (selector) => of(setPaused(toSelection(selector), false)),
    suppress: (suppression) => of(saveSuppression(toNewSuppression(suppression, known))),
    unsuppress: (suppression) => of(deleteSuppression(toSuppressed(suppression, known))),
    eraseUser: (userId) => of(eraseUser(parseInput(key, userId, "user_id"))),
  };
}
