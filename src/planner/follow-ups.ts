import { readCalendar } from "../notification/calendar.ts";
import { nameOf } from "../schedule/occurrences.ts";
import { LATEST_TIME } from "../schedule/time.ts";
import type { Occurrence, Send } from "./occurrence.ts";
import type { Decision } from "./state.ts";

/**
 * An occurrence gets its follow-ups when the planner first looks at it, and so whatever becomes of it. A replay gets none,
 * and nor does a row that is inserted again after it was delivered. `sends` are those that were stored.
 */
export function followUpsOf(
  { row, followUps, calendar: read, window, moment }: Occurrence,
  sends: Send[],
): Decision["followUps"] {
  if (followUps.length === 0 || sends.length > 0 || row.replayed || Object.keys(row.markers).length > 0)
    return undefined;
  const calendar = read ?? readCalendar(row, moment.now);
  const dueToGoAt = window.opening(row.occurrence_at);
  return {
    occurrence: nameOf(calendar, calendar.isExtra ? row.occurrence_at : (calendar.due ?? row.occurrence_at)),
    times: followUps.map((ms) => Math.min(dueToGoAt + ms, LATEST_TIME)),
  };
}
