import { DAY, HOUR, MINUTE, SECOND, toIso } from "../schedule/time.ts";
import type { Zone } from "../schedule/zone.ts";
import { COUNT_LIMIT } from "../store/monitoring/waiting.ts";

const UNITS = [
  ["day", DAY],
  ["hour", HOUR],
  ["minute", MINUTE],
] as const;

export function number(value: number): string {
  return value.toLocaleString("en-US");
}

/** A count that stopped at its limit is shown as "1,000+". */
export function capped(count: number): string {
  return `${number(count)}${count >= COUNT_LIMIT ? "+" : ""}`;
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** For a figure in a table or on an axis: `450 ms`, `12 s`, `1.5 h`. */
export function shortDuration(ms: number): string {
  const inUnits = (size: number, name: string) => `${number(Math.round((ms / size) * 10) / 10)} ${name}`;
  if (ms < SECOND) return `${Math.round(ms)} ms`;
  if (ms < MINUTE) return inUnits(SECOND, "s");
  if (ms < HOUR) return inUnits(MINUTE, "min");
  return ms < DAY ? inUnits(HOUR, "h") : inUnits(DAY, "d");
}

/** For a sentence: `in 5 minutes`, `3 hours ago`. */
export function relative(time: number, now: number): string {
  const distance = Math.abs(time - now);
  const [unit, size] = UNITS.find(([, length]) => distance >= 1.5 * length) ?? ["minute", MINUTE];
  if (distance < MINUTE) return time > now ? "shortly" : "just now";
  const span = counted(Math.round(distance / size), unit);
  return time > now ? `in ${span}` : `${span} ago`;
}

/** `2027-01-01 09:00:00 UTC`: the zone of the logs, and the only one that a server can be sure of. */
export function utc(time: number): string {
  return toIso(time).replace(/T(.{8}).*/, " $1 UTC");
}

/** `Mon 2027-01-04 10:00:00`, on the clocks of `zone`. */
export function local(time: number, zone: Zone): string {
  const wall = new Date(zone.toWall(time));
  return `${wall.toUTCString().slice(0, 3)} ${wall.toISOString().replace(/T(.{8}).*/, " $1")}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
