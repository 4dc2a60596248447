/** The asynchronous work that a loop has started, and a way to sleep until any of it ends. */
export class Tasks {
  /** The first error that a task threw. */
  failure: { error: unknown } | undefined;
  #running = 0;
  #ended = false;
  #wake: (() => void) | undefined;

  get idle(): boolean {
    return this.#running === 0;
  }

  start(task: () => Promise<unknown>): void {
    this.#running += 1;
    task()
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => {
        this.#running -= 1;
        this.wake();
      });
  }

  wake(): void {
    this.#ended = true;
    this.#wake?.();
  }

  /** Resolves when a task has ended or `wake` has been called since the last call, or after `ms`. */
  async changed(ms: number): Promise<void> {
    if (!this.#ended) {
      let timer: ReturnType<typeof setTimeout> | null = null;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (ms < Infinity) timer = setTimeout(resolve, Math.max(1, ms));
      });
      clearTimeout(timer);
    }
    this.#ended = false;
  }
}
