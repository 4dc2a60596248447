import { readCalendar } from "../notification/calendar.ts";
import { nameOf } from "../schedule/occurrences.ts";
import { LATEST_TIME, MINUTE, startOfMinute } from "../schedule/time.ts";
import type { Occurrence, Send } from "./occurrence.ts";
import type { Decision } from "./state.ts";

/**
 * An occurrence gets its follow-ups as it first goes in line or ends, and so whatever becomes of it. A replay gets none,
 * and nor does a row that is inserted again after it was delivered. `sends` are those that were stored.
 */
export function followUpsOf(occurrence: Occurrence, sends: Send[], goesOrEnds: boolean): Decision["followUps"] {
  const { row, followUps, calendar: read, window, moment } = occurrence;
  const isTime = goesOrEnds && sends.every(({ turn }) => turn === 0);
  if (followUps.length === 0 || !isTime || row.replayed || Object.keys(row.markers).length > 0) return undefined;

  const calendar = read ?? readCalendar(row, moment.now);
  // An edit, such as a new zone, may have put the occurrence in the past. It could not have gone before that edit.
  const isEditedLate = (calendar.isSeries || row.has_begun) && row.updated_at > row.occurrence_at + MINUTE;
  const dueToGoAt = window.opening(isEditedLate ? startOfMinute(row.updated_at) : row.occurrence_at);
  const ruleAt = calendar.isExtra ? row.occurrence_at : (calendar.due ?? row.occurrence_at);
  return {
    occurrence: nameOf(calendar, ruleAt),
    ruleAt,
    times: followUps.map((ms) => Math.min(dueToGoAt + ms, LATEST_TIME)),
  };
}
