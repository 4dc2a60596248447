import type { JobBudget } from "../job.ts";

/** A generous guess at what an effect and its marker cost. */
const CALLS_PER_EFFECT = 4;

/**
 * Starts effects in order, and only as many at once as the budget could see through. Otherwise a `Promise.all` over
 * a thousand would spend every call on beginning them, and finish none.
 */
export function effectQueue(budget: JobBudget): <Result>(effect: () => Promise<Result>) => Promise<Result> {
  const inFlight = new Set<Promise<unknown>>();
  let line: Promise<unknown> = Promise.resolve();

  return async (effect) => {
    const started = line.then(async () => {
      while (inFlight.size > 0 && budget.remainingCalls < CALLS_PER_EFFECT * (inFlight.size + 1)) {
        await Promise.race(inFlight);
      }
      const result = effect();
      const ended: Promise<unknown> = Promise.allSettled([result]).then(() => inFlight.delete(ended));
      inFlight.add(ended);
      // Wrapped, so that the next in line does not wait for it.
      return { result };
    });
    line = started;
    return (await started).result;
  };
}
