// The shapes that several operations answer with.

import * as z from "zod/mini";
import { OUTCOMES } from "../../drizzle/deliveries.ts";
import { STATES } from "../../drizzle/notifications.ts";
import { newNotification } from "./input/schemas.ts";

export const isoTime = z.iso.datetime();
export const optionalTime = z.nullable(isoTime);
export const optionalText = z.nullable(z.string());
export const labelsOut = { tag: optionalText, user_id: optionalText, tenant: optionalText };

/** One page of a list. */
export interface Page {
  /** Null on the last page. */
  next_cursor: string | null;
}

export function pageOf(name: string, item: z.ZodMiniType) {
  return z.object({ [name]: z.array(item), next_cursor: optionalText });
}

export function countOf(name: string) {
  return z.object({ [name]: z.int() });
}

/** A row whose times are `Date`s. */
export type Dated<Row> = {
  [Name in keyof Row]: Name extends "at" | `${string}_${"at" | "since"}` ? Date | Extract<Row[Name], null> : Row[Name];
};

/** Every time in the tables is in a column whose name is `at`, or ends in `_at` or `_since`. */
export function withDates<Row extends object>(row: Row): Dated<Row> {
  const entries = Object.entries(row).map(([name, value]) => [
    name,
    typeof value === "number" && /(^|_)(at|since)$/.test(name) ? new Date(value) : value,
  ]);
  return Object.fromEntries(entries);
}

export const notification = z.object({
  ...z.required(newNotification).shape,
  id: z.string(),
  data: z.unknown(),
  // Plain SQL can store anything in these.
  exceptions: z.unknown(),
  follow_ups: z.unknown(),
  next_fire_at: optionalTime,
  ends_at: optionalTime,
  paused: z.boolean(),
  state: z.enum(STATES),
  occurrence_at: optionalTime,
  parent_id: optionalText,
  digest_id: optionalText,
  follows: optionalText,
  follows_occurrence: optionalText,
  error_count: z.int(),
  last_error: optionalText,
  last_fired_at: optionalTime,
  created_at: isoTime,
  updated_at: isoTime,
});

export const delivery = z.object({
  notification_id: z.string(),
  title: optionalText,
  ...labelsOut,
  topic: optionalText,
  occurrence_at: isoTime,
  delivery_key: optionalText,
  channel: optionalText,
  destination: optionalText,
  outcome: z.enum(OUTCOMES),
  error_code: optionalText,
  error: optionalText,
  provider_id: optionalText,
  duration_ms: z.nullable(z.number()),
  attempted_at: isoTime,
  digest_id: optionalText,
});

export const whyItWaits = { state: z.enum(STATES), lane: optionalText, error_code: optionalText };

export const status = z.object({
  id: z.string(),
  notification_id: z.string(),
  title: z.string(),
  ...labelsOut,
  ...whyItWaits,
  due_at: optionalTime,
  next_attempt_at: optionalTime,
});
