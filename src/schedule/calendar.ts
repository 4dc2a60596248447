/** In the order of `Date.getUTCDay`. */
export const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/** Reads "2024-02-29T09:00:00" as a wall time, or gives null if there is no such date or time. */
export function toWallTime(dateTime: string): number | null {
  const wall = Date.parse(`${dateTime}Z`);
  // Date.parse rolls February 30 over into March, so the result has to read back the same.
  return !Number.isNaN(wall) && new Date(wall).toISOString().startsWith(dateTime) ? wall : null;
}

/** The most days that a month (1 to 12) ever has. */
export function longestMonth(month: number): number {
  const leapYear = 2000;
  return new Date(Date.UTC(leapYear, month, 0)).getUTCDate();
}
