import * as z from "zod/mini";
import { DEAD_REASONS } from "../../../drizzle/notifications.ts";
import type { DeadReason } from "../../notification/row.ts";
import { parseInstant } from "../../schedule/instant.ts";
import type { DeadLetterFilter } from "../../store/notifications/dead-letter-filter.ts";
import type { Time } from "./notification.ts";
import { choice, key, selecting, time } from "./schemas.ts";

/** Which dead letters. Every field that is given must match. */
export interface DeadLetterQuery {
  /** A dead letter has a cause for each destination that failed. This, `lane` and `receiver` match any one of them. */
  error_code?: string;
  /** As `deadLetterCauses` gives it. Empty for the causes that have no lane. */
  lane?: string;
  /** The console's key for one webhook URL. */
  receiver?: string;
  /** Why it was given up. */
  reason?: DeadReason;
  /** Only those with this tag. */
  tag?: string;
  /** Only this user's. */
  user_id?: string;
  /** Only this tenant's. */
  tenant?: string;
  /** A notification, a series with its leftovers, or an item, which stands for its digest. */
  notification_id?: string;
  /** Dead at or after this. */
  since?: Time;
  /** Dead before this. */
  until?: Time;
}

/** Which dead letters to replay or discard. It needs `ids`, `all` or a field of the filter. */
export interface DeadLetterChoice extends DeadLetterQuery {
  /** Up to 1,000. */
  ids?: readonly string[];
  /** Every dead letter. */
  all?: boolean;
  /** Leaves out those that have been edited after this. */
  updated_until?: Time;
  /** Counts them, and changes nothing. */
  dry_run?: boolean;
}

export const filterFields = {
  error_code: selecting(key),
  reason: selecting(choice(DEAD_REASONS)),
  lane: selecting(z.string()),
  receiver: selecting(z.string()),
  tag: selecting(key),
  user_id: selecting(key),
  tenant: selecting(key),
  notification_id: selecting(key),
  since: selecting(time),
  until: selecting(time),
};

/** A filter that came out empty by mistake must not change everything, so everything has to be asked for by name. */
export function choiceOf(options: Record<string, z.ZodMiniType>) {
  const filters = Object.keys(filterFields);
  return z
    .strictObject({
      ...filterFields,
      ids: selecting(z.array(key).check(z.minLength(1, "must list at least one id"), z.maxLength(1000))),
      all: z.optional(z.boolean()),
      updated_until: z.optional(time),
      dry_run: z.optional(z.boolean()),
      ...options,
    })
    .check(
      z.refine((given) => Boolean(given.all) || [...filters, "ids"].some((field) => field in given), {
        path: ["ids"],
        message: `give ids, or a filter (${filters.join(", ")}), or "all": true for every dead letter`,
      }),
    );
}

export function toFilter(given: DeadLetterChoice): DeadLetterFilter {
  const { since, until, updated_until, all: _, dry_run: __, ...fields } = given;
  return {
    ...fields,
    since: readTime(since, "since"),
    until: readTime(until, "until"),
    updated_until: readTime(updated_until, "updated_until"),
  };
}

function readTime(value: Time | undefined, field: string): number | undefined {
  if (value === undefined) return undefined;
  return parseInstant(/^\d+$/.test(String(value)) ? Number(value) : value, field, undefined).instant;
}
