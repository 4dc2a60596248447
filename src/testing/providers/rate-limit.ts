export interface Verdict {
  allowed: boolean;
  remaining: number;
  /** Whole seconds until there is room again, as `Retry-After` gives them. */
  resetSeconds: number;
}

/** Counts one request against a key's allowance. */
export type RateLimit = (key: string) => Verdict;

/** Allows `limit` requests in a window that opens with the first of them. */
export function fixedWindow(limit: number, windowMs: number, now: () => number): RateLimit {
  const windows = new Map<string, { openedAt: number; used: number }>();
  return (key) => {
    const time = now();
    let window = windows.get(key);
    if (!window || time >= window.openedAt + windowMs) {
      window = { openedAt: time, used: 0 };
      windows.set(key, window);
    }
    const allowed = window.used < limit;
    if (allowed) window.used++;
    return { allowed, remaining: limit - window.used, resetSeconds: toSeconds(window.openedAt + windowMs - time) };
  };
}

/** Allows one request every `intervalMs`, and lets an idle key save up `burst` of them. */
export function steadyRate(intervalMs: number, burst: number, now: () => number): RateLimit {
  const fullAgainAt = new Map<string, number>();
  return (key) => {
    const time = now();
    const debtMs = Math.max(0, (fullAgainAt.get(key) ?? time) - time);
    const spareMs = (burst - 1) * intervalMs - debtMs;
    if (spareMs < 0) return { allowed: false, remaining: 0, resetSeconds: toSeconds(-spareMs) };
    fullAgainAt.set(key, time + debtMs + intervalMs);
    return { allowed: true, remaining: Math.floor(spareMs / intervalMs), resetSeconds: 0 };
  };
}

function toSeconds(ms: number): number {
  return Math.ceil(ms / 1000);
}
