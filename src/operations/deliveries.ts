import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { parseInput } from "../notification/parse-input.ts";
import { mapResult, type Operation } from "../runtime/database.ts";
import {
  type DeliveryFilter,
  type ListedDelivery,
  listDeliveries,
  POSITION_LENGTH,
} from "../store/notifications/list-deliveries.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { deliveriesQuery } from "./input/schemas.ts";
import { refuseUndefined } from "./input/selector.ts";

const PAGE_RECORDS = 100;

/** Whose delivery records to list. Every field that is given must match. */
export type DeliveriesQuery = DeliveryFilter &
  ({ id: string } | { user_id: string } | { tenant: string }) & {
    /** The `next_cursor` of the page before. */
    cursor?: string | null;
    /** From 1 to 1,000; 100 if left out. */
    limit?: number;
  };

/** A row of `delivery_log`. `digest_id` is the digest that carried an item. */
export interface Delivery extends Omit<ListedDelivery, "position" | "occurrence_at" | "attempted_at"> {
  /** With `notification_id`, it says which copy to `resend`. */
  occurrence_at: Date;
  /** When the record was made. */
  attempted_at: Date;
}

/** One page of `deliveries`. */
export interface DeliveryPage {
  /** Newest first. */
  deliveries: Delivery[];
  /** Null on the last page. */
  next_cursor: string | null;
}

export const deliveryPosition = z.array(z.union([z.string(), z.number()])).check(z.length(POSITION_LENGTH));

export function readDeliveries(query: unknown): Operation<DeliveryPage> {
  const { cursor, limit = PAGE_RECORDS, ...filter } = parseInput(deliveriesQuery, query, "query");
  refuseUndefined(filter);
  if (Object.keys(filter).length === 0) throw new InvalidInput("query", "give a tenant, a user_id or an id");
  return mapResult(listDeliveries(filter, limit + 1, readCursor(cursor || undefined, deliveryPosition)), (rows) => {
    const { items, next_cursor } = toPage(rows, limit, ({ position }) => position);
    return { deliveries: items.map(toDelivery), next_cursor };
  });
}

export function toDelivery({ position: _, ...record }: ListedDelivery): Delivery {
  return { ...record, occurrence_at: new Date(record.occurrence_at), attempted_at: new Date(record.attempted_at) };
}
