import { AsyncLocalStorage } from "node:async_hooks";
import { onTestFinished } from "vitest";
import { CALLS } from "../../src/runtime/limits.ts";
import { MINUTE, startOfMinute } from "../../src/schedule/time.ts";
import { fakeResend } from "../../src/testing/providers/resend.ts";
import { fakeSlack } from "../../src/testing/providers/slack.ts";
import { fakeReceiver } from "../../src/testing/providers/webhook.ts";
import { VirtualTime } from "../../src/testing/virtual-time.ts";
import { createWorker } from "../../src/worker.ts";
import { emptyDatabase, interceptD1, PLACEMENT, prefixed } from "./database.ts";

export { DAY, HOUR, MINUTE, SECOND } from "../../src/schedule/time.ts";

/** A Monday. It lies ahead of the real time, which SQL's own clock still tells. */
export const T0 = Date.parse("2090-01-02T09:00:00Z");
export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

const SETTINGS = {
  SCHEDULER_ENABLED: "true",
  SLACK_BOT_TOKEN: "xoxb-test",
  RESEND_API_KEY: "re_test",
  EMAIL_FROM: "bell@example.com",
  WEBHOOK_SECRET: SECRET,
  API_TOKEN: "test-token-of-some-length",
};

export const hook = (path = "ok", host = "hooks.example.com") => ({ type: "webhook", url: `https://${host}/${path}` });
export const slack = (channel = "C0123") => ({ type: "slack", channel });
export const email = (to = "ada@example.com") => ({ type: "email", to });

/** An answer that never comes, until the request is aborted. */
export const hang = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
export const status = (code, headers = {}, body = null) => new Response(body, { status: code, headers });

/** The invocation that the running code belongs to. Its timers stop if it is killed, and wait while it is frozen. */
export const currentInvocation = new AsyncLocalStorage();

function currentOwner() {
  const invocation = currentInvocation.getStore();
  return {
    get isStopped() {
      return Boolean(invocation?.killed || invocation?.frozen);
    },
    run: (callback) => currentInvocation.run(invocation, callback),
  };
}

const never = new Promise(() => {});
let uninstall;

/**
 * The real Worker on real, empty D1, in virtual time, with `fetch` answered by stand-ins for the providers. Nothing
 * leaves the process. `settings` override `env`, `options` go to `createWorker`, and `database` is used as it is.
 */
export async function createWorld({ settings = {}, options = {}, database } = {}) {
  uninstall?.();
  onTestFinished(() => uninstall?.());
  const d1 = database ?? (await emptyDatabase());
  const time = Object.assign(new VirtualTime(T0, { currentOwner }), {
    /** Jumps ahead at once. Timers that this passes fire late. */
    jumpTo: (at) => Object.assign(time, { now: Math.max(time.now, at) }),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  });
  const restoreTime = time.install();
  const worker = createWorker({ ...PLACEMENT, ...options });
  const db = interceptD1(d1, (_, proceed) => time.track(proceed()), prefixed);
  let nextTick = T0;
  let inserted = 0;

  const world = {
    time,
    worker,
    /** For a test's own statements: these do not pass `onD1`. */
    db,
    env: { ...SETTINGS, ...settings, NOTIFICATIONS_DB: interceptD1(d1, callD1) },
    slack: fakeSlack({ tokens: [SETTINGS.SLACK_BOT_TOKEN, "xoxb-acme"] }),
    resend: fakeResend({ apiKey: SETTINGS.RESEND_API_KEY }),
    receiver: fakeReceiver({ secret: SECRET }),
    /** Every fetch the Worker made, as `{ url, at }`, and every object it logged, with its `level`. */
    fetches: [],
    logs: [],
    /** Stand between the Worker and the world: to fail, delay or watch a call, or to act while it is in flight. */
    onFetch: (_request, proceed) => proceed(),
    onD1: (_call, proceed) => proceed(),

    /** Starts an invocation. Killed, it runs no further; frozen, it waits to be thawed. `done` settles with it. */
    start(handler) {
      const killed = Promise.withResolvers();
      const background = [];
      const context = { waitUntil: (promise) => background.push(promise), passThroughOnException() {} };
      const invocation = {
        d1Calls: 0,
        killed: false,
        frozen: undefined,
        kill() {
          invocation.killed = true;
          killed.resolve("killed");
        },
        freeze() {
          invocation.frozen ??= Promise.withResolvers();
        },
        thaw() {
          invocation.frozen?.resolve();
          invocation.frozen = undefined;
        },
      };
      const work = currentInvocation.run(invocation, async () => {
        const result = await handler(world.env, context);
        await Promise.all(background);
        return result;
      });
      invocation.done = Promise.race([work, killed.promise]);
      return invocation;
    },

    /** Starts the tick scheduled for `at`, by default the next minute that has had none. */
    startTick(at = Math.max(nextTick, startOfMinute(time.now)), cron = "* * * * *") {
      time.jumpTo(at);
      nextTick = Math.max(nextTick, startOfMinute(at) + MINUTE);
      return world.start((env, context) => worker.scheduled({ scheduledTime: at, cron, noRetry() {} }, env, context));
    },

    /** Runs a tick to its end, and gives its last `tick.*` line. */
    async tick(at, cron) {
      await time.until(world.startTick(at, cron).done);
      return world.logs.findLast(({ event }) => event.startsWith("tick."));
    },

    async ticks(count) {
      for (let tick = 0; tick < count; tick++) await world.tick();
    },

    /** Calls the Worker over HTTP, with the token, and waits for its background work too. */
    request(path, { method = "GET", json, body = JSON.stringify(json), headers = {} } = {}) {
      const usual = { authorization: `Bearer ${SETTINGS.API_TOKEN}`, "content-type": "application/json" };
      const request = new Request(`https://bell.example.com${PLACEMENT.basePath}${path}`, {
        method,
        body,
        headers: { ...usual, ...headers },
      });
      return time.until(world.start((env, context) => worker.fetch(request, env, context)).done);
    },

    async sql(text, ...params) {
      return (
        await db
          .prepare(text)
          .bind(...params)
          .all()
      ).results;
    },

    /** Inserts rows that are due at T0 and go to one webhook, unless they say otherwise. All need the same columns. */
    async insert(...rows) {
      const complete = rows.map((row) => ({
        id: `n${++inserted}`,
        title: "Hello",
        channels: [hook()],
        next_fire_at: T0,
        ...row,
      }));
      for (const [columns, alike] of Map.groupBy(complete, (row) => Object.keys(row).join())) {
        const values = columns.split(",").map((column) => `value ->> '${column}'`);
        for (let from = 0; from < alike.length; from += 1000) {
          const json = JSON.stringify(alike.slice(from, from + 1000));
          await world.sql(`INSERT INTO notifications (${columns}) SELECT ${values} FROM json_each(?)`, json);
        }
      }
    },

    /** SQL cannot see virtual time, but goes by the start of the latest tick. This brings that up to now. */
    setSqlClock: () =>
      world.sql(
        `INSERT INTO duebell_ticks (minute, run_id, cron, started_at)
         VALUES (coalesce((SELECT max(minute) FROM duebell_ticks), 0), '', '', ?)
         ON CONFLICT DO UPDATE SET started_at = excluded.started_at`,
        time.now,
      ),

    insertMany: (count, row) => world.insert(...Array.from({ length: count }, (_, index) => row(index))),
    row: async (id) => (await world.sql("SELECT * FROM notifications WHERE id = ?", id))[0],
    stateOf: async (id) => (await world.sql("SELECT * FROM duebell_status WHERE id = ?", id))[0],
    rows: () => world.sql("SELECT * FROM notifications ORDER BY id"),
    deadLetters: () => world.sql("SELECT * FROM dead_letters ORDER BY id"),
    deliveryLog: () => world.sql("SELECT * FROM delivery_log ORDER BY attempted_at, channel"),
    holds: () => world.sql("SELECT * FROM held_destinations ORDER BY lane"),
    events: (name) => world.logs.filter(({ event }) => event === name),
  };

  /** A killed invocation makes no further call and hears no answer; a frozen one does both once it is thawed. */
  async function asInvocation(call, hook, act) {
    const invocation = currentInvocation.getStore();
    const pass = () => (invocation?.killed ? never : invocation?.frozen?.promise);
    await pass();
    try {
      return await hook(call, act, invocation);
    } finally {
      await pass();
    }
  }

  /** Cloudflare limits an invocation's calls, and local workerd does not. */
  async function callD1(call, proceed) {
    const invocation = currentInvocation.getStore();
    const plan = /free/i.test(world.env.PLAN) ? "free" : "paid";
    if (invocation && ++invocation.d1Calls > CALLS[plan].d1Calls) {
      throw new Error("Too many API requests by single Worker invocation.");
    }
    return asInvocation(call, world.onD1, () => time.track(proceed()));
  }

  function provider({ hostname }) {
    if (hostname.endsWith("slack.com")) return world.slack;
    return hostname === "api.resend.com" ? world.resend : world.receiver;
  }

  const real = { fetch: globalThis.fetch, info: console.info, warn: console.warn, error: console.error };
  globalThis.fetch = (url, init) => {
    const request = new Request(url, init);
    const watched = (...args) => {
      world.fetches.push({ url: request.url, at: time.now });
      return world.onFetch(...args);
    };
    return asInvocation(request, watched, () => provider(new URL(request.url)).fetch(request));
  };
  for (const level of ["info", "warn", "error"]) {
    console[level] = (line, ...rest) =>
      line?.event ? world.logs.push({ ...line, level }) : real[level](line, ...rest);
  }
  uninstall = () => {
    uninstall = undefined;
    restoreTime();
    globalThis.fetch = real.fetch;
    Object.assign(console, { info: real.info, warn: real.warn, error: real.error });
  };
  return world;
}
