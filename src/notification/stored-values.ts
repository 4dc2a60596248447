import { InvalidInput } from "../input/invalid-input.ts";
import { LATEST_TIME } from "../schedule/time.ts";
import { parseJson } from "./json.ts";
import type { ClaimedRow } from "./row.ts";

/**
 * Triggers refuse these values, but a row may be older than the triggers, or have come in with an imported database.
 * The rest of a tick relies on this check.
 */
export function findUnusableValue({
  occurrence_at,
  title,
  body,
  channels,
  data,
}: ClaimedRow): InvalidInput | undefined {
  if (!isTime(occurrence_at))
    return new InvalidInput("occurrence_at", "was not epoch milliseconds, and has been cleared");
  if (typeof title !== "string") return new InvalidInput("title", "must be text, not a blob");
  if (body !== null && typeof body !== "string") return new InvalidInput("body", "must be text, not a blob");
  if (!Array.isArray(parseJson(channels))) return new InvalidInput("channels", "is not a JSON array");
  if (data !== null && parseJson(data) === undefined) return new InvalidInput("data", "is not JSON");
  return undefined;
}

export function isTime(value: unknown): boolean {
  return typeof value === "number" && value >= 0 && value <= LATEST_TIME;
}
