// When a fallback is sent. It stands by, with no send, while the other destinations are tried. Once it is called it has
// a send like any other.

import { isHeld, NOT_NEEDED, SKIPPED_BY_PREPARE } from "../notification/send.ts";
import { SECOND } from "../schedule/time.ts";
import { areAlternatives, fallbackMsOf } from "../sends/destinations.ts";
import { changeSends, hasReachedAnybody, isPending, newSend, type Occurrence, type Part } from "./occurrence.ts";
import { hasRetries } from "./partial-success.ts";

/** A destination whose lane is open may be about to have its turn, as after a late tick or a crash. */
const LAST_CHANCE_MS = 5 * SECOND;

/** It also skips a destination whose address has been reached through another transport, even one that has failed. */
export function skipUnneededFallbacks(occurrence: Occurrence): Occurrence {
  if (!hasReachedAnybody(occurrence)) return occurrence;
  const reached = occurrence.parts.filter(({ send }) => send?.state === "delivered");
  const types = [...new Set(reached.map(({ destination }) => destination.type))];
  const error = `${types.join(" and ") || "another destination"} accepted it`;
  return changeSends(occurrence, ({ destination, send }) => {
    const isOwed = !send || isPending(send);
    const skip = (error: string) => ({
      ...newSend(occurrence.row, destination, "skipped"),
      error_code: NOT_NEEDED,
      error,
    });
    if ((isOwed || send.state === "failed") && reached.some((one) => areAlternatives(one.destination, destination)))
      return skip("another transport accepted it");
    return isOwed && fallbackMsOf(destination) !== undefined ? skip(error) : undefined;
  });
}

/** Calls each fallback whose time has come, or for which there is nothing left to wait for. */
export function callFallbacks(occurrence: Occurrence): Occurrence {
  const { row, parts, moment } = occurrence;
  if (parts.some(({ send }) => send?.error_code === SKIPPED_BY_PREPARE)) return occurrence;
  return changeSends(occurrence, (part) => {
    const { destination, send } = part;
    if (fallbackMsOf(destination) === undefined) return undefined;
    const others = triedBefore(part, occurrence);
    const isOtherNext = others.some((other) => isAboutToGo(other, occurrence));
    if (send)
      return send.state === "owed" && send.not_before && !isOtherNext ? { ...send, not_before: null } : undefined;

    if (moment.now < timeOfCall(part, occurrence) && !haveEnded(others, occurrence)) return undefined;
    return { ...newSend(row, destination, "owed"), not_before: isOtherNext ? moment.now + LAST_CHANCE_MS : null };
  });
}

/** When a fallback is called at the latest. */
export function timeOfCall({ destination }: Part, { row, window }: Occurrence): number {
  return window.opening(row.occurrence_at) + (fallbackMsOf(destination) ?? 0);
}

/** What the sender needs to know of a fallback: whom it stands in for, and what its record is to say. */
export function describeFallback(part: Part, occurrence: Occurrence) {
  const others = triedBefore(part, occurrence);
  if (others.length === 0) return { replaces: null, note: null };
  const names = others.map(({ destination: { type }, send }) => {
    const code =
      send?.error_code === "suppressed" ? "bounced before" : (send?.error_code ?? send?.lanes.find(isHeld)?.error_code);
    return code ? `${type} (${code})` : type;
  });
  const why = haveEnded(others, occurrence) ? "could not be reached" : "had not accepted it in time";
  return {
    replaces: others.flatMap(({ destination }) => destination.slots.slice(0, 1)),
    note: `a fallback, used because ${names.join(" and ")} ${why}`,
  };
}

/** The destinations that a fallback stands in for: those that are no fallback, or a quicker one. None for the others. */
export function triedBefore({ destination }: Part, { parts }: Occurrence): Part[] {
  const delay = fallbackMsOf(destination);
  return delay === undefined ? [] : parts.filter((other) => (fallbackMsOf(other.destination) ?? -1) < delay);
}

/** Whether a suppressed destination may have a fallback in its place is checked with the fallback's own recipients. */
function haveEnded(others: Part[], occurrence: Occurrence): boolean {
  const mayRetry = hasRetries(occurrence);
  return others.every(
    ({ send }) =>
      send?.state === "skipped" || (send?.state === "failed" && (send.failure !== "retryable" || !mayRetry)),
  );
}

function isAboutToGo({ send }: Part, { moment: { now } }: Occurrence): boolean {
  if (!send || !isPending(send) || (send.not_before ?? 0) > now) return false;
  return send.lanes.every((lane) => !isHeld(lane) && lane.not_before < now + LAST_CHANCE_MS);
}
