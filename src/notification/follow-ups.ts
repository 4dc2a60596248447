// A row's `follow_ups`. As an occurrence begins, each becomes a row of its own.

import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { parseDuration } from "../schedule/duration.ts";
import { toIso } from "../schedule/time.ts";
import { parseJson } from "./json.ts";
import { parseInput } from "./parse-input.ts";
import { MOST_DESTINATIONS } from "./row.ts";

const MOST_FOLLOW_UPS = 5;
const LIST = `must be a list of up to ${MOST_FOLLOW_UPS}, such as [{"after": "30m"}]`;

export const followUps = z
  .array(
    z.strictObject({
      after: z.string(),
      title: z.nullish(z.string().check(z.refine((title) => /[^\s\0]/.test(title), "must not be empty"))),
      body: z.nullish(z.string()),
      channels: z.nullish(z.array(z.unknown()).check(z.minLength(1), z.maxLength(MOST_DESTINATIONS))),
    }),
    LIST,
  )
  .check(z.maxLength(MOST_FOLLOW_UPS, LIST));

/**
 * How long after its occurrence each one goes.
 * @throws InvalidInput if the stored text cannot be used.
 */
export function readFollowUps(json: string | null): number[] {
  if (json === null) return [];
  const { follow_ups } = parseInput(
    z.object({ follow_ups: followUps }),
    { follow_ups: parseJson(json) ?? "" },
    "follow_ups",
  );
  return follow_ups.map(({ after }, index) => {
    const field = `follow_ups[${index}].after`;
    const ms = parseDuration(after, field);
    if (ms === 0) throw new InvalidInput(field, "must be longer than zero, such as 30m");
    return ms;
  });
}

/** The id of what it follows, a "+", its number from 1, an "@" and the time of that occurrence. */
export function followUpId(id: string, index: number, occurrenceAt: number): string {
  return `${id}+${index + 1}@${toIso(occurrenceAt)}`;
}

export function parseFollowUpId(id: string): { follows: string; occurrence_at: number } | undefined {
  const [, follows, time = ""] = /^(.+)\+[1-5]@(\d{4}-[\d-]+T[\d:.]+Z)$/s.exec(id) ?? [];
  const occurrence_at = Date.parse(time);
  return follows && occurrence_at ? { follows, occurrence_at } : undefined;
}
