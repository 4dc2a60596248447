export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Bounds of a plausible time in epoch milliseconds: 1973 to 9999. Any present-day time in seconds is below them. */
export const EARLIEST_TIME = 100_000_000_000;
export const LATEST_TIME = 253_402_300_799_999;

export function startOfMinute(time: number): number {
  return Math.floor(time / MINUTE) * MINUTE;
}

export function toIso(time: number): string {
  return new Date(time).toISOString();
}

/** Cloudflare starts a Worker's cron at a fixed point of each minute, `offsetMs` into it. */
export function nextTickAfter(time: number, offsetMs = 0): number {
  return startOfMinute(time - offsetMs) + offsetMs + MINUTE;
}

/** Whether a Cron Trigger is one of the spellings of `* * * * *`. */
export function isEveryMinute(cron: string): boolean {
  return /^\s*(\*|\*\/1|0\/1|0-59)(\s+(\*|\*\/1)){4}\s*$/.test(cron);
}
