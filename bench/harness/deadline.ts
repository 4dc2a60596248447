import { setTimeout as sleep } from "node:timers/promises";

const POLL_EVERY_MS = 50;

export async function within<Result>(ms: number, what: string, work: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Gave up on ${what} after ${ms / 1000} s`)), ms).unref();
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

export async function waitUntil(ms: number, what: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + ms;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error(`Gave up on ${what} after ${ms / 1000} s`);
    await sleep(POLL_EVERY_MS);
  }
}
