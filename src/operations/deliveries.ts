// What has been sent: its records, their counts, and sending it again.

import * as z from "zod/mini";
import { leftoverId } from "../notification/row.ts";
import { mapResult } from "../runtime/database.ts";
import { parseInstant } from "../schedule/instant.ts";
import {
  type DeliveryFilter,
  type ListedDelivery,
  listDeliveries,
  POSITION_LENGTH,
} from "../store/notifications/list-deliveries.ts";
import { readStats, type Stats } from "../store/notifications/stats.ts";
import { insertResend, readCopy } from "../store/sent.ts";
import { type Context, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import type { StoredNotification } from "./input/notification.ts";
import { channelsToResend, type ResendOptions, resendOptions, timeToResend } from "./input/resend.ts";
import { anyOf, key, labels, PAGE_SIZE, type PageQuery, paging, selecting } from "./input/schemas.ts";
import { writeOne } from "./notifications.ts";
import { type Dated, delivery, notification, type Page, pageOf, withDates } from "./output.ts";

/** Whose delivery records to list, up to 1,000 at a time. Every field that is given must match. */
export type DeliveriesQuery = DeliveryFilter &
  PageQuery &
  ({ id: string } | { user_id: string } | { tag: string } | { tenant: string });

/** A row of `delivery_log`. With `notification_id`, its `occurrence_at` says which copy to `resend`. */
export type Delivery = Dated<Omit<ListedDelivery, "position">>;

/** One page of `deliveries`. */
export interface DeliveryPage extends Page {
  /** Newest first. */
  deliveries: Delivery[];
}

/** What to count: a tag, a tenant, or a tag within a tenant. */
export type StatsQuery = { tag: string; tenant?: string } | { tag?: string; tenant: string };

export const deliveryPosition = z.array(z.union([z.string(), z.number()])).check(z.length(POSITION_LENGTH));

const COUNTS = ["pending", "dead", "delivered", "skipped", "cancelled", "bounced"];

export const deliveryOperations = <Custom>() => ({
  /** The delivery records of a notification, a user, a tag or a tenant, newest first. They outlast its row. */
  deliveries: define({
    summary: "List the delivery records of an id, a user_id, a tag or a tenant, newest first",
    access: "read",
    input: {
      query: z
        .strictObject({ id: selecting(key), ...labels, ...paging() })
        .check(anyOf(["id", ...Object.keys(labels)], "give a tenant, a tag, a user_id or an id")),
    },
    output: pageOf("deliveries", delivery),
    routes: [{ at: "GET /v1/deliveries" }, { at: "GET /v1/notifications/:id/deliveries" }],
    run: deliveries,
  }),

  /** How far the notifications of a tag or a tenant have got. It reads each of their rows and records once. */
  stats: define({
    summary: "Count what is pending, dead, delivered, skipped, cancelled and bounced, for a tag or a tenant",
    access: "read",
    input: {
      query: z
        .strictObject({ tag: labels.tag, tenant: labels.tenant })
        .check(anyOf(["tag", "tenant"], "give a tag or a tenant")),
    },
    output: z.object(Object.fromEntries(COUNTS.map((name) => [name, z.int()]))),
    routes: [{ at: "GET /v1/stats" }],
    run: async ({ db }, query: StatsQuery): Promise<Stats> => (await db.run(readStats(query))).stats,
  }),

  /** Sends a kept copy again, under a new delivery key. Null if none is kept: see `KEEP_SENT_DAYS`. */
  resend: define({
    summary: "Send a kept copy again, under a new delivery key",
    access: "write",
    input: { id: key, options: z.optional(resendOptions) },
    output: notification,
    routes: [{ at: "POST /v1/notifications/:id/resend", statuses: [201] }],
    missing: "no such copy is kept; copies are kept for KEEP_SENT_DAYS, if that is set",
    run: resend<Custom>,
  }),
});

export async function deliveries({ db }: Context, query: DeliveriesQuery): Promise<DeliveryPage> {
  const { cursor, limit = PAGE_SIZE, ...filter } = query;
  const rows = await db.run(listDeliveries(filter, limit + 1, readCursor(cursor, deliveryPosition)));
  const { items, next_cursor } = toPage(rows, limit, ({ position }) => position);
  return { deliveries: items.map(toDelivery), next_cursor };
}

export function toDelivery({ position: _, ...record }: ListedDelivery): Delivery {
  return withDates(record);
}

async function resend<Custom>(
  context: Context,
  id: string,
  options: ResendOptions = {},
): Promise<StoredNotification<Custom> | null> {
  const { occurrence_at, destination, tenant } = options;
  const wanted = occurrence_at === undefined ? undefined : parseInstant(occurrence_at, "occurrence_at", undefined);
  const copy = await context.db.run(readCopy(id, wanted?.instant, tenant));
  if (!copy) return null;
  const at = timeToResend(copy, Date.now());
  const inserting = insertResend(copy, channelsToResend(copy, destination, context.known), at);
  // If the row is there afterwards, it is this one: an insert that D1 reported as failed may have committed.
  return writeOne(
    context,
    leftoverId(copy.id, at),
    mapResult(inserting, () => 1),
  );
}
