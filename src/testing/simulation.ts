// Plays a Worker's invocations, one at a time, under the virtual clock.

import type { EmailTransport } from "../email/transport.ts";
import { WATCH_TRANSPORT } from "../email/transports/custom.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { Time } from "../operations/input/notification.ts";
import { type Database, openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { CALLS } from "../runtime/limits.ts";
import type { Placement } from "../runtime/placement.ts";
import { withSecrets } from "../runtime/secret-store.ts";
import { readSettings } from "../runtime/settings.ts";
import { MINUTE, SECOND, startOfMinute } from "../schedule/time.ts";
import { afterTick, beforeTick, recordIdleTick, setClock } from "./database.ts";
import { createTestEnv } from "./env.ts";
import { type Answerer, Network } from "./network.ts";
import { readNextWork, timeOfNextRun } from "./next-work.ts";
import { watchTransport } from "./transport.ts";
import { replaceMembers, VirtualTime } from "./virtual-time.ts";

/** What `createWorker` or `wrap` returns, or a default export of your own that passes `scheduled` on to that. */
export interface TestedWorker<Bindings> {
  /** Called for each tick. */
  scheduled?(controller: ScheduledController, env: Bindings, context: ExecutionContext): unknown;
  /** Needed for `fetch`, `bounce`, `complain` and `unsubscribe`. */
  fetch?(request: never, env: Bindings, context: ExecutionContext): Response | Promise<Response>;
}

/** For `createTestQueue`. Only a default export that you wrote by hand needs `database`, `tablePrefix` and `basePath`. */
export interface TestQueueOptions<Bindings = Env> extends Placement<Bindings> {
  /** Where the clock starts: a Date, epoch milliseconds or ISO 8601. By default, at the next whole minute. */
  now?: Time;
  /** Settings and secrets to use in place of those in `env`, such as `{ POLL_INTERVAL_MS: 1000 }`. */
  settings?: Record<string, unknown>;
  /** Answers the requests that go neither to Slack nor to Resend. If it answers nothing, they get a 200. */
  fetch?: Answerer;
  /** The `cron` that your scheduled handler is given, if it tests for another spelling than `* * * * *`. */
  cron?: string;
  /** The second of each minute at which ticks start, from 0 to 59. By default 0. In production it can be any. */
  cronSecond?: number;
}

/** The clock and `fetch` are globals, so two simulations cannot run at once. */
let isRunning = false;

export class Simulation {
  /** Between invocations. A tick that outlasts an `advance` is played to its end, and does not move this. */
  now: number;
  readonly env: Env;
  readonly network: Network;
  readonly logs: ({ event: string } & Record<string, unknown>)[] = [];
  readonly #worker: TestedWorker<Env>;
  readonly #cron: string;
  readonly #offsetMs: number;
  readonly #time: VirtualTime;
  readonly #db: Database;
  /** A tick is owed whatever the database holds: the first, which registers jobs, and any that may raise an alert. */
  #owedAt: number;
  /** Of the invocation that is running. */
  #d1CallsLeft = Infinity;

  constructor(
    worker: TestedWorker<Env>,
    env: Env,
    placement: Placement,
    start: number,
    { settings = {}, fetch, cron = "* * * * *", cronSecond = 0 }: TestQueueOptions,
  ) {
    if (!Number.isInteger(cronSecond) || cronSecond < 0 || cronSecond > 59)
      throw new InvalidInput("cronSecond", "must be a whole number from 0 to 59");
    this.#offsetMs = cronSecond * SECOND;
    this.now = start;
    this.env = createTestEnv(
      env,
      { ...settings, [WATCH_TRANSPORT]: (given: EmailTransport) => watchTransport(given, this.network) },
      {
        mayCall: () => this.#countD1Call(),
        called: (call) => this.#time.track(call),
      },
    );
    this.#worker = worker;
    this.#cron = cron;
    this.#time = new VirtualTime(start, { timeoutMs: readSettings(this.env).channelTimeoutMs });
    this.network = new Network(this.#time, fetch);
    this.#db = openDatabase(env, placement);
    this.#owedAt = start;
  }

  run<Result>(code: (env: Env, context: ExecutionContext) => Result | Promise<Result>): Promise<Result> {
    return alone(() => this.#invoke(this.now, code));
  }

  advance(ms: number): Promise<void> {
    return alone(async () => {
      const { pollIntervalMs, alertChannels } = readSettings(await withSecrets(this.env));
      const timetable = { offsetMs: this.#offsetMs, pollIntervalMs };
      const until = this.now + ms;
      let work = await this.#db.run(readNextWork());
      for (let from = this.now; ; ) {
        const time = timeOfNextRun({ ...work, otherAt: Math.min(work.otherAt, this.#owedAt) }, from, timetable);
        if (time > until) break;
        const linesBefore = this.logs.length;
        await this.#db.run(beforeTick(time, pollIntervalMs !== undefined));
        await this.#tick(time);
        [, work] = await this.#db.run(together(afterTick(time), readNextWork()));
        // The next tick raises alerts for what this one found. A tick that found nothing logs only its summary.
        const mayAlert = alertChannels.length > 0 && this.logs.length > linesBefore + 1;
        this.#owedAt = mayAlert ? time + 1 : Infinity;
        // No run starts before this one has ended. A polling tick ends with a wait, during which it sent nothing.
        from = Math.max(time + 1, this.#time.now - (pollIntervalMs ?? 0));
      }
      this.now = until;
      // The current minute is left free, for a test that calls its scheduled handler itself.
      const idleAt = startOfMinute(until) - MINUTE + this.#offsetMs;
      await this.#db.run(together(setClock(until), recordIdleTick(idleAt)));
    });
  }

  async #tick(scheduledTime: number): Promise<void> {
    const controller = { scheduledTime, cron: this.#cron, noRetry() {} };
    const linesBefore = this.logs.length;
    await this.#invoke(scheduledTime, (env, context) => this.#worker.scheduled?.(controller, env, context));
    if (this.logs.slice(linesBefore).some(({ event }) => event === "tick.completed")) return;
    throw new InvalidInput(
      "worker",
      `ran no tick for the cron ${controller.cron}; have its scheduled handler await duebell's, with the env that it was given`,
    );
  }

  async #invoke<Result>(time: number, code: (env: Env, context: ExecutionContext) => Result | Promise<Result>) {
    const background: Promise<unknown>[] = [];
    const context = {
      waitUntil: (promise: Promise<unknown>) => void background.push(promise),
      passThroughOnException() {},
    };
    const restore = replaceMembers(globalThis, { fetch: this.network.fetch, console: this.#console() });
    this.#time.now = time;
    this.#d1CallsLeft = CALLS[readSettings(this.env).plan].d1Calls;
    try {
      return await this.#time.run(async () => {
        const result = await code(this.env, context as ExecutionContext);
        while (background.length > 0) await background.shift();
        return result;
      });
    } finally {
      this.#d1CallsLeft = Infinity;
      restore();
    }
  }

  /** Cloudflare has this limit, and local workerd does not. */
  #countD1Call(): void {
    if (--this.#d1CallsLeft < 0) throw new Error("Too many API requests by single Worker invocation.");
  }

  /** Keeps the lines that have an `event`, and prints any other. */
  #console() {
    const keepOr =
      (print: (...args: unknown[]) => void) =>
      (...args: [{ event?: string }?]) =>
        args[0]?.event ? this.logs.push({ ...args[0], event: args[0].event }) : print(...args);
    return new Proxy(console, {
      get: (real, name) =>
        name === "info" || name === "warn" || name === "error" ? keepOr(real[name]) : Reflect.get(real, name),
    });
  }
}

async function alone<Result>(work: () => Promise<Result>): Promise<Result> {
  if (isRunning)
    throw new Error(
      "A test queue is still running. Await each of its calls, do not run such tests concurrently, and check that no earlier test timed out.",
    );
  isRunning = true;
  try {
    return await work();
  } finally {
    isRunning = false;
  }
}
