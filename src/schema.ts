// duebell/schema: what you may query with drizzle. The other tables named duebell_* are the queue's own.

export { deliveryLog } from "../drizzle/deliveries.ts";
export { heldDestinations } from "../drizzle/lanes.ts";
export { deadLetters, notifications, status } from "../drizzle/notifications.ts";
export { suppressions } from "../drizzle/suppressions.ts";
