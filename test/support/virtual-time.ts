import { AsyncLocalStorage } from "node:async_hooks";

const real = { now: Date.now, setTimeout: globalThis.setTimeout, clearTimeout: globalThis.clearTimeout };
const turn = () => new Promise((resolve) => real.setTimeout.call(globalThis, resolve, 0));

/** The invocation that the running code belongs to. Its timers stop if it is killed, and wait while it is frozen. */
export const currentInvocation = new AsyncLocalStorage();

/**
 * Replaces the clock and timers. Time stands still until `until` is waiting, and then jumps from timer to timer
 * whenever nothing real, such as a D1 call, is under way. So a tick of fifty seconds takes a fraction of one.
 */
export function installVirtualTime(start) {
  const timers = new Map();
  const underWay = new Set();
  let now = start;
  let lastId = 0;
  let activity = 0;
  let waiters = 0;
  let pumping = false;

  Date.now = () => now;
  globalThis.setTimeout = (callback, ms = 0) => {
    activity += 1;
    timers.set(++lastId, { at: now + ms, callback, invocation: currentInvocation.getStore() });
    return lastId;
  };
  globalThis.clearTimeout = (id) => timers.delete(id);

  function fireNextTimer() {
    let next;
    for (const [id, timer] of timers) {
      if (timer.invocation?.killed) timers.delete(id);
      else if (!timer.invocation?.frozen && (!next || timer.at < next.at)) next = { id, ...timer };
    }
    if (!next) return;
    timers.delete(next.id);
    now = Math.max(now, Math.ceil(next.at));
    currentInvocation.run(next.invocation, next.callback);
  }

  async function pump() {
    pumping = true;
    while (waiters > 0) {
      await Promise.all(underWay);
      const before = activity;
      await turn();
      if (waiters > 0 && underWay.size === 0 && activity === before) fireNextTimer();
    }
    pumping = false;
  }

  return {
    get now() {
      return now;
    },
    /** Jumps ahead at once. Timers that this passes fire late. */
    jumpTo(time) {
      now = Math.max(now, time);
    },
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    /** Holds time still until `promise`, which is real work, has settled. */
    track(promise) {
      const forget = () => {
        activity += 1;
        underWay.delete(settled);
      };
      const settled = promise.then(forget, forget);
      underWay.add(settled);
      return promise;
    },
    /** Lets time pass until `promise` has settled. */
    async until(promise) {
      waiters += 1;
      if (!pumping) pump();
      try {
        return await promise;
      } finally {
        waiters -= 1;
      }
    },
    uninstall() {
      waiters = 0;
      Date.now = real.now;
      Object.assign(globalThis, { setTimeout: real.setTimeout, clearTimeout: real.clearTimeout });
    },
  };
}
