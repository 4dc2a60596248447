// duebell/client

export { InvalidInput } from "../input/invalid-input.ts";
export type {
  Attachment,
  EmailDestination,
  SlackDestination,
  WebhookDestination,
} from "../notification/destination-types.ts";
export type { DeliveriesQuery, Delivery, DeliveryPage } from "../operations/deliveries.ts";
export type { ClientOptions } from "../operations/input/check-channels.ts";
export type {
  Destination,
  NewNotification,
  NotificationChanges,
  StoredNotification,
  Time,
} from "../operations/input/notification.ts";
export type { ResendOptions } from "../operations/input/resend.ts";
export type { Selector } from "../operations/input/selector.ts";
export type { NewSuppression, Suppression, SuppressionKey } from "../operations/input/suppression.ts";
export { type Client, createClient, type ListQuery, type NotificationPage, type Receipt } from "./client.ts";
export { createDrizzleStatements, createStatements, type Statements } from "./statements.ts";
