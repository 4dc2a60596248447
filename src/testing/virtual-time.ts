// Runs code under a clock that stands still while anything real is under way, and otherwise jumps to the next timer. So
// a tick that would wait fifty seconds for paced lanes and timeouts takes milliseconds. The globals are put back when
// the code has ended, whether they were the runtime's own or a test runner's fakes.

/** Taken as the module loads, which is before a test can fake them. */
const real = { setTimeout: globalThis.setTimeout.bind(globalThis), now: Date.now };

/** Above any id that the runtime gives out, so that `clearTimeout` can tell whose a timer is. */
let lastId = 2 ** 30;

/**
 * Only D1 is watched. The user's code may be waiting for something else that is real, such as KV or another Worker, so
 * before a timeout is let pass, that code gets this much real time: in a send or a hook, and in a job.
 */
const PATIENCE_MS = { send: 100, job: 500 };
/** The delivery loop wakes several times a second. If no timer is this near, only a job can be running. */
const LONG_JUMP_MS = 6000;

interface Timer {
  at: number;
  callback(): void;
  /** The real time until which it keeps the clock still. */
  patientUntil: number;
  owner: TimerOwner | undefined;
}

/** The invocation that set a timer, for tests that kill and freeze invocations. */
export interface TimerOwner {
  /** Its timers do not fire meanwhile. */
  readonly isStopped: boolean;
  run(callback: () => void): void;
}

export interface VirtualTimeOptions {
  /** The length of the timers that guard users' code. Without it, nothing real but what is tracked is waited for. */
  timeoutMs?: number;
  currentOwner?(): TimerOwner | undefined;
}

export class VirtualTime {
  now: number;
  /** How many requests the stand-ins are leaving unanswered on purpose. Nothing real is awaited for those. */
  hanging = 0;
  readonly #options: VirtualTimeOptions;
  readonly #timers = new Map<number, Timer>();
  readonly #underWay = new Set<Promise<void>>();
  #changes = 0;
  #changedAt = 0;
  #waiters = 0;
  #isPassing = false;

  constructor(now: number, options: VirtualTimeOptions) {
    this.now = now;
    this.#options = options;
  }

  /** Keeps the clock still until `promise`, which is real work, has settled. */
  track<Work extends PromiseLike<unknown>>(promise: Work): Work {
    const forget = () => {
      this.#underWay.delete(settled);
      this.#noteChange();
    };
    const settled = Promise.resolve(promise).then(forget, forget);
    this.#underWay.add(settled);
    return promise;
  }

  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    const uninstall = this.install();
    try {
      return await this.until(work());
    } finally {
      uninstall();
    }
  }

  /** Replaces the globals, and gives the function that puts them back. Time stands still until `until` is called. */
  install(): () => void {
    const restoreGlobals = replaceMembers(globalThis, this.#globals());
    const restoreSignals = replaceMembers(AbortSignal, { timeout: (ms: number) => this.#timeoutSignal(ms) });
    return () => {
      this.#waiters = 0;
      this.#timers.clear();
      restoreSignals();
      restoreGlobals();
    };
  }

  /** Lets time pass until `promise` has settled. */
  async until<Result>(promise: Promise<Result>): Promise<Result> {
    this.#waiters += 1;
    if (!this.#isPassing) void this.#pass();
    try {
      return await promise;
    } finally {
      this.#waiters -= 1;
    }
  }

  async #pass(): Promise<void> {
    this.#isPassing = true;
    while (this.#waiters > 0) {
      await Promise.all(this.#underWay);
      const changes = this.#changes;
      await new Promise((resolve) => real.setTimeout(resolve, 0));
      if (this.#waiters > 0 && this.#underWay.size === 0 && this.#changes === changes) this.#fireNextTimer();
    }
    this.#isPassing = false;
  }

  #fireNextTimer(): void {
    const timers = [...this.#timers].filter(([, { owner }]) => !owner?.isStopped).sort(([, a], [, b]) => a.at - b.at);
    const [id, next] = timers[0] ?? [];
    if (id === undefined || !next) return;
    // Each timeout that is still being given real time stands for a call that may yet answer, unless it is one that
    // hangs.
    const waiting = timers.filter(([, { patientUntil }]) => real.now() < patientUntil).length > this.hanging;
    const jobMayEnd =
      this.hanging === 0 && next.at - this.now >= LONG_JUMP_MS && real.now() < this.#changedAt + PATIENCE_MS.job;
    // A timer that is due already moves no time.
    if (this.#options.timeoutMs && next.at > this.now && (waiting || jobMayEnd)) return;
    this.#timers.delete(id);
    this.now = Math.max(this.now, next.at);
    if (next.owner) next.owner.run(next.callback);
    else next.callback();
  }

  #noteChange(): void {
    this.#changes += 1;
    this.#changedAt = real.now();
  }

  #addTimer(ms: number, isTimeout: boolean, callback: () => void): number {
    const patientUntil = isTimeout ? real.now() + PATIENCE_MS.send : 0;
    this.#timers.set(++lastId, {
      at: this.now + Math.ceil(ms),
      callback,
      patientUntil,
      owner: this.#options.currentOwner?.(),
    });
    this.#changes += 1;
    return lastId;
  }

  #timeoutSignal(ms: number): AbortSignal {
    const controller = new AbortController();
    this.#addTimer(ms, true, () => controller.abort(new DOMException("The operation timed out.", "TimeoutError")));
    return controller.signal;
  }

  #globals() {
    const now = () => this.now;
    const { clearTimeout } = globalThis;
    return {
      Date: new Proxy(Date, {
        construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
        get: (target, name) => (name === "now" ? now : Reflect.get(target, name)),
      }),
      setTimeout: (callback: (...args: unknown[]) => void, ms = 0, ...args: unknown[]) => {
        // The engine sets a timer of just this length around each send and hook.
        const id = this.#addTimer(ms, ms === this.#options.timeoutMs, () => callback(...args));
        // Node's own code expects an object with these methods.
        const handle: object = { ref: () => handle, unref: () => handle, refresh: () => handle, valueOf: () => id };
        return handle;
      },
      clearTimeout: (handle: Parameters<typeof clearTimeout>[0]) => {
        if (Number(handle) > 2 ** 30) this.#timers.delete(Number(handle));
        else clearTimeout(handle);
      },
    };
  }
}

/** Gives the function that puts them back. */
export function replaceMembers(target: object, replacements: Record<string, unknown>): () => void {
  const originals = Object.keys(replacements).map((name) => [name, Reflect.get(target, name)]);
  Object.assign(target, replacements);
  return () => void Object.assign(target, Object.fromEntries(originals));
}
