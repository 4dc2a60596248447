import * as z from "zod/mini";
import { STATES } from "../../drizzle/notifications.ts";
import { emailDestination, slackDestination, webhookDestination } from "../notification/destination.ts";
import {
  changes,
  destination,
  labels,
  listQuery,
  MAX_AT_ONCE,
  newNotification,
  pausing,
  resendRequest,
} from "../operations/input/schemas.ts";
import { previewRequest } from "../operations/preview.ts";
import type { Components, RouteDescription } from "./openapi.ts";

const instant = z.iso.datetime();
const text = z.nullable(z.string());

const notification = z.object({
  ...z.required(newNotification).shape,
  id: z.string(),
  next_fire_at: z.nullable(instant),
  ends_at: z.nullable(instant),
  paused: z.boolean(),
  state: z.enum(STATES),
  occurrence_at: z.nullable(instant),
  parent_id: text,
  digest_id: text,
  error_count: z.int(),
  last_error: text,
  last_fired_at: z.nullable(instant),
  created_at: instant,
  updated_at: instant,
});
const written = z.extend(notification, { created: z.boolean(), already_delivered: z.optional(z.literal(true)) });
const receipt = z.pick(written, { id: true, created: true, already_delivered: true, next_fire_at: true });
const scheduled = z.union([written, z.array(receipt)]);
const deleted = z.object({ deleted: z.int() });

const INVALID = { description: "A field is wrong, and `field` names it" };
const NOT_FOUND = { description: "No notification has this id" };

export function components(customTypes: string[]): Components {
  const own = customTypes.map((type) => z.looseObject({ type: z.literal(type) }));
  return {
    NewNotification: { schema: newNotification },
    Notification: { schema: notification },
    WrittenNotification: { schema: written },
    Destination: {
      schema: destination,
      shownAs: z.union([slackDestination, emailDestination, webhookDestination, ...own]),
    },
  };
}

export const notificationDescriptions: RouteDescription[] = [
  {
    method: "post",
    path: "/v1/notifications",
    operationId: "schedule",
    summary: "Schedule one notification or a list, all or nothing. An id that exists is left alone",
    body: z.union([newNotification, z.array(newNotification).check(z.maxLength(MAX_AT_ONCE))]),
    responses: {
      200: { description: "Every id was already there, or has been delivered", schema: scheduled },
      201: { description: "At least one was created", schema: scheduled },
      400: INVALID,
      413: { description: "The body is too large" },
    },
  },
  {
    method: "get",
    path: "/v1/notifications",
    operationId: "list",
    summary: "List notifications in the order of their ids",
    query: listQuery,
    responses: {
      200: { description: "A page", schema: z.object({ notifications: z.array(notification), next_cursor: text }) },
      400: INVALID,
    },
  },
  {
    method: "patch",
    path: "/v1/notifications",
    operationId: "pauseMany",
    summary: "Pause or resume by tag, user_id or tenant. At least one is required",
    query: labels,
    body: pausing,
    responses: { 200: { description: "How many matched", schema: z.object({ matched: z.int() }) }, 400: INVALID },
  },
  {
    method: "post",
    path: "/v1/notifications/:id/send",
    operationId: "sendNow",
    summary: "Send a notification that waits for its time, or for a retry, now",
    responses: {
      202: { description: "It is due, and is being sent", schema: notification },
      404: { description: "No notification has this id" },
      409: { description: "It waits for something other than its time" },
    },
  },
  {
    method: "post",
    path: "/v1/notifications/:id/resend",
    operationId: "resend",
    summary: "Send a kept copy again, under a new delivery key. The body may be left out",
    body: resendRequest,
    responses: {
      201: { description: "The row that sends it", schema: notification },
      400: INVALID,
      404: { description: "No such copy is kept" },
    },
  },
  {
    method: "delete",
    path: "/v1/notifications",
    operationId: "cancelMany",
    summary: "Cancel by tag, user_id or tenant. At least one is required",
    query: labels,
    responses: { 200: { description: "How many were deleted", schema: deleted }, 400: INVALID },
  },
  {
    method: "get",
    path: "/v1/notifications/:id",
    operationId: "get",
    summary: "Read a notification",
    responses: { 200: { description: "The notification", schema: notification }, 404: NOT_FOUND },
  },
  {
    method: "put",
    path: "/v1/notifications/:id",
    operationId: "replace",
    summary: "Create or replace a notification",
    body: newNotification,
    responses: {
      200: { description: "Replaced", schema: written },
      201: { description: "Created", schema: written },
      400: INVALID,
    },
  },
  {
    method: "patch",
    path: "/v1/notifications/:id",
    operationId: "update",
    summary: "Change some fields: reschedule, pause, resume or edit",
    body: changes,
    responses: { 200: { description: "The notification", schema: notification }, 400: INVALID, 404: NOT_FOUND },
  },
  {
    method: "delete",
    path: "/v1/notifications/:id",
    operationId: "cancel",
    summary: "Cancel a notification, and a series' pending leftovers with it",
    responses: { 200: { description: "Deleted", schema: deleted }, 404: NOT_FOUND },
  },
  {
    method: "post",
    path: "/v1/preview",
    operationId: "preview",
    summary: "List a rule's first occurrences from any start, without storing anything",
    body: previewRequest,
    responses: {
      200: { description: "The occurrences", schema: z.object({ occurrences: z.array(instant) }) },
      400: INVALID,
    },
  },
];
