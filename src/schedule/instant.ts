import { InvalidInput } from "../input/invalid-input.ts";
import { quote, tidy } from "../input/text.ts";
import { toWallTime } from "./calendar.ts";
import { DAY, EARLIEST_TIME, HOUR, LATEST_TIME, MINUTE } from "./time.ts";
import { parseZone, type Zone } from "./zone.ts";

export interface ParsedInstant {
  instant: number;
  /** Set for a time without an offset. An instant alone cannot say "02:30 on the day the clocks skip it". */
  wall?: number;
}

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const EXAMPLE = "2027-01-31T09:00:00Z";

/** Reads epoch milliseconds, a Date or ISO 8601. A time without an offset is read in `zone`. */
export function parseInstant(value: number | string | Date, field: string, zone: Zone | undefined): ParsedInstant {
  if (typeof value === "number") return { instant: fromNumber(value, field) };

  const parsed = typeof value === "string" ? fromText(value, field, zone) : { instant: value.getTime() };
  if (Number.isNaN(parsed.instant)) {
    throw new InvalidInput(field, "is an invalid Date; check the value that it was made from");
  }
  if (parsed.instant < EARLIEST_TIME || parsed.instant > LATEST_TIME) {
    const cure = typeof value === "string" ? "check the year" : "make the Date from epoch milliseconds";
    throw new InvalidInput(field, `is not between March 1973 and the year 9999; ${cure}`);
  }
  return parsed;
}

/** Such as `2027-01-31`. */
export function isDateOnly(value: unknown): boolean {
  return typeof value === "string" && /^\s*\d{4}-\d\d-\d\d\s*$/.test(value);
}

/** For the end of something. A date includes all of that day, in `zone` or else in UTC. */
export function parseEnd(value: number | string | Date, field: string, zone: Zone | undefined): number {
  if (!isDateOnly(value)) return parseInstant(value, field, zone).instant;
  const clock = zone ?? parseZone("UTC");
  return Math.min(clock.toInstant((parseInstant(value, field, clock).wall ?? 0) + DAY) - 1, LATEST_TIME);
}

function fromNumber(value: number, field: string): number {
  const refusal = (problem: string) => new InvalidInput(field, `${value} ${problem}`);
  if (!Number.isFinite(value) || value <= 0)
    throw refusal("is not a time; give epoch milliseconds, as Date.now() does");
  if (value < EARLIEST_TIME) throw refusal("looks like seconds; multiply by 1000 to give epoch milliseconds");
  if (value > LATEST_TIME * 1000) throw refusal("looks like nanoseconds; divide by 1000000 to give epoch milliseconds");
  if (value > LATEST_TIME) throw refusal("looks like microseconds; divide by 1000 to give epoch milliseconds");
  if (!Number.isInteger(value)) throw refusal("has a fraction; round it to whole epoch milliseconds");
  return value;
}

function fromText(value: string, field: string, zone: Zone | undefined): ParsedInstant {
  const text = tidy(value, field, 100);
  const refusal = (problem: string) => new InvalidInput(field, `${quote(text)} ${problem}`);
  if (/^\d{9,}$/.test(text)) throw refusal("is a number in a string; give epoch milliseconds without quotes");

  const match = ISO_8601.exec(text.toUpperCase());
  if (!match) throw refusal(`is not an ISO 8601 time; write it as ${EXAMPLE}, or give epoch milliseconds`);

  const [, date, time = "00:00", seconds = "00", fraction = "", offsetText] = match;
  const wholeSeconds = toWallTime(`${date}T${time}:${seconds}`);
  if (wholeSeconds === null) throw refusal("is a date or time that does not exist; check the month, day and hour");
  const wall = wholeSeconds + Number(fraction.padEnd(3, "0").slice(0, 3));

  if (offsetText === undefined) {
    if (!zone) throw refusal(`has no offset; add one, as in ${EXAMPLE}, or set timezone`);
    return { instant: zone.toInstant(wall), wall };
  }
  const offset = readOffset(offsetText);
  if (offset === null) throw refusal("has an impossible offset; use Z, or one such as +05:30");
  return { instant: wall - offset };
}

function readOffset(text: string): number | null {
  const digits = text.slice(1).replace(":", "");
  const [hours, minutes] = [Number(digits.slice(0, 2)), Number(digits.slice(2))];
  if (hours > 23 || minutes > 59) return null;
  return (text.startsWith("-") ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
}
