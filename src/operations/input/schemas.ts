// The shapes that operations accept.

import * as z from "zod/mini";
import { EXPIRY_POLICIES, PARTIAL_POLICIES, PRIORITIES } from "../../../drizzle/notifications.ts";
import { followUps } from "../../notification/follow-ups.ts";
import { LATEST_TIME } from "../../schedule/time.ts";
import type { Time } from "./notification.ts";

export const MAX_AT_ONCE = 1000;

const withoutNul = z.refine<string>((value) => !value.includes("\0"), "must not contain the NUL character");

/** Text that was cut through an emoji is still worth sending, but half a surrogate pair has no UTF-8. */
const text = z.string().check(
  withoutNul,
  z.overwrite((value: string) => value.replace(/\p{Cs}/gu, "\uFFFD")),
);

/** Not limited in length, since a leftover's id is its series' and more. */
export const key = z.string().check(
  z.minLength(1, "must not be empty"),
  withoutNul,
  z.refine((value) => !/\p{Cs}/u.test(value), "must not contain half of a surrogate pair"),
);
export const label = key.check(z.maxLength(255));

/** One of these words, in any case and with any spaces around it. */
export function choice<const Word extends string>(words: readonly [Word, ...Word[]]) {
  const typed = z
    .string(`must be ${words.join(" or ")}`)
    .check(z.trim(), z.toLowerCase(), z.meta({ enum: [...words] }));
  return z.pipe(typed, z.enum(words));
}

export const time = z
  .custom<Time>(
    (value) => typeof value === "number" || typeof value === "string" || value instanceof Date,
    "must be epoch milliseconds or ISO 8601",
  )
  .check(z.meta({ anyOf: [{ type: "integer" }, { type: "string" }], description: "Epoch milliseconds or ISO 8601" }));

/** An entry of `channels` is for its channel to read. */
export const destination = z.unknown();

const CHANNELS = 'must be a list of 1 to 20 destinations, such as [{"type":"slack","channel":"C0123"}]';

export const newNotification = z.strictObject({
  id: z.optional(label),
  title: text.check(z.refine((title) => title.trim() !== "", "must not be empty")),
  body: z.nullish(text),
  data: z.optional(z.unknown()),
  channels: z.array(destination, CHANNELS).check(z.minLength(1, CHANNELS), z.maxLength(20, CHANNELS)),
  next_fire_at: z.optional(time),
  recurrence: z.nullish(z.string()),
  timezone: z.optional(z.string()),
  ends_at: z.nullish(time),
  exceptions: z.nullish(z.array(z.unknown(), 'must be a list, such as [{"skip": "2027-01-11T08:00"}]')),
  follow_ups: z.nullish(followUps),
  send_window: z.nullish(z.string()),
  expires_after_ms: z.nullish(z.int().check(z.minimum(1), z.maximum(LATEST_TIME))),
  priority: z.optional(choice(PRIORITIES)),
  on_partial: z.optional(choice(PARTIAL_POLICIES)),
  backoff: z.nullish(z.string()),
  tag: z.nullish(label),
  user_id: z.nullish(label),
  tenant: z.nullish(label),
  topic: z.nullish(label.check(z.trim())),
  digest: z.nullish(label),
  on_expiry: z.optional(choice(EXPIRY_POLICIES)),
  paused: z.optional(z.literal([true, false, 1, 0], "must be true or false")),
});

const LIST = `must be a list of at most ${MAX_AT_ONCE}; split a longer one`;

/** A list that is too long is refused before any of it is read. */
export const newNotifications = z.pipe(
  z.transform((list) => (Array.isArray(list) && list.length > MAX_AT_ONCE ? null : list)),
  z.array(newNotification, LIST).check(z.maxLength(MAX_AT_ONCE)),
);

export const replacement = z.extend(newNotification, { id: label });

export const changes = z.extend(z.partial(z.omit(newNotification, { id: true })), {
  occurrence_at: z.optional(z.null("can only be set to null, which starts a new occurrence")),
  if_updated_at: z.optional(time),
});

/** It may be left out, but not be `undefined`. To ignore `{ user_id: undefined }` would be to select everybody's rows. */
export function selecting<Schema extends z.ZodMiniType>(schema: Schema) {
  return z
    .optional(schema)
    .check(z.refine((key) => key !== undefined, "is undefined; give a value, or leave the field out"));
}

export const labels = { tag: selecting(label), user_id: selecting(label), tenant: selecting(label) };

/** Refuses an object that has none of these fields. */
export function anyOf(fields: string[], problem: string) {
  return z.refine<object>((given) => fields.some((field) => field in given), problem);
}

/** A selector, with these fields beside it. */
export function selectorWith<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  const problem = "give an id, a tag, a user_id or a tenant; without one, the call would apply to every notification";
  return z
    .strictObject({ id: selecting(key), ...labels, ...shape })
    .check(anyOf(["id", ...Object.keys(labels)], problem));
}

export const selector = selectorWith({});

/** Which page of a list. */
export interface PageQuery {
  /** The `next_cursor` of the page before. */
  cursor?: string | null;
  /** 100 if left out. */
  limit?: number;
}

export const PAGE_SIZE = 100;

export function paging(most = MAX_AT_ONCE) {
  const problem = `must be a whole number from 1 to ${most}`;
  return {
    limit: z.optional(z.int(problem).check(z.minimum(1, problem), z.maximum(most, problem))),
    cursor: z.nullish(z.string()),
  };
}
