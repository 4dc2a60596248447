// All that is held about one user.

import * as z from "zod/mini";
import { addressOfEntry } from "../notification/address.ts";
import { constant, together } from "../runtime/database.ts";
import { listDeliveries } from "../store/notifications/list-deliveries.ts";
import { listStatusesOfUser, type Status } from "../store/notifications/status.ts";
import { findSuppressions } from "../store/suppressions.ts";
import {
  eraseUser,
  listCopiesOf,
  listEventsOf,
  listPlacesOf,
  type PublicCopy,
  type PublicPlace,
  type User,
} from "../store/users.ts";
import { type Context, define } from "./definition.ts";
import { type Delivery, type DeliveryPage, deliveries, deliveryPosition, toDelivery } from "./deliveries.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import type { StoredNotification } from "./input/notification.ts";
import { key, labels, MAX_AT_ONCE, PAGE_SIZE, type PageQuery, paging } from "./input/schemas.ts";
import type { Suppression } from "./input/suppression.ts";
import { list } from "./notifications.ts";
import { type Dated, delivery, isoTime, notification, type Page, pageOf, status, withDates } from "./output.ts";
import { suppression } from "./suppressions.ts";

/** Narrows an operation on a user to what one tenant has about them. */
export interface WithinTenant {
  tenant?: string;
}

/** What `exportUser` gives. */
export interface UserExport<Custom = never> {
  /** Those that are pending, and dead letters. */
  notifications: StoredNotification<Custom>[];
  /** Newest first. */
  deliveries: Delivery[];
  /** The kept copies of what was sent. */
  sent: (Dated<Omit<PublicCopy, "data" | "channels">> & { data: unknown; channels: unknown[] })[];
  /** The occurrences that are kept to be counted against your `limits`. */
  counted: Dated<PublicPlace>[];
  /** The outcome events about them that your app has yet to hear. */
  events: unknown[];
  /** Those of the addresses that their notifications, records and copies have, `cc` and `bcc` included. */
  suppressions: Suppression[];
}

/** A copy can be 256 KB. */
const COPIES_AT_ONCE = 100;

const user = { user_id: key, options: z.optional(z.strictObject({ tenant: labels.tenant })) };
/** A history lists rows first, and then records. */
const historyPosition = z.union([z.string(), deliveryPosition]);

export const userOperations = <Custom>() => ({
  /** Pages through a user's pending notifications and dead letters, and then their delivery records, newest first. */
  history: define({
    summary: "List a user's pending notifications and dead letters, and then their delivery records, newest first",
    access: "read",
    input: { user_id: key, query: z.optional(z.strictObject(paging())) },
    output: z.extend(pageOf("notifications", status), { deliveries: z.array(delivery) }),
    routes: [{ at: "GET /v1/users/:user_id/history" }],
    run: history,
  }),

  /** All that is held about a user, or with `tenant`, within that tenant. */
  exportUser: define({
    summary: "Give all that is held about a user, as JSON",
    access: "read",
    input: user,
    output: z.object({
      notifications: z.array(notification),
      deliveries: z.array(delivery),
      sent: z.array(z.looseObject({ id: z.string(), occurrence_at: isoTime, title: z.string(), sent_at: isoTime })),
      counted: z.array(z.looseObject({ notification_id: z.string(), occurrence_at: isoTime, topic: z.string() })),
      events: z.array(z.unknown()),
      suppressions: z.array(suppression),
    }),
    routes: [{ at: "GET /v1/users/:user_id" }],
    run: exportUser<Custom>,
  }),

  /**
   * Deletes a user's notifications, dead letters, delivery records, sent copies and outcome events, or with `tenant`,
   * those within that tenant. Suppressions stay.
   */
  eraseUser: define({
    summary: "Delete a user's notifications, records, sent copies and outcome events. Suppressions stay",
    access: "write",
    input: user,
    output: z.object({ notifications: z.int(), delivery_records: z.int() }),
    routes: [{ at: "DELETE /v1/users/:user_id" }],
    async run({ db, onChange }, userId: string, options?: WithinTenant) {
      const erased = await db.run(eraseUser({ userId, ...options }));
      onChange?.(erased.notifications + erased.delivery_records);
      return erased;
    },
    statement: (_, userId, options) => eraseUser({ userId, ...options }),
  }),
});

async function history(
  { db }: Context,
  userId: string,
  query: PageQuery = {},
): Promise<{ notifications: Dated<Status>[] } & DeliveryPage> {
  const { limit = PAGE_SIZE, cursor } = query;
  const after = readCursor(cursor, historyPosition);
  const [rows, records] = await db.run(
    together(
      Array.isArray(after) ? constant([]) : listStatusesOfUser(userId, limit + 1, after),
      listDeliveries({ user_id: userId }, limit + 1, Array.isArray(after) ? after : undefined),
    ),
  );
  const statuses = toPage(rows, limit, ({ id }) => id);
  const sends = toPage(statuses.next_cursor ? [] : records, limit, ({ position }) => position);
  return {
    notifications: statuses.items.map(withDates),
    deliveries: sends.items.map(toDelivery),
    next_cursor: statuses.next_cursor ?? sends.next_cursor,
  };
}

async function exportUser<Custom>(
  context: Context,
  userId: string,
  options: WithinTenant = {},
): Promise<UserExport<Custom>> {
  const query = { user_id: userId, ...options, limit: MAX_AT_ONCE };
  const rows = await allPages((cursor) => list<Custom>(context, { ...query, cursor }));
  const records = await allPages((cursor) => deliveries(context, { ...query, cursor }));
  const theirs = {
    notifications: rows.flatMap((page) => page.notifications),
    deliveries: records.flatMap((page) => page.deliveries),
  };

  const who = { userId, ...options };
  const sent = await allCopies(context, who);

  const entries = [...theirs.notifications, ...sent].flatMap(({ channels }) => channels.flatMap(withCopied));
  const destinations = [
    ...entries.map((entry) => addressOfEntry(entry, context.known)),
    ...theirs.deliveries.map(({ channel, destination }) => ({ type: channel, address: destination })),
  ];
  const addresses = new Set(
    destinations.flatMap(({ type, address }) => (type === "email" ? address?.split(/, ?/) : address) ?? []),
  );
  const [places, events, suppressions] = await context.db.run(
    together(listPlacesOf(who), listEventsOf(who), findSuppressions([...addresses])),
  );
  const applies = ({ tenant }: { tenant: string }) => ["", options.tenant ?? tenant].includes(tenant);
  const counted = places.map(withDates);
  return { ...theirs, sent, counted, events, suppressions: suppressions.filter(applies).map(withDates) };
}

/** An e-mail's address is its `to`, so each recipient in `cc` and `bcc` is made an entry of its own. */
function withCopied(entry: unknown): unknown[] {
  const { type, cc = [], bcc = [] } = Object(entry);
  return [entry, ...[cc, bcc].flat().map((to) => ({ type, to }))];
}

async function allPages<One extends Page>(read: (cursor: string | null) => Promise<One>): Promise<One[]> {
  const pages: One[] = [];
  do pages.push(await read(pages.at(-1)?.next_cursor ?? null));
  while (pages.at(-1)?.next_cursor);
  return pages;
}

async function allCopies({ db }: Context, user: User): Promise<UserExport["sent"]> {
  const copies: PublicCopy[] = [];
  for (let more = true; more; ) {
    const page = await db.run(listCopiesOf(user, COPIES_AT_ONCE, copies.at(-1)));
    copies.push(...page);
    more = page.length === COPIES_AT_ONCE;
  }
  return copies.map((copy) => ({
    ...withDates(copy),
    data: JSON.parse(copy.data ?? "null"),
    channels: JSON.parse(copy.channels),
  }));
}
