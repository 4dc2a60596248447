import { InvalidInput } from "../input/invalid-input.ts";
import { LATEST_TIME } from "../schedule/time.ts";
import { parseJson } from "./json.ts";
import type { CurrentRow } from "./row.ts";

/**
 * Triggers refuse these values, but a row may be older than the triggers, or have come in with an imported database.
 * The rest of a tick relies on this check.
 */
export function findUnusableValue(
  row: Pick<CurrentRow, "occurrence_at" | "channels"> & { bad_column: string | null },
): InvalidInput | undefined {
  const { occurrence_at, channels, bad_column } = row;
  if (!isTime(occurrence_at))
    return new InvalidInput("occurrence_at", "was not epoch milliseconds, and has been cleared");
  if (!Array.isArray(parseJson(channels))) return new InvalidInput("channels", "is not a JSON array");
  if (bad_column === null) return undefined;
  return new InvalidInput(bad_column, bad_column === "data" ? "is not JSON" : "must be text, not a blob");
}

export function isTime(value: unknown): boolean {
  return typeof value === "number" && value >= 0 && value <= LATEST_TIME;
}
