import { InvalidInput } from "../input/invalid-input.ts";
import { parseDuration } from "../schedule/duration.ts";

/**
 * Takes `fallback` off an entry of `channels`, so that no channel has to know of it.
 * @throws InvalidInput if it is not a duration.
 */
export function readFallback(whole: object, field: string): { entry: object; fallbackMs?: number } {
  const { fallback, ...entry } = whole as { fallback?: unknown };
  const given = fallback ?? "";
  if (typeof given !== "string") throw new InvalidInput(`${field}.fallback`, 'must be a duration, such as "5m"');
  return given.trim() === "" ? { entry } : { entry, fallbackMs: parseDuration(given, `${field}.fallback`) };
}
