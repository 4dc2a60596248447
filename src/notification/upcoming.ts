// The occurrences that a row has ahead of it, and when each will go if nothing fails. It asks the same calendar as the planner.

import { InvalidInput } from "../input/invalid-input.ts";
import { nameOf } from "../schedule/occurrences.ts";
import { firstToGoAfter, positionAfter, readCalendar, skips, timeOf } from "./calendar.ts";
import type { CurrentRow } from "./row.ts";
import { expiryOf, readTiming, type Timed } from "./timing.ts";

export interface Ahead {
  /** Its name. */
  occurrence: string;
  /** When it will go. Null if it is skipped, or expires before its window opens. */
  at: number | null;
  /** What it is ordered by: `at`, or else the time that it would have had. */
  order: number;
  exception: "skipped" | "moved" | undefined;
}

export type Pending = Timed & Pick<CurrentRow, "next_fire_at" | "resumed_at">;

/**
 * It leaves out the occurrences that collapse into an earlier one. It ends where the row cannot be read, since the row
 * becomes a dead letter there.
 */
export function* occurrencesAhead(row: Pending, now: number): Generator<Ahead, undefined> {
  try {
    yield* readAhead(row, now);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
  }
}

function* readAhead(row: Pending, now: number): Generator<Ahead> {
  const { window, calendar: read } = readTiming(row, now);
  const calendar = read ?? readCalendar(row, now);
  let { due, time } = calendar;
  const goOnTo = (next: number | null) => {
    due = next;
    time = next === null ? null : timeOf(calendar, next);
  };
  if (due === null || time === null) return;

  let isInHand = true;
  const acceptedAt = row.has_begun && (row.last_fired_at ?? 0) >= row.occurrence_at ? row.last_fired_at : null;
  const passedAt = acceptedAt ?? (calendar.isSeries && time <= (row.resumed_at ?? 0) ? row.resumed_at : null);
  if (passedAt !== null) {
    goOnTo(firstToGoAfter(calendar, due, passedAt));
    isInHand = false;
  }

  for (; due !== null && time !== null && Math.min(due, time) <= (calendar.endsAt ?? Infinity); isInHand = false) {
    const occurrence = nameOf(calendar, due);
    if (!(isInHand && calendar.isExtra) && skips(calendar, due)) {
      if (time >= now) yield { occurrence, at: null, order: time, exception: "skipped" };
      goOnTo(calendar.after(due));
      continue;
    }
    const exception = timeOf(calendar, due) === due ? undefined : "moved";
    // A retry has moved `next_fire_at`.
    const at = window.opening(Math.max(time, now, isInHand && row.has_begun ? row.next_fire_at : 0));
    const expiresAt = expiryOf({ ...row, occurrence_at: time, replayed: isInHand ? row.replayed : 0 });
    if (at <= expiresAt) yield { occurrence, at, order: at, exception };
    else if (time >= now) yield { occurrence, at: null, order: time, exception };
    goOnTo(positionAfter(calendar, due, at <= expiresAt ? at : Math.max(expiresAt, now), at > expiresAt).next);
  }
}
