import * as z from "zod/mini";
import { DEAD_REASONS } from "../../../drizzle/notifications.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { parseInstant } from "../../schedule/instant.ts";
import type { DeadLetterFilter } from "../../store/notifications/dead-letter-filter.ts";
import type { Time } from "./notification.ts";
import { choice, key, time } from "./schemas.ts";

export const filterQuery = z.partial(
  z.strictObject({
    error_code: key,
    reason: choice(DEAD_REASONS),
    lane: z.string(),
    tag: key,
    user_id: key,
    tenant: key,
    notification_id: key,
    since: time,
    until: time,
  }),
);

export const bulkRequest = z.extend(filterQuery, {
  ids: z.optional(z.array(key).check(z.minLength(1, "must list at least one id"), z.maxLength(1000))),
  all: z.optional(z.boolean()),
  dry_run: z.optional(z.boolean()),
});

export const replayRequest = z.extend(bulkRequest, { skip_expired: z.optional(z.boolean()) });

export function toFilter({ since, until, ...fields }: z.infer<typeof filterQuery>): DeadLetterFilter {
  return { ...fields, since: readTime(since, "since"), until: readTime(until, "until") };
}

/** A filter that came out empty by mistake must not change everything, so everything has to be asked for by name. */
export function toBulkFilter({ all, ...fields }: Omit<z.infer<typeof bulkRequest>, "dry_run">): DeadLetterFilter {
  if (!all && Object.keys(fields).length === 0) {
    const choices = Object.keys(filterQuery.shape).join(", ");
    throw new InvalidInput("ids", `give ids, or a filter (${choices}), or "all": true for every dead letter`);
  }
  return { ...toFilter(fields), ids: fields.ids };
}

function readTime(value: Time | undefined, field: string): number | undefined {
  if (value === undefined) return undefined;
  // In a query, a number arrives as text.
  return parseInstant(/^\d+$/.test(String(value)) ? Number(value) : value, field, undefined).instant;
}
