// Starts the invocations of a history, and has each mishap strike at its call.

import { currentInvocation, MINUTE, SECOND, T0 } from "../../support/world.ts";
import { connectionLost } from "./network.ts";

const LONGEST_LEASE_MS = 65 * SECOND;

export function createInvocations(world, { model, network, owner, count, d1Ms = 0, cronSecond = 0 }) {
  const { time } = world;
  const invocations = [];
  const waitUntil = (at) => at > time.now && time.until(time.sleep(at - time.now));

  world.onD1 = (_, proceed, invocation) => intercept("d1", invocation, () => slowly(proceed));
  world.onFetch = (request, proceed, invocation) =>
    intercept("fetch", invocation, () => network.carry(request, proceed, invocation));
  // Freezing cannot stop code that is already running. What that goes on to send is dropped, not held for later.
  const send = globalThis.fetch;
  globalThis.fetch = (...args) =>
    currentInvocation.getStore()?.frozen?.promise.then(() => Promise.reject(connectionLost())) ?? send(...args);

  /** The call travels on, whatever becomes of its invocation. */
  function slowly(call) {
    return d1Ms ? currentInvocation.run(undefined, () => time.sleep(d1Ms).then(call)) : call();
  }

  async function intercept(kind, invocation, proceed) {
    const call = invocation.calls.push(kind) - 1;
    const strike = async (when) => {
      for (const { what } of invocation.mishaps.filter((mishap) => mishap.call === call && mishap.when === when)) {
        count(`${what.kind === "owner" ? `${what.action.act} mid-flight` : what.kind}`);
        await befall(what, invocation);
      }
    };
    await strike("before");
    if (invocation.killed) return undefined;
    if (kind === "d1") await invocation.frozen?.promise;
    if (kind === "d1" && invocation.d1Down) throw new Error("D1_ERROR: internal error");
    const answer = await proceed();
    await strike("after").catch((error) => {
      if (answer.sending) answer.sending.heard = false;
      throw error;
    });
    if (kind === "d1" && invocation.d1Down) throw new Error("D1_ERROR: internal error");
    return answer;
  }

  async function befall(what, invocation) {
    if (what.kind === "disconnect") throw connectionLost();
    if (what.kind === "owner") await owner.act(what.action);
    if (what.kind === "d1 down") Object.assign(invocation, { d1Down: true, failed: true });
    if (what.kind === "kill") Object.assign(invocation, { failed: true }).kill();
    if (what.kind === "freeze" && !invocation.frozen) {
      Object.assign(invocation, { wasFrozen: true }).freeze();
      // `sendNow` reads its rows before it takes a lease.
      const hasLease = invocation.kind !== "sendNow" || invocation.calls.length > 1;
      const thaw = () => Object.assign(invocation, { outlivedLease: hasLease && what.ms >= LONGEST_LEASE_MS }).thaw();
      currentInvocation.run(undefined, () => time.sleep(what.ms).then(thaw));
    }
  }

  const handlers = {
    consumer: (env) => world.worker.queue({ messages: [{ body: {} }] }, env),
    sendNow: (env) => world.worker.sendNow(owner.ids, env),
  };

  function start({ kind, mishaps = [] }, minute) {
    if (invocations.some(({ endedAt, frozen }) => !endedAt && !frozen)) count("overlapping runs");
    const invocation = kind === "tick" ? world.startTick(minute + cronSecond * SECOND) : world.start(handlers[kind]);
    count(kind);
    Object.assign(invocation, { kind, mishaps, calls: [], startedAt: model.step() });
    invocation.ended = invocation.done
      .catch((error) => {
        const hasCause = mishaps.some(({ what }) => what.kind === "d1 down" || what.kind === "freeze");
        if (!hasCause) model.violations.push(`an invocation threw ${error.stack}`);
      })
      .then(() => {
        invocation.endedAt = model.step();
      });
    invocations.push(invocation);
    return invocation;
  }

  /** Plays the rounds to their end, after which the faults stop. */
  async function playRounds(rounds) {
    let minute;
    for (const { minutesLater = 1, actions = [], outage = null, first, others = [] } of rounds) {
      minute = minute === undefined ? T0 : minute + minutesLater * MINUTE;
      await waitUntil(minute + cronSecond * SECOND);
      network.outage = outage;
      for (const action of actions) await owner.act(action);
      for (const invocation of [first, ...others]) {
        await waitUntil(time.now + (invocation.afterMs ?? 0));
        start(invocation, minute);
      }
    }
    await time.until(Promise.all(invocations.map(({ ended }) => ended)));
    await time.until(time.sleep(0).then(network.quiet));

    Object.assign(network, { outage: null, fates: [], poisoned: false });
  }

  return { invocations, start, playRounds };
}
