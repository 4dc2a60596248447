// duebell/schema: what you may query with drizzle. The other tables named duebell_* are the queue's own.

import { actions } from "../drizzle/actions.ts";
import { defineDeliveryLog } from "../drizzle/deliveries.ts";
import { defineHeldDestinations } from "../drizzle/lanes.ts";
import { defineDeadLetters, defineNotifications, status } from "../drizzle/notifications.ts";
import { sent } from "../drizzle/sent.ts";
import { suppressions } from "../drizzle/suppressions.ts";
import { readTablePrefix } from "./input/prefixes.ts";

export { actions } from "../drizzle/actions.ts";
export { deliveryLog } from "../drizzle/deliveries.ts";
export { heldDestinations } from "../drizzle/lanes.ts";
export { deadLetters, notifications, status } from "../drizzle/notifications.ts";
export { sent } from "../drizzle/sent.ts";
export { suppressions } from "../drizzle/suppressions.ts";

/** The same tables and views, for a database that has a `tablePrefix`. */
export function createSchema({ tablePrefix }: { tablePrefix?: string } = {}) {
  const prefix = readTablePrefix(tablePrefix);
  return {
    notifications: defineNotifications(prefix),
    deadLetters: defineDeadLetters(prefix),
    deliveryLog: defineDeliveryLog(prefix),
    heldDestinations: defineHeldDestinations(prefix),
    actions,
    sent,
    status,
    suppressions,
  };
}
