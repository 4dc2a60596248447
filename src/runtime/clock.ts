export interface Clock {
  /** The later of the scheduled and the real time at which the invocation began. */
  readonly startedAt: number;
  now(): number;
}

/** A clock that runs on from `scheduledTime` if that lies ahead, so that a future tick can be played. */
export function startClock(scheduledTime: number): Clock {
  const realStart = Date.now();
  const lead = Math.max(0, Math.ceil(scheduledTime) - realStart);
  return { startedAt: realStart + lead, now: () => Date.now() + lead };
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

export class TimedOut extends Error {
  override readonly name = "TimedOut";
}

/** Aborts `work` after `ms`, and rejects with `TimedOut` even if it ignores the signal. */
export async function withTimeout<T>(ms: number, work: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const controller = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new TimedOut(`no answer within ${ms} ms`);
      reject(error);
      controller.abort(error);
    }, ms);
  });
  try {
    return await Promise.race([expiry, work(controller.signal)]);
  } finally {
    if (timer !== undefined) clearTimeout(timer);
  }
}
