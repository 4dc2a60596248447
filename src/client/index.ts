// duebell/client

export { InvalidInput } from "../input/invalid-input.ts";
export type {
  Attachment,
  EmailDestination,
  SlackDestination,
  WebhookDestination,
} from "../notification/destination-types.ts";
export type { ClientOptions } from "./check-channels.ts";
export { type Client, createClient, type ListQuery, type NotificationPage, type Receipt } from "./client.ts";
export type { DeliveriesQuery, Delivery, DeliveryPage } from "./deliveries.ts";
export type { Destination, NewNotification, NotificationChanges, StoredNotification, Time } from "./notification.ts";
export type { ResendOptions } from "./resend.ts";
export type { Selector } from "./selector.ts";
export { createDrizzleStatements, createStatements, type Statements } from "./statements.ts";
export type { NewSuppression, Suppression, SuppressionKey } from "./suppression.ts";
