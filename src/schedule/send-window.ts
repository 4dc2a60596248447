import { InvalidInput } from "../input/invalid-input.ts";
import { quote, tidy } from "../input/text.ts";
import { WEEKDAYS } from "./calendar.ts";
import { DAY, HOUR, MINUTE } from "./time.ts";
import { nextByRealTime } from "./wall-clock.ts";
import type { Zone } from "./zone.ts";

export interface SendWindow {
  /** The days on which it opens, at least one; 0 is Sunday. */
  days: readonly number[];
  /** Milliseconds from midnight to the start of its first minute. */
  opens: number;
  /** Milliseconds from that same midnight to the end of its last minute: more than a day if it runs overnight. */
  closes: number;
}

/** A window of a few minutes would take years to be open for a day, so time is counted for this many openings only. */
const MOST_OPENINGS = 60;
const WINDOW = /^(?:([a-z,-]+) )?(\d\d?:\d\d)-(\d\d?:\d\d)$/;

/** Reads "08:00-21:00", "mon-fri 09:00-17:00" or "fri,sat 22:00-06:00". Both ends are inclusive. */
export function parseSendWindow(text: string, field = "send_window"): SendWindow {
  const window = tidy(text, field, 200)
    .toLowerCase()
    .replace(/ ?[-–—] ?/g, "-")
    .replace(/ ?, ?/g, ",");
  const [, days = "sun-sat", first, last] = WINDOW.exec(window) ?? [];
  if (first === undefined || last === undefined) {
    throw new InvalidInput(
      field,
      `${quote(window)} is not a window; give one range of 24-hour times, as in 08:00-21:00 or mon-fri 09:00-17:00`,
    );
  }

  const opens = parseTimeOfDay(first, field);
  const lastMinute = parseTimeOfDay(last === "24:00" ? "23:59" : last, field);
  return {
    days: [...new Set(days.split(",").flatMap((range) => parseDayRange(range, field)))],
    opens,
    closes: lastMinute + MINUTE + (lastMinute < opens ? DAY : 0),
  };
}

/** `time` itself if the window is open then; otherwise the first instant at which it is. */
export function nextOpening(window: SendWindow, zone: Zone, time: number): number {
  return nextByRealTime((wall) => firstOpenWall(window, wall + 1), zone, time - 1) ?? time;
}

/** For a time at which the window is open: its last open moment. If the clocks change before that, the last on these. */
export function lastOpen(window: SendWindow, zone: Zone, time: number): number {
  const offset = zone.toWall(time) - time;
  const alreadyOpen = (time + offset - window.opens) % DAY;
  let [same, changed] = [time, time + Math.max(0, window.closes - window.opens - alreadyOpen - 1)];
  if (zone.toWall(changed) - changed === offset) return changed;
  while (changed - same > 1) {
    const middle = Math.floor((same + changed) / 2);
    if (zone.toWall(middle) - middle === offset) same = middle;
    else changed = middle;
  }
  return same;
}

/** When the window will have been open for `ms` since `time`. It may be an hour out across a change of the clocks. */
export function afterOpenFor(window: SendWindow, zone: Zone, time: number, ms: number): number {
  let [reached, left] = [time, ms];
  for (let openings = 0; left > 0 && openings < MOST_OPENINGS; openings++) {
    const opening = nextOpening(window, zone, reached);
    const alreadyOpen = (zone.toWall(opening) - window.opens) % DAY;
    const stretch = Math.min(left, Math.max(1, window.closes - window.opens - alreadyOpen));
    reached = opening + stretch;
    left -= stretch;
  }
  return reached;
}

function firstOpenWall({ days, opens, closes }: SendWindow, from: number): number | null {
  const today = Math.floor(from / DAY) * DAY;
  // Yesterday's window may still be open overnight.
  for (let midnight = today - DAY; midnight <= today + 7 * DAY; midnight += DAY) {
    if (from < midnight + closes && days.includes(new Date(midnight).getUTCDay())) {
      return Math.max(from, midnight + opens);
    }
  }
  return null;
}

function parseTimeOfDay(text: string, field: string): number {
  const [hours = 0, minutes = 0] = text.split(":").map(Number);
  if (hours > 23 || minutes > 59) throw new InvalidInput(field, `${text} is not a time of day; use 00:00 to 23:59`);
  return hours * HOUR + minutes * MINUTE;
}

function parseDayRange(range: string, field: string): number[] {
  const [first = -1, last = first, ...extra] = range.split("-").map(weekdayNumber);
  if (first < 0 || last < 0 || extra.length > 0) {
    throw new InvalidInput(
      field,
      `${quote(range)} is not a day or a range of days; use names, as in mon-fri or sat,sun`,
    );
  }
  return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => (first + index) % 7);
}

function weekdayNumber(name: string): number {
  return name.length < 3 ? -1 : WEEKDAYS.findIndex((weekday) => weekday.startsWith(name));
}
