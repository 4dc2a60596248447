import { InvalidInput } from "../input/invalid-input.ts";
import { quote, tidy } from "../input/text.ts";
import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

const MAX_DURATION_DAYS = 3660;
const MAX_BACKOFF_STEPS = 20;
const MAX_BACKOFF_STEP_DAYS = 30;

const UNITS: readonly (readonly [names: RegExp, size: number])[] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/, HOUR],
  [/^(d|days?)$/, DAY],
  [/^(w|wks?|weeks?)$/, 7 * DAY],
];

const TERM = /(\d+(?:\.\d+)?) ?([a-z]+)(?: and (?=\d)| )?/gy;

/** Reads "15m", "2 hours" or "1h30m" as milliseconds. A day is always 24 hours. */
export function parseDuration(text: string, field: string): number {
  const duration = tidy(text, field, 100).toLowerCase();
  const terms = [...duration.matchAll(TERM)];
  if (terms.length === 0 || terms.map(([term]) => term).join("") !== duration) {
    throw new InvalidInput(field, `${quote(duration)} is not a duration; give a number and a unit, as in 15m or 1h30m`);
  }

  let total = 0;
  let previousSize = Infinity;
  for (const [, amount, unit = ""] of terms) {
    const size = sizeOf(unit, field);
    // Otherwise "1m 5m 30m", a list without its commas, would pass for 36 minutes.
    if (size >= previousSize) {
      throw new InvalidInput(
        field,
        `${quote(duration)} is not one duration; give each unit once, largest first, as in 1h30m`,
      );
    }
    total += Number(amount) * size;
    previousSize = size;
  }

  if (total > MAX_DURATION_DAYS * DAY) {
    throw new InvalidInput(field, `${quote(duration)} is too long; use ${MAX_DURATION_DAYS} days or less`);
  }
  return Math.round(total);
}

/** Reads retry steps such as "5m,1h,12h" as milliseconds. */
export function parseBackoff(text: string, field: string): number[] {
  const steps = tidy(text, field, 500).replace(/,$/, "").split(",");
  if (steps.length > MAX_BACKOFF_STEPS) {
    throw new InvalidInput(field, `has ${steps.length} steps; use ${MAX_BACKOFF_STEPS} or fewer`);
  }
  return steps.map((step) => {
    if (step.trim() === "") throw new InvalidInput(field, "has an empty step; list durations, as in 5m,1h,12h");
    const delay = parseDuration(step, field);
    if (delay > MAX_BACKOFF_STEP_DAYS * DAY) {
      throw new InvalidInput(
        field,
        `the step ${quote(step.trim())} is too long; use ${MAX_BACKOFF_STEP_DAYS} days or less`,
      );
    }
    return delay;
  });
}

function sizeOf(unit: string, field: string): number {
  const size = UNITS.find(([names]) => names.test(unit))?.[1];
  if (size === undefined) {
    throw new InvalidInput(field, `${quote(unit)} is not a unit of fixed length; use ms, s, m, h, d or w`);
  }
  return size;
}
