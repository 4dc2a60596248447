// When a fallback is sent. It stands by, with no status, while the other destinations are tried. Each time all of those
// have a status, it is found not to be needed, or is called, or goes on standing by. A call is stored as a deferral
// that has ended, so the row's next claim, which follows at once, sends it like any other destination.

import { InvalidInput } from "../../input/invalid-input.ts";
import { storedStatuses } from "../../notification/destination-status.ts";
import type { Destination, Route } from "./destinations.ts";
import { hasReachedAnybody, type Occurrence } from "./occurrence.ts";

export const NOT_NEEDED = "not_needed";

function delayOf({ route }: Destination): number | undefined {
  return route instanceof InvalidInput ? undefined : route.fallbackMs;
}

/**
 * The destinations that a fallback stands in for: those that are no fallback, or a quicker one. None for the others.
 */
function triedBefore(destination: Destination, { destinations }: Pick<Occurrence, "destinations">): Destination[] {
  const delay = delayOf(destination);
  return delay === undefined ? [] : destinations.filter((other) => (delayOf(other) ?? -1) < delay);
}

/** A fallback that is not to be sent in this attempt: it has not been called, or is no longer needed. */
export function standsBy(destination: Destination, occurrence: Occurrence): boolean {
  if (!isFallback(destination)) return false;
  return storedStatuses(occurrence.row)[destination.id]?.kind !== "deferred" || hasReachedAnybody(occurrence);
}

/** The fallbacks that have been neither sent nor refused, now that another destination has accepted. */
export function unneededFallbacks(occurrence: Occurrence): Destination[] {
  const { destinations, reached, statuses } = occurrence;
  if (!hasReachedAnybody(occurrence)) return [];
  const isOpen = (id: string) => !reached.has(id) && (statuses.get(id)?.kind ?? "deferred") === "deferred";
  return destinations.filter((one) => isFallback(one) && isOpen(one.id));
}

/** The fallbacks whose turn has come, and when that of the next will if nothing else changes. */
export function callFallbacks(occurrence: Occurrence, now: number): { called: Destination[]; nextCallAt: number } {
  const { destinations, reached, statuses, prepared } = occurrence;
  const waiting = prepared === "skipped" ? [] : destinations.filter(({ id }) => !reached.has(id) && !statuses.has(id));
  const called = waiting.filter((one) => now >= timeOf(one, occurrence) || othersHaveEnded(one, occurrence));
  const times = waiting.filter((one) => !called.includes(one)).map((one) => timeOf(one, occurrence));
  return { called, nextCallAt: Math.min(...times) };
}

/** For the record of a fallback's send. Undefined for any other destination. */
export function whyCalled(destination: Destination, occurrence: Occurrence): string | undefined {
  const others = triedBefore(destination, occurrence).map(({ id, type }) => {
    const status = occurrence.statuses.get(id);
    const code = status?.kind === "skipped" ? "bounced before" : status && "code" in status && status.code;
    return code ? `${type} (${code})` : type;
  });
  if (others.length === 0) return undefined;
  const why = othersHaveEnded(destination, occurrence) ? "could not be reached" : "had not accepted it in time";
  return `a fallback, used because ${others.join(" and ")} ${why}`;
}

export function whyNotNeeded({ destinations, reached }: Occurrence): string {
  const types = new Set(destinations.filter(({ id }) => reached.has(id)).map(({ type }) => type));
  return `${[...types].join(" and ") || "another destination"} accepted it`;
}

export function isFallback(destination: Destination): boolean {
  return delayOf(destination) !== undefined;
}

/** When a fallback is called at the latest. */
function timeOf(fallback: Destination, { row, window }: Pick<Occurrence, "row" | "window">): number {
  return window.opening(row.occurrence_at) + (delayOf(fallback) ?? 0);
}

/** Whether a suppressed destination may have a fallback in its place is checked with the fallback's own recipients. */
function othersHaveEnded(fallback: Destination, occurrence: Occurrence): boolean {
  const { row, statuses, backoff } = occurrence;
  const hasRetries = backoff[row.error_count] !== undefined;
  return triedBefore(fallback, occurrence).every(({ id }) => {
    const status = statuses.get(id);
    return status?.kind === "skipped" || (status?.kind === "failed" && (status.permanent || !hasRetries));
  });
}

/** The routes of the valid destinations that a send stands in for. */
export function routesReplacedBy({
  destination,
  occurrence,
}: {
  destination: Destination;
  occurrence: Occurrence;
}): Route[] {
  return triedBefore(destination, occurrence).flatMap(({ route }) => (route instanceof InvalidInput ? [] : route));
}
