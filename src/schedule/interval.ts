import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { parseDuration } from "./duration.ts";
import { MINUTE } from "./time.ts";

/** A fixed stretch of real time, counted from the start of the series. */
export interface Interval {
  kind: "interval";
  every: number;
}

const BARE_UNIT = /^(second|minute|hour|day|week)$/i;
const CALENDAR_WORDS = /\b(at|on)\b|month|year|week(day|end)|\b(mon|tue|wed|thu|fri|sat|sun)/i;

/** Reads what follows "every": "15m", "2 hours", "hour". */
export function parseInterval(text: string): Interval {
  if (CALENDAR_WORDS.test(text)) {
    throw new InvalidInput(
      "recurrence",
      `${quote(`every ${text}`)} is not a fixed length of time; use cron (0 9 * * mon) or an RRULE (FREQ=MONTHLY)`,
    );
  }
  const every = parseDuration(BARE_UNIT.test(text) ? `1 ${text}` : text, "recurrence");
  if (every < MINUTE) {
    throw new InvalidInput(
      "recurrence",
      `${quote(`every ${text}`)} is more often than ticks run; use every 1m or longer`,
    );
  }
  return { kind: "interval", every };
}

/** `after` is `start - 1` or later. */
export function nextInterval({ every }: Interval, start: number, after: number): number {
  return start + (Math.floor((after - start) / every) + 1) * every;
}
