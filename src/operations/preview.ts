import * as z from "zod/mini";
import { isSkipped } from "../schedule/exceptions.ts";
import { parseEnd, parseInstant } from "../schedule/instant.ts";
import { parseZone } from "../schedule/zone.ts";
import { define } from "./definition.ts";
import { readExceptions, readingFrom, withCalendarText } from "./input/calendar.ts";
import type { NewNotification } from "./input/notification.ts";
import { newNotification, time } from "./input/schemas.ts";
import { isoTime } from "./output.ts";

const DEFAULT_COUNT = 10;

/** A rule, with the fields of a notification that bear on it. */
export interface PreviewRequest extends Pick<NewNotification, "timezone" | "next_fire_at" | "ends_at"> {
  recurrence: string;
  /** How many occurrences: 10 if left out, and up to 1,000. */
  count?: number;
}

export const previewOperations = {
  /** A rule's first occurrences, from any start. It reads and stores nothing. */
  preview: define({
    summary: "List a rule's first occurrences from any start, without storing anything",
    access: "read",
    input: {
      request: z.strictObject({
        recurrence: z.string(),
        timezone: newNotification.shape.timezone,
        next_fire_at: z.optional(time),
        ends_at: newNotification.shape.ends_at,
        count: z.optional(z.int().check(z.minimum(1), z.maximum(1000))),
      }),
    },
    output: z.object({ occurrences: z.array(isoTime) }),
    routes: [{ at: "POST /v1/preview" }],
    run: async (_, request: PreviewRequest) => ({
      occurrences: preview(request, Date.now()).map((at) => new Date(at)),
    }),
  }),
};

function preview(request: PreviewRequest, now: number): number[] {
  const { fields } = withCalendarText<PreviewRequest & Pick<NewNotification, "exceptions">>(request);
  const { recurrence, timezone, next_fire_at = now, ends_at = null, exceptions, count = DEFAULT_COUNT } = fields;
  const named = timezone === undefined ? undefined : parseZone(timezone);
  const start = parseInstant(next_fire_at, "next_fire_at", named);
  const endsAt = ends_at === null ? null : parseEnd(ends_at, "ends_at", named);
  const reading = readingFrom({ recurrence, zone: named ?? parseZone("UTC"), start, endsAt }, start.instant, now);
  const skipped = readExceptions(exceptions ?? [], reading);

  const times: number[] = [];
  for (let next = reading.inHand?.due ?? null; next !== null; next = reading.occurrences.after(next)) {
    if (!isSkipped(skipped, reading.occurrences, next) && times.push(next) === count) break;
  }
  return times;
}
