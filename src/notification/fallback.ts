import { parseDuration } from "../schedule/duration.ts";
import { BUILT_IN_CHANNELS } from "./address.ts";

/**
 * Takes `fallback` off an entry of `channels`, so that no channel has to know of it. A custom channel may have a field
 * of that name for its own purposes, so there it counts only if it starts with a digit.
 * @throws InvalidInput if it is not a duration.
 */
export function readFallback(entry: { type: string }, field: string): { entry: object; fallbackMs?: number } {
  const { fallback, ...rest } = entry as { type: string; fallback?: unknown };
  if (typeof fallback !== "string" || fallback.trim() === "") return { entry };
  if (!BUILT_IN_CHANNELS.has(entry.type) && !/^\s*\d/.test(fallback)) return { entry };
  return { entry: rest, fallbackMs: parseDuration(fallback, `${field}.fallback`) };
}
