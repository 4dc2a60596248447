// duebell/client

export { InvalidInput } from "../input/invalid-input.ts";
export type {
  Attachment,
  EmailDestination,
  SlackDestination,
  WebhookDestination,
} from "../notification/destination-types.ts";
export type { Action } from "../operations/actions.ts";
export type { DeadLetter, DiscardResult, ReplayResult } from "../operations/dead-letters.ts";
export type { DeliveriesQuery, Delivery, DeliveryPage, StatsQuery } from "../operations/deliveries.ts";
export { Conflict, Interrupted } from "../operations/errors.ts";
export type { ClientOptions } from "../operations/input/check-channels.ts";
export type { DeadLetterChoice, DeadLetterQuery } from "../operations/input/dead-letter-filter.ts";
export type {
  Destination,
  FollowUp,
  NewNotification,
  NotificationChanges,
  StoredNotification,
  Time,
} from "../operations/input/notification.ts";
export type { ResendOptions } from "../operations/input/resend.ts";
export type { NewSuppression, Suppression, SuppressionKey } from "../operations/input/suppression.ts";
export type { Hold } from "../operations/lanes.ts";
export type { ListQuery, NotificationPage } from "../operations/notifications.ts";
export type { Range } from "../operations/occurrences.ts";
export type { Receipt } from "../operations/scheduling.ts";
export type { Selector } from "../operations/selections.ts";
export type { PausedTenant } from "../operations/tenants.ts";
export type { Upcoming } from "../operations/upcoming.ts";
export type { UserExport } from "../operations/users.ts";
export type { Exception } from "../schedule/exceptions.ts";
export type { Stats } from "../store/notifications/stats.ts";
export { type Client, createClient } from "./client.ts";
export { createDrizzleStatements, createStatements, type Statements } from "./statements.ts";
