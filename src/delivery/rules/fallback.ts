// When a fallback is sent. It stands by, with no status, while the other destinations are tried. Each time all of those
// have a status, it is found not to be needed, or is called, or goes on standing by. One that is called joins the
// line of its lane, and is then sent like any other destination.

import { InvalidInput } from "../../input/invalid-input.ts";
import { type Deferral, inLine, NO_TURN_YET, standingsOf } from "../../notification/destination-status.ts";
import { SECOND } from "../../schedule/time.ts";
import type { Destination, Route } from "../../sends/destinations.ts";
import { hasReachedAnybody, type Occurrence } from "./occurrence.ts";

export const NOT_NEEDED = "not_needed";
/** The code of the deferral that says a fallback has been called. */
export const CALLED = "fallback";
/** A destination whose lane is open may be about to have its turn, as after a late tick or a crash. */
const LAST_CHANCE_MS = 5 * SECOND;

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
  return standingsOf(occurrence.row)[destination.id]?.kind !== "deferred" || hasReachedAnybody(occurrence);
}

/** The fallbacks that have been neither sent nor refused, now that another destination has accepted. */
export function unneededFallbacks(occurrence: Occurrence): Destination[] {
  const { destinations, reached, statuses } = occurrence;
  if (!hasReachedAnybody(occurrence)) return [];
  const isOpen = (id: string) => !reached.has(id) && (statuses.get(id)?.kind ?? "deferred") === "deferred";
  return destinations.filter((one) => isFallback(one) && isOpen(one.id));
}

/** The fallbacks whose turn has come, each with its new status, and when that of the next will if nothing else changes. */
export function callFallbacks(occurrence: Occurrence, now: number) {
  const { destinations, reached, statuses, prepared } = occurrence;
  const waiting = prepared === "skipped" ? [] : destinations.filter(({ id }) => !reached.has(id) && !statuses.has(id));
  const due = waiting.filter((one) => now >= timeOf(one, occurrence) || othersHaveEnded(one, occurrence));
  const times = waiting.filter((one) => !due.includes(one)).map((one) => timeOf(one, occurrence));

  const withCode = (code: string) =>
    destinations.filter(({ id }) => {
      const status = statuses.get(id);
      return status?.kind === "deferred" && status.code === code;
    });
  const isOtherNext = withCode(NO_TURN_YET).length > 0;
  const status: Deferral = isOtherNext
    ? { kind: "deferred", code: CALLED, until: now + LAST_CHANCE_MS }
    : inLine(CALLED);
  const called = [...due, ...(isOtherNext ? [] : withCode(CALLED))].map(({ id }) => [id, status] as const);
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
