import { type Listener, listen } from "./loopback.ts";

/**
 * How Queues scale, as far as Cloudflare documents it: they start with one consumer, and look again only when a batch
 * has ended. Each batch that ends with messages waiting allows one more consumer, so their number at most doubles.
 */
export interface QueueModel extends Listener {
  /** Starts handing messages to `consume`, one a batch. */
  start(consume: () => Promise<unknown>): void;
  /** Takes no more messages, and waits for the batches under way. */
  stop(): Promise<void>;
  /** When this many consumers were first running at once, by `performance.now()`. */
  readonly reachedAt: Map<number, number>;
}

export async function startQueueModel(maxConcurrency: number): Promise<QueueModel> {
  const running = new Set<Promise<unknown>>();
  const reachedAt = new Map<number, number>();
  let consume: (() => Promise<unknown>) | undefined;
  let waiting = 0;
  let allowed = 1;

  function dispatch(): void {
    while (consume && waiting > 0 && running.size < allowed) {
      waiting -= 1;
      const batch = consume().finally(() => {
        running.delete(batch);
        if (waiting > 0) allowed = Math.min(allowed + 1, maxConcurrency);
        dispatch();
      });
      running.add(batch);
      if (!reachedAt.has(running.size)) reachedAt.set(running.size, performance.now());
    }
  }

  const listener = await listen((request, response) => {
    waiting += Number(request.url?.slice(1));
    response.writeHead(204).end();
    dispatch();
  });
  return {
    ...listener,
    reachedAt,
    start(given) {
      consume = given;
    },
    async stop() {
      consume = undefined;
      await Promise.all(running);
    },
  };
}
